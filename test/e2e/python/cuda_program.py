"""Checks of the CUDA provider, which run in a process that has a driver or the stand-in."""

import gc
import importlib.util
import tempfile

import numpy as np
import pytest

import lapidary_onnx as ort
from e2e.python.samples import AFFINE, X, Y, open_session, serialize
from e2e.python.states import check_state
from e2e.runtime.samples import STEPS
from lapidary_onnx import errors

CUDA, CPU = "CUDAExecutionProvider", "CPUExecutionProvider"


def check_providers():
    assert (ort.get_available_providers(), ort.get_device()) == ([CUDA, CPU], "GPU")
    options = {"device_id": 0, "gpu_mem_limit": 2**64 - 1, "cudnn_conv_algo_search": "DEFAULT"}
    session = open_session(AFFINE, providers=[(CUDA, options), CPU])
    assert session.get_providers() == [CUDA, CPU]
    assert (session.run(None, {"x": X})[0] == Y).all()
    session.set_providers([CPU])
    assert session.get_providers() == [CPU]
    with pytest.raises(errors.InvalidArgument, match="'device_id'"):
        open_session(AFFINE, providers=[(CUDA, {"device_id": 99})])
    with tempfile.TemporaryDirectory() as folder:
        loaded = ort.load(ort.compile(serialize(AFFINE), folder, providers=[CUDA]))
        with pytest.raises(errors.InvalidArgument, match="'device_id'"):
            ort.load(f"{folder}/libmodel.so", providers=[CPU, (CUDA, {"device_id": 99})])
    assert loaded.get_providers() == [CUDA, CPU]


def check_values_stay_on_the_device():
    session = open_session(AFFINE, providers=[CUDA])
    x = ort.OrtValue.ortvalue_from_numpy(X, "cuda")
    shared = ort.OrtValue.from_dlpack(x)
    assert (shared.data_ptr(), shared.__dlpack_device__()) == (x.data_ptr(), (2, 0))
    [first, _] = session.run_with_ort_values(None, {"x": shared})
    [second, twice] = session.run_with_ort_values(None, {"x": first})
    # The CPU's session fetches what it is given.
    assert (open_session(AFFINE).run(None, {"x": x})[0] == Y).all()
    del session, x, shared
    gc.collect()
    assert {value.device_name() for value in (first, second, twice)} == {"cuda"}
    assert (first.numpy() == Y).all() and (second.numpy() == 2 * Y - X).all()


def check_bindings():
    session = open_session(AFFINE, providers=[CUDA])
    x, y = (ort.OrtValue.ortvalue_from_shape_and_type([2, 3], np.float32, "cuda") for _ in "xy")
    binding = session.io_binding()
    binding.bind_input("x", "cuda", 0, np.float32, x.shape(), x.data_ptr())
    binding.bind_ortvalue_output("y", y)
    binding.bind_output("twice")
    for step in range(4):
        x.update_inplace(X + step)
        session.run_with_iobinding(binding)
        assert (y.numpy() == Y + step).all()
    assert [value.device_name() for value in binding.get_outputs()] == ["cuda", "cpu"]
    assert (session.run(None, {"x": -X})[0] == Y - 2 * X).all()
    assert (binding.copy_outputs_to_cpu()[0] == Y + 3).all()

    binding.bind_input("x", "cuda", 0, np.float32, X.shape, X.ctypes.data)
    with pytest.raises(errors.InvalidArgument, match="device type 'cpu'"):
        session.run_with_iobinding(binding)


def check_pytorch():
    """Its stream is busy when the tensor is handed over."""
    import torch

    stream = torch.cuda.Stream()
    for options in ({}, {"user_compute_stream": stream.cuda_stream}):
        session = open_session(AFFINE, providers=[(CUDA, options)])
        for step in range(3):
            with torch.cuda.stream(torch.cuda.Stream()):
                torch.cuda._sleep(50_000_000)
                x = torch.ones(2, 3, device="cuda") * step
                [y] = session.run_with_ort_values(["y"], {"x": ort.OrtValue.from_dlpack(x)})
                tensor = torch.from_dlpack(y)
                assert tensor.is_cuda and tensor.data_ptr() == y.data_ptr()
                assert tensor.tolist() == [[step + 1, step + 2, step + 3]] * 2
                torch.cuda._sleep(50_000_000)
                assert (
                    session.run(["y"], {"x": x + 1})[0] == np.float32(tensor.tolist()) + 1
                ).all()


def check_state_on_the_device():
    options = ort.SessionOptions(state={"past": "present", "count": "next"})
    session, other = (open_session(STEPS, options, [CUDA]) for _ in range(2))
    check_state(session, other, errors.InvalidArgument)
    past = np.float32([[1, 2], [3, 4]])
    session.set_state("past", ort.OrtValue.ortvalue_from_numpy(past, "cuda"))
    assert (session.get_state("past") == past).all()


def main(is_real):
    check_providers()
    check_state_on_the_device()
    check_values_stay_on_the_device()
    check_bindings()
    if is_real and importlib.util.find_spec("torch"):
        check_pytorch()
