"""Measures what Lapidary costs apart from inference: compile time, memory and program size."""

import argparse
import os
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import onnx

import models
import tensors
import toolchain
from models import Model
from roofline import cpu_info, streamed_weight_bytes
from tables import markdown_table

Row = tuple[str, str, str]

ONE_OP_MODEL = """
<ir_version: 8, opset_import: ["" : 17]>
one_op (float[64] x) => (float[64] y) { y = Relu(x) }
"""
EMPTY_PROGRAM = "int main(void) { return 0; }\n"
PERCEPTRON_PROGRAM = """
#include "perceptron.h"
int main(void) {
  float input[32] = {0}, output[4];
  lapidary_session *session;
  if (lapidary_session_create(perceptron_model(), 0, &session) != 0)
    return 1;
  int failed = perceptron_run(session, input, output) != 0;
  lapidary_session_destroy(session);
  return failed;
}
"""


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int


def measure_lapidary(*arguments: str | Path) -> Usage:
    """Runs the compiler once. Linux starts its peak at this process's size, some 60 MB."""
    program = toolchain.lapidary()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    pid = os.posix_spawn(program, (program, *arguments), os.environ, file_actions=quiet)
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    if code := os.waitstatus_to_exitcode(status):
        raise toolchain.ToolError(f"lapidary {' '.join(map(str, arguments))} exited with {code}")
    return Usage(seconds, usage.ru_maxrss * 1024)


def compile_time(exporter: str, scratch: Path) -> Iterator[Row]:
    model = Model("resnet50", exporter).fetch()
    for cpu, goal in ("native", 10), ("portable", 25):
        usage = measure_lapidary("compile", model.path, "-o", scratch / cpu, "--cpu", cpu)
        yield f"Compiling ResNet-50, `--cpu {cpu}`", f"{usage.seconds:.1f} s", f"about {goal} s"


def one_op_time(_exporter: str, scratch: Path) -> Iterator[Row]:
    model = scratch / "one_op.onnx"
    onnx.save(onnx.parser.parse_model(ONE_OP_MODEL), model)
    tensors.save(scratch / "in", "input", {"x": np.linspace(-1, 1, 64, dtype=np.float32)})
    command = "run", model, "--inputs", scratch / "in", "--outputs", scratch / "out"
    seconds = statistics.median(measure_lapidary(*command).seconds for _ in range(5))
    yield "A one-op model through `lapidary run`", f"{seconds:.2f} s", "about 0.3 s"


def compile_memory(exporter: str, scratch: Path) -> Iterator[Row]:
    model = Model("bert", exporter).fetch()
    usage = measure_lapidary("compile", model.path, "-o", scratch)
    megabytes = model.file_size() / 1e6
    yield (
        f"Peak memory compiling BERT-base ({megabytes:.0f} MB)",
        f"{usage.peak_bytes / 1e6:.0f} MB",
        f"below {3 * megabytes + 300:.0f} MB",
    )


def linked_size(source: str, program: Path, *arguments: str | Path) -> int:
    """The unstripped size of a program that is linked in the plainest way, and seen to run."""
    file = program.with_suffix(".c")
    file.write_text(source)
    libraries = "-lm", "-lpthread", "-ldl"
    toolchain.run(toolchain.c_compiler(), file, *arguments, *libraries, "-o", program)
    toolchain.run(program)
    return program.stat().st_size


def program_size(exporter: str, scratch: Path) -> Iterator[Row]:
    model = Model("perceptron", exporter).fetch()
    toolchain.run(toolchain.lapidary(), "compile", model.path, "-o", scratch)
    library = scratch / "libperceptron.a"
    full = linked_size(PERCEPTRON_PROGRAM, scratch / "full", f"-I{scratch}", library)
    empty = linked_size(EMPTY_PROGRAM, scratch / "empty")
    weights = streamed_weight_bytes(onnx.load(model.path).graph)
    yield (
        f"A program's growth with the perceptron, beyond its {weights / 1e3:.0f} KB of weights",
        f"{(full - empty - weights) / 1e3:.0f} KB",
        "below 100 KB",
    )


FIGURES: dict[str, Callable[[str, Path], Iterator[Row]]] = {
    "compile-time": compile_time,
    "one-op": one_op_time,
    "compile-memory": compile_memory,
    "program-size": program_size,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The compiler is $LAPIDARY, or else build/bin/lapidary."
    )
    parser.add_argument("--only", choices=FIGURES, action="append", help="may be repeated")
    parser.add_argument(
        "--exporter", choices=models.EXPORTERS, default="dynamo", help="default: dynamo"
    )
    args = parser.parse_args()
    toolchain.lapidary()  # Fails now, if it must, and not after minutes of exporting.

    rows: list[Row] = []
    status = 0
    for figure in args.only or FIGURES:
        print(f"Measuring {figure}", file=sys.stderr)
        try:
            with tempfile.TemporaryDirectory() as scratch:
                rows += FIGURES[figure](args.exporter, Path(scratch))
        except toolchain.ToolError as error:
            print(f"error: {error}", file=sys.stderr)
            rows.append((figure, "failed", "-"))
            status = 1
    print(f"{cpu_info('model name')}, {len(os.sched_getaffinity(0))} logical CPUs.\n")
    print(markdown_table(("figure", "measured", "goal"), rows))
    return status


if __name__ == "__main__":
    try:
        sys.exit(main())
    except toolchain.ToolError as failure:
        sys.exit(f"error: {failure}")
