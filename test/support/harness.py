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

import onnx
from onnx import helper

from support import values
from support.binding import LapidaryError, LoadedLibrary

type_code = values.type_code
ROOT = Path(__file__).resolve().parents[2]
LAPIDARY = Path(os.environ.get("LAPIDARY", ROOT / "build" / "bin" / "lapidary"))
# The folder in which the build has assembled `lapidary_onnx`.
PYTHON_PACKAGES = LAPIDARY.parents[1] / "python"
# In seconds, for one command.
TIMEOUT = 600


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


def load(model):
    """Returns `model` as a `ModelProto`, without its external data."""
    if isinstance(model, Path):
        return onnx.load(model, load_external_data=False)
    return parse(model) if isinstance(model, str) else model


def lapidary(*arguments, status=0, environment=None):
    """Runs a command, which must exit with `status`, and returns the finished process."""
    process = subprocess.run(
        [LAPIDARY, *map(str, arguments)],
        capture_output=True,
        errors="replace",
        timeout=TIMEOUT,
        env=os.environ | (environment or {}),
    )
    if process.returncode != status:
        raise LapidaryError(process.returncode, process.stderr)
    # The outputs need not show a broken rule: the runtime falls back when cuBLASLt fails.
    assert "stand-in: " not in process.stderr or not environment, process.stderr
    return process


def run_on_files(model, folder, *options, environment=None):
    """Returns the outputs of `lapidary run` for the inputs in `folder`."""
    with scratch_directory() as directory:
        arguments = save(model, directory), "--inputs", folder, "--outputs", directory
        lapidary("run", *arguments, *options, environment=environment)
        return values.read_all(directory, "output", load(model).graph.output)


def run(model, inputs, *options, environment=None):
    """Returns the outputs of `lapidary run`. `inputs` is a list of values, or a dict by name."""
    named = inputs.items() if isinstance(inputs, dict) else [("", value) for value in inputs]
    with scratch_directory() as folder:
        for index, (name, value) in enumerate(named):
            proto = values.to_proto(value, name)
            (folder / f"input_{index}.pb").write_bytes(proto.SerializeToString())
        return run_on_files(model, folder, *options, environment=environment)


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
