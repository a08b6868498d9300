"""Drives Lapidary as a user does: through the command line and the C API.

A model is a `ModelProto`, ONNX text, or the path of a file. The compiler is the one that
the environment variable LAPIDARY names, or else build/bin/lapidary.
"""

import os
import subprocess
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx
from onnx import helper, numpy_helper

from binding import LapidaryError, LoadedLibrary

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
def scratch_directory(parent=None):
    with tempfile.TemporaryDirectory(prefix="lapidary-test-", dir=parent) as directory:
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


def compile_shared(model, directory, *options):
    """Returns the path of a shared library for `LoadedLibrary`, which it writes to `directory`."""
    path = save(model, directory)
    lapidary("compile", path, "-o", directory, "--name", "m", "--emit", "shared", *options)
    return directory / "libm.so"


class Library(LoadedLibrary):
    """A model that is compiled once and loaded, to be run at many shapes and levels."""

    def __init__(self, model, *options):
        with scratch_directory() as directory:
            super().__init__(compile_shared(model, directory, *options))
