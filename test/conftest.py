"""The options and fixtures that choose where the executed tests run."""

import sys
import tempfile
from pathlib import Path

import pytest

from support import guarded, harness, targets
from support.pack.recorder import RECORDER
from support.pack.records import Records

pytest_plugins = ["support.tally"]
sys.path.append(str(harness.PYTHON_PACKAGES))

GPUS = pytest.StashKey[list[targets.Gpu]]()
ASSEMBLE_EVERY = {"none": 0, "some": 16, "all": 1}


def pytest_addoption(parser):
    group = parser.getgroup("lapidary")
    group.addoption(
        "--targets",
        type=lambda text: tuple(text.split(",")),
        metavar="A,B",
        help="run only the tests on targets whose names start so, such as x86, cuda or cuda-sm75",
    )
    group.addoption(
        "--gpu", type=int, metavar="DEVICE", help="use this real GPU in place of the stand-in"
    )
    group.addoption(
        "--assemble",
        choices=ASSEMBLE_EVERY,
        default="some",
        help=f"how many of the models go through ptxas for {targets.ARCHITECTURES}",
    )
    group.addoption("--sweep", action="store_true", help="run the full sweeps too")
    group.addoption(
        "--record", type=Path, metavar="DIR", help="keep the CUDA runs of the tests that pass"
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "products: has a matrix product, convolution or attention")
    config.addinivalue_line("markers", "random: a repeated run differs, so it is not recorded")
    config.addinivalue_line("markers", "sweep: takes minutes, and runs only with --sweep")
    folder = tempfile.TemporaryDirectory(prefix="lapidary-libraries-")
    compiler = targets.CudaCompiler(Path(folder.name), ASSEMBLE_EVERY[config.option.assemble])
    device = config.option.gpu
    gpus = (
        targets.emulated_gpus(compiler) if device is None else targets.real_gpus(compiler, device)
    )
    config.stash[GPUS] = gpus
    config.add_cleanup(folder.cleanup)
    config.add_cleanup(gpus[0].process.stop)


# The CPU targets of each fixture. All have the GPU targets too.
TARGET_FIXTURES = {"target": targets.CPU_LEVELS, "back_end": [targets.NATIVE], "gpu": []}


@pytest.hookimpl(trylast=True)
def pytest_generate_tests(metafunc):
    """Gives a test `target` for each CPU level, `back_end` for this machine's, or `gpu` for none.

    The target varies fastest, so that one worker gets the tests that share a library.
    """
    for fixture, cpus in TARGET_FIXTURES.items():
        if fixture in metafunc.fixturenames:
            metafunc.parametrize(fixture, [*cpus, *metafunc.config.stash[GPUS]], ids=str)


@pytest.fixture(params=["static", "dynamic"])
def dynamic(request):
    return request.param == "dynamic"


@pytest.fixture(scope="session")
def guard(tmp_path_factory):
    return guarded.build_guard(tmp_path_factory.mktemp("guard"))


def target_of(item):
    parameters = item.callspec.params if hasattr(item, "callspec") else {}
    return next((parameters[name] for name in TARGET_FIXTURES if name in parameters), None)


def is_wanted(item):
    prefixes = item.config.option.targets
    return not prefixes or str(target_of(item)).startswith(prefixes)


def is_redundant(item):
    """Whether the test would run the same code as it does on another target."""
    target = target_of(item)
    is_for_products = isinstance(target, targets.Gpu) and target.is_for_products
    return is_for_products and not item.get_closest_marker("products")


def pytest_collection_modifyitems(config, items):
    items[:] = [item for item in items if not is_redundant(item)]
    if not config.option.sweep:
        items[:] = [item for item in items if not item.get_closest_marker("sweep")]
    config.hook.pytest_deselected(items=[item for item in items if not is_wanted(item)])
    items[:] = filter(is_wanted, items)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item):
    try:
        result = yield
    finally:
        sessions = RECORDER.take()
    if sessions and item.config.option.record and not item.get_closest_marker("random"):
        Records(item.config.option.record).write(item.nodeid, sessions)
    return result


def pytest_runtest_teardown(item):
    item.config.stash[GPUS][0].compiler.sweep()
