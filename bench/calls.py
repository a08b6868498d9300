"""Times the perceptron through Lapidary's C API and through ONNX Runtime's, from a loop in C."""

import ctypes
import importlib.util
import statistics
import tempfile
import time
from collections.abc import Callable
from ctypes import POINTER, addressof, byref, c_char_p, c_int64, c_void_p
from pathlib import Path
from typing import Any

import numpy as np

import tensors
import toolchain
import turns
from engines import Lapidary
from models import Model
from tensors import Array

CALLS, ROUNDS = 20_000, 15

# The places of functions in the table `OrtApi`, to which releases only append.
PEER_FUNCTIONS = {
    "CreateEnv": 3,
    "DisableTelemetryEvents": 6,
    "CreateSession": 7,
    "Run": 9,
    "CreateSessionOptions": 10,
    "SetIntraOpNumThreads": 24,
    "CreateTensorWithDataAsOrtValue": 49,
    "CreateCpuMemoryInfo": 69,
}
ERRORS_ONLY, FLOAT32 = 3, 1


class Peer:
    """A session of one thread, whose input and output are the caller's arrays."""

    def __init__(self, model: Path, x: Array, y: Array) -> None:
        package = importlib.util.find_spec("onnxruntime")
        assert package and package.origin
        [file] = Path(package.origin).parent.glob("capi/libonnxruntime.so.*")
        get_base = ctypes.CDLL(str(file)).OrtGetApiBase
        get_base.restype = POINTER(c_void_p)
        self._table = ctypes.CFUNCTYPE(POINTER(c_void_p), ctypes.c_uint32)(get_base()[0])(1)

        environment = self._create("CreateEnv", ERRORS_ONLY, b"bench")
        self._call("DisableTelemetryEvents", environment)
        options = self._create("CreateSessionOptions")
        self._call("SetIntraOpNumThreads", options, 1)
        session = self._create("CreateSession", environment, bytes(model), options)
        self._held: list[Any] = [
            c_char_p(b"input"),
            self._wrap(x),
            c_char_p(b"output"),
            self._wrap(y),
        ]
        input_name, input_value, output_name, output_value = map(addressof, self._held)
        self.run = c_void_p(self._table[PEER_FUNCTIONS["Run"]])
        self.arguments = (c_void_p * 8)(
            session, None, input_name, input_value, 1, output_name, 1, output_value
        )

    def _call(self, name: str, *arguments: Any) -> None:
        signature = ctypes.CFUNCTYPE(c_void_p, *[c_void_p] * len(arguments))
        if signature(self._table[PEER_FUNCTIONS[name]])(*arguments):
            raise toolchain.ToolError(f"ONNX Runtime's {name} failed")

    def _create(self, name: str, *arguments: Any) -> c_void_p:
        result = c_void_p()
        self._call(name, *arguments, byref(result))
        return result

    def _wrap(self, array: Array) -> c_void_p:
        memory, shape = self._create("CreateCpuMemoryInfo", 0, 0), array.ctypes.shape_as(c_int64)
        layout = array.nbytes, shape, array.ndim, FLOAT32
        return self._create("CreateTensorWithDataAsOrtValue", memory, array.ctypes.data, *layout)


def time_calls(repeat: Callable[..., int], *arguments: object) -> float:
    start = time.perf_counter()
    if repeat(c_int64(CALLS), *arguments):
        raise toolchain.ToolError("a run failed")
    return (time.perf_counter() - start) / CALLS


def main() -> None:
    model = Model("perceptron", "dynamo").fetch()
    inputs = model.inputs()
    with tempfile.TemporaryDirectory() as scratch:
        session = Lapidary(toolchain.compile_shared(model, Path(scratch)), inputs, threads=1)
        library = Path(scratch) / "calls.so"
        source = Path(__file__).with_suffix(".c")
        toolchain.run(toolchain.c_compiler(), "-O2", "-shared", "-fPIC", source, "-o", library)
        loops = ctypes.CDLL(str(library))
    session.run()
    outputs = session.outputs(["output"])
    expected = np.zeros_like(outputs["output"])
    peer = Peer(model.path, inputs["input"], expected)

    ours, theirs = [], []
    for _ in range(ROUNDS):
        ours.append(time_calls(loops.repeatRun, session.library.api.lapidary_run, session.handle))
        theirs.append(time_calls(loops.repeatPeerRun, peer.run, peer.arguments))
    if problems := tensors.mismatches(outputs, {"output": expected}):
        raise toolchain.ToolError("; ".join(problems))
    own, other = (f"{1e9 * statistics.median(rounds):.0f} ns" for rounds in (ours, theirs))
    ratio = turns.describe_speedup(ours, theirs)
    print(f"Lapidary {own}, ONNX Runtime {other}, both in float32: {ratio}")


if __name__ == "__main__":
    main()
