"""The CUDA provider, on the stand-in or, with --gpu, on a real one."""

from e2e.python.samples import start_program
from support import harness
from support.targets import STANDIN_ENVIRONMENT


def test_cuda(pytestconfig):
    device = pytestconfig.option.gpu
    environment = STANDIN_ENVIRONMENT if device is None else {"CUDA_VISIBLE_DEVICES": str(device)}
    source = f"""
        import warnings
        from e2e.python.cuda_program import main
        warnings.resetwarnings()
        ort.set_default_logger_severity(3)
        main(is_real={device is not None})
    """
    program = start_program(source, environment=environment)
    _, errors = program.communicate(timeout=harness.TIMEOUT)
    assert (program.returncode, errors) == (0, "")
