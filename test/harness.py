"""Drives Lapidary as a user does: through the command line and the C API.

A model is a `ModelProto`, ONNX text, or the path of a file. The compiler is the one that
the environment variable LAPIDARY names, or else build/bin/lapidary.
"""

import ctypes
import math
import os
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

ROOT = Path(__file__).resolve().parents[1]
LAPIDARY = Path(os.environ.get("LAPIDARY", ROOT / "build" / "bin" / "lapidary"))


@dataclass(frozen=True)
class Level:
    """An x86-64 level. One that this machine lacks is tested by emulation."""

    name: str
    features: frozenset[str]

    @property
    def emulated(self):
        return not self.features <= set(Path("/proc/cpuinfo").read_text().split())

    @property
    def options(self):
        return ["--cpu", self.name, *(["--emulate-cpu"] if self.emulated else [])]

    def __str__(self):
        return self.name + ("-emulated" if self.emulated else "")


LEVELS = [
    Level("x86-64-v2", frozenset({"sse4_2", "popcnt"})),
    Level("x86-64-v3", frozenset({"avx2", "fma", "f16c", "bmi2"})),
    Level("x86-64-v4", frozenset({"avx512f", "avx512bw", "avx512dq", "avx512vl"})),
]


class LapidaryError(AssertionError):
    """A command or a call of the C API failed. `status` is its exit status or its code."""

    def __init__(self, status, message):
        super().__init__(f"status {status}: {message}")
        self.status = status
        self.message = message


def parse(text, opset=21):
    """Parses ONNX text, which gets a header for `opset` unless it has one."""
    if not text.lstrip().startswith("<"):
        text = f'<ir_version: 10, opset_import: ["" : {opset}]>\n{text}'
    return onnx.parser.parse_model(text)


def make_model(graph, opset=21):
    return helper.make_model(graph, ir_version=10, opset_imports=[helper.make_opsetid("", opset)])


def type_code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def save(model, directory, name="model"):
    """Returns the path of `model`, having written it to `directory` unless it is a file."""
    if isinstance(model, Path):
        return model
    path = directory / f"{name}.onnx"
    onnx.save(parse(model) if isinstance(model, str) else model, path)
    return path


@contextmanager
def scratch_directory():
    with tempfile.TemporaryDirectory(prefix="lapidary-test-") as directory:
        yield Path(directory)


def lapidary(*arguments, status=0):
    """Runs a command, which must exit with `status`, and returns the finished process."""
    process = subprocess.run(
        [LAPIDARY, *map(str, arguments)], capture_output=True, errors="replace", timeout=300
    )
    if process.returncode != status:
        raise LapidaryError(process.returncode, process.stderr)
    return process


def run(model, inputs, *options):
    """Returns the outputs of `lapidary run`. `inputs` is a list of arrays, or a dict by name."""
    named = inputs.items() if isinstance(inputs, dict) else [("", array) for array in inputs]
    with scratch_directory() as directory:
        for index, (name, array) in enumerate(named):
            tensor = numpy_helper.from_array(np.asarray(array), name)
            onnx.save_tensor(tensor, directory / f"input_{index}.pb")
        results = directory / "results"
        path = save(model, directory)
        lapidary("run", path, "--inputs", directory, "--outputs", results, *options)
        count = len(list(results.glob("output_*.pb")))
        return [
            numpy_helper.to_array(onnx.load_tensor(results / f"output_{index}.pb"))
            for index in range(count)
        ]


def rejection(model, *options):
    """Returns the report on a model that must be rejected, and must leave no output behind."""
    with scratch_directory() as directory:
        output = directory / "out"
        process = lapidary("compile", save(model, directory), "-o", output, *options, status=1)
        assert not output.exists() or not any(output.iterdir())
        return process.stderr


class Library:
    """A model that is compiled once and loaded, to be run at many shapes and levels."""

    def __init__(self, model, *options):
        with scratch_directory() as directory:
            path = save(model, directory)
            lapidary("compile", path, "-o", directory, "--name", "m", "--emit", "shared", *options)
            self.api = ctypes.CDLL(str(directory / "libm.so"))
        self.api.m_model.restype = ctypes.c_void_p
        self.api.lapidary_last_error.restype = ctypes.c_char_p
        self.model = ctypes.c_void_p(self.api.m_model())

    def call(self, function, *arguments):
        """Calls `lapidary_<function>`, and raises the error that it returns."""
        if status := getattr(self.api, f"lapidary_{function}")(*arguments):
            raise LapidaryError(status, self.api.lapidary_last_error().decode(errors="replace"))

    def run(self, inputs, **options):
        """Runs a session of its own, with `options` such as cpu="x86-64-v2" or threads=2."""
        text = ";".join(f"{key}={value}" for key, value in options.items())
        arrays = [np.asarray(array, order="C") for array in inputs]
        session = ctypes.c_void_p()
        self.call("session_create", self.model, text.encode(), ctypes.byref(session))
        try:
            for index, array in enumerate(arrays):
                self._set_input(session, index, array)
            self.call("run", session)
            count = self.api.lapidary_output_count(self.model)
            return [self._get_output(session, index) for index in range(count)]
        finally:
            self.api.lapidary_session_destroy(session)

    def _set_input(self, session, index, array):
        shape = (ctypes.c_int64 * array.ndim)(*array.shape)
        data, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_int64(array.nbytes)
        self.call(
            "set_input", session, index, type_code(array.dtype), shape, array.ndim, data, size
        )

    def _get_output(self, session, index):
        code, rank, data = ctypes.c_int32(), ctypes.c_int32(), ctypes.c_void_p()
        sizes = ctypes.POINTER(ctypes.c_int64)()
        self.call("output_info", self.model, index, None, ctypes.byref(code), None, None)
        self.call("get_output", session, index, *map(ctypes.byref, (sizes, rank, data)))
        dtype = helper.tensor_dtype_to_np_dtype(code.value)
        shape = sizes[: rank.value]
        raw = ctypes.string_at(data, math.prod(shape) * dtype.itemsize)
        return np.frombuffer(raw, dtype).reshape(shape)
