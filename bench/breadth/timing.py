"""Prints the compile time of each model of the breadth set, and its latency beside ONNX Runtime's.

The method is that of the speed set. A model whose outputs are wrong is not timed, and makes the
exit status 1.
"""

import argparse
import sys
import tempfile
import time
from importlib.metadata import version
from pathlib import Path

import onnx

import models
import report
import toolchain
from breadth import oracle
from command_line import add_models_option, add_timing_options, log
from models import Model
from roofline import cpu_info
from tables import markdown_table
from tensors import Tensors
from turns import describe_speedup, milliseconds, time_rounds
from worker import Worker, WorkerError

HEADER = ["model", report.PRECISION, "MB", "compile s"]
HEADER += ["Lapidary ms", "ONNX Runtime ms", "vs ONNX Runtime"]
FAILED = ["failed", "-", "-", "-"]


def check(model: Model, worker: Worker) -> None:
    proto = onnx.load(model.path)
    stored = oracle.load_outputs(proto.graph, model.data_set)
    expected: Tensors = {output.name: stored[output.name] for output in proto.graph.output}
    if problems := oracle.mismatches(model.name, proto, worker.outputs([*expected]), expected):
        raise WorkerError("; ".join(problems))


def measure(model: Model, args: argparse.Namespace, scratch: Path) -> list[str]:
    start = time.perf_counter()
    library = toolchain.compile_shared(model, scratch, "--cpu", args.cpu)
    seconds = time.perf_counter() - start
    inputs, file = model.inputs(), oracle.for_onnxruntime(model.path, scratch)
    with (
        Worker("lapidary", library, inputs, args.threads) as own,
        Worker("onnxruntime", file, inputs, args.threads) as peer,
    ):
        check(model, own)
        ours, theirs = time_rounds([own, peer], args.rounds)
    ratio = describe_speedup(ours, theirs)
    return [f"{seconds:.1f}", milliseconds(ours), milliseconds(theirs), ratio]


def row(model: Model, args: argparse.Namespace) -> list[str]:
    cells = [model.name, model.precision, f"{model.fetch().file_size() / 1e6:.1f}"]
    try:
        with tempfile.TemporaryDirectory() as scratch:
            cells += measure(model, args, Path(scratch))
    except (toolchain.ToolError, WorkerError) as error:
        log(f"error: {error}")
        cells += FAILED
    log(" ".join(cells))
    return cells


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models_option(parser, models.BREADTH_SET, only=True)
    add_timing_options(parser, rounds=5, threads=1)
    parser.add_argument("--cpu", default="portable", help="Lapidary's --cpu (default: portable)")
    args = parser.parse_args()

    rows = [row(model, args) for model in models.select(args.models)]
    print(
        f"{cpu_info('model name')}, {report.count_threads(args.threads)}; "
        f"Lapidary `--cpu {args.cpu}`, ONNX Runtime {version('onnxruntime')}.",
        markdown_table(HEADER, rows),
        "A ratio is the median over the rounds, with its quartiles; above 1, Lapidary is faster.\n"
        "With strings as inputs, ONNX Runtime's time includes conversions from and to Python.",
        sep="\n\n",
    )
    return int(any(cells[3:] == FAILED for cells in rows))


if __name__ == "__main__":
    sys.exit(main())
