"""Times `lapidary_onnx` beside ONNX Runtime's Python API, with the default options of both."""

import argparse
import os
import statistics
import tempfile
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import cycle
from pathlib import Path
from typing import Any

import numpy as np

import tabular
import tensors
import turns
from command_line import exit_with
from engines import import_engine
from models import Model
from tables import markdown_table
from tensors import Tensors
from toolchain import ToolError
from worker import Worker

PACKAGES = "lapidary_onnx", "onnxruntime"
CALLERS, RUNS_PER_CALLER = 4, 2


class Runs:
    """One call of `run`. The file is opened as a program for ONNX Runtime would open it."""

    def __init__(self, package: str, file: Path, inputs: Tensors, threads: int) -> None:
        self.open = partial(import_engine(package).InferenceSession, str(file))
        self.session, self.inputs = self.open(), inputs

    def run(self) -> None:
        self.session.run(None, self.inputs)

    def outputs(self, names: list[str]) -> Tensors:
        def as_array(value: Any) -> Any:
            is_maps = isinstance(value, list)
            return np.array([[*row.values()] for row in value]) if is_maps else value

        return {str(i): as_array(y) for i, y in enumerate(self.session.run(None, self.inputs))}


class Rows(Runs):
    """Each call has another row, so that no branch predictor learns the paths."""

    def __init__(self, package: str, file: Path, inputs: Tensors, threads: int) -> None:
        super().__init__(package, file, inputs, threads)
        self._feeds = cycle([{name: row[None]} for name, rows in inputs.items() for row in rows])

    def run(self) -> None:
        self.session.run(None, next(self._feeds))


class Callers(Runs):
    def __init__(self, package: str, file: Path, inputs: Tensors, threads: int) -> None:
        super().__init__(package, file, inputs, threads)
        self._pool = ThreadPoolExecutor(CALLERS)

    def run(self) -> None:
        feeds = [self.inputs] * (CALLERS * RUNS_PER_CALLER)
        list(self._pool.map(partial(self.session.run, None), feeds))


class Openings(Runs):
    """Creating a session and freeing it, while no other has the model loaded."""

    def run(self) -> None:
        self.session = None
        self.session = self.open()


def list_cases(folder: Path) -> Iterator[tuple[str, Callable[..., Runs], Path, Tensors]]:
    for title, export in tabular.MODELS.items():
        path = folder / f"{export.__name__}.onnx"
        yield f"one row of {title}", Rows, path, export(path)
    minilm, resnet = Model("minilm", "published").fetch(), Model("resnet50", "dynamo").fetch()
    title = f"{CALLERS * RUNS_PER_CALLER} runs of MiniLM, by {CALLERS} threads on one session"
    yield title, Callers, minilm.path, minilm.inputs()
    yield "a session of ResNet-50, from a warm cache", Openings, resnet.path, resnet.inputs()


def compare(kind: Callable[..., Runs], path: Path, inputs: Tensors, count: int) -> list[str]:
    own, peer = (partial(Worker, name, path, inputs, 0, partial(kind, name)) for name in PACKAGES)
    with own() as ours, peer() as theirs:
        if problems := tensors.mismatches(ours.outputs([]), theirs.outputs([])):
            raise ToolError("; ".join(problems))
        rounds = turns.time_rounds([ours, theirs], count)
    times = [f"{1e6 * statistics.median(seconds):,.1f}" for seconds in rounds]
    return [*times, turns.describe_speedup(*rounds)]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--rounds", type=int, default=15)
    parser.add_argument("--match", default="", help="only the cases that have this in their title")
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        os.environ["LAPIDARY_ONNX_CACHE"] = scratch
        rows = [
            [title, *compare(kind, path, inputs, args.rounds)]
            for title, kind, path, inputs in list_cases(Path(scratch))
            if args.match in title
        ]
    header = "case", "Lapidary float32, µs", "ONNX Runtime float32, µs", "speed"
    print(markdown_table(header, rows))
    return 0


if __name__ == "__main__":
    exit_with(main)
