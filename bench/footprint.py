"""Measures what Lapidary costs apart from inference: compile time, memory and program size."""

import argparse
import json
import os
import re
import statistics
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import models
import tensors
import toolchain
from command_line import EPILOG, exit_with, log
from models import Model
from roofline import cpu_info, streamed_weight_bytes
from tables import markdown_table
from tensors import Array
from toolchain import measure_lapidary

Row = tuple[str, str, str]

HEADER = '<ir_version: 8, opset_import: ["" : 17]>'
ONE_OP_MODEL = HEADER + "one_op (float[64] x) => (float[64] y) { y = Relu(x) }"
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


def save_big_model(path: Path, x: Array, layers: int) -> Array:
    """Writes a chain of square products, a layer at a time, and returns its result for `x`."""
    width, random = x.shape[1], np.random.default_rng(0)
    nodes = " ".join(f"t{i + 1} = MatMul(t{i}, w{i})" for i in range(layers))
    ports = f"(float[1, {width}] t0) => (float[1, {width}] t{layers})"
    model = onnx.parser.parse_model(f"{HEADER} big {ports} {{ {nodes} }}")
    for name in (f"w{i}" for i in range(layers)):
        weight = np.memmap(path.with_name(name), np.float32, "w+", shape=(width, width))
        for row in weight:
            row[:] = (random.random(width, np.float32) - 0.5) * (12 / width) ** 0.5
        x = x @ weight
        tensor = model.graph.initializer.add(name=name, dims=weight.shape)
        tensor.data_type, tensor.data_location = onnx.TensorProto.FLOAT, onnx.TensorProto.EXTERNAL
        tensor.external_data.add(key="location", value=name)
    onnx.save(model, path)
    return x


def big_model(_exporter: str, scratch: Path) -> Iterator[Row]:
    layers, width = 12, 8192
    megabytes = 4 * layers * width**2 / 1e6
    x = np.linspace(-1, 1, width, dtype=np.float32)[None]
    expected = {f"t{layers}": save_big_model(scratch / "big.onnx", x, layers)}
    tensors.save(scratch / "in", "input", {"t0": x})
    for place in ("external", "embedded"):
        options = scratch / "big.onnx", "--weights", place
        with tempfile.TemporaryDirectory() as folder:
            usage = measure_lapidary("compile", *options, "-o", folder)
        measure_lapidary("run", *options, "--inputs", scratch / "in", "--outputs", scratch / "out")
        if problems := tensors.mismatches(tensors.load(scratch / "out", "output"), expected):
            raise toolchain.ToolError("; ".join(problems))
        yield (
            f"Compiling a model of {megabytes:.0f} MB, `--weights {place}`",
            f"{usage.peak_bytes / 1e6:.0f} MB, {usage.seconds:.0f} s",
            f"below {2 * megabytes:.0f} MB",
        )


def save_filters(path: Path, layers: int, channels: int, side: int) -> int:
    """Writes a chain of 3x3 convolutions with a dynamic batch, and returns its weights' bytes."""
    nodes = " ".join(f"t{i + 1} = Conv<pads = [1, 1, 1, 1]>(t{i}, w{i})" for i in range(layers))
    ports = f"(float[batch, {channels}, {side}, {side}] t0) => (t{layers})"
    model = onnx.parser.parse_model(f"{HEADER} filters {ports} {{ {nodes} }}")
    random = np.random.default_rng(0)
    for i in range(layers):
        weight = random.standard_normal((channels, channels, 3, 3), np.float32) / 3 / channels**0.5
        model.graph.initializer.append(numpy_helper.from_array(weight, f"w{i}"))
    onnx.save(model, path)
    return layers * channels**2 * 9 * 4


def winograd_growth(_exporter: str, scratch: Path) -> Iterator[Row]:
    model, channels = scratch / "filters.onnx", 512

    def latency(side: int, *options: str) -> float:
        image = scratch / "image.npy"
        np.save(image, np.random.default_rng(0).normal(size=(1, channels, side, side)).astype("f"))
        command = "bench", str(model), "--input", f"t0={image}", "--threads", "1"
        report = toolchain.run(toolchain.lapidary(), *command, *options)
        return float(re.findall(r"fastest ([\d.]+) ms", report)[0])

    for side in (4, 7, 14):
        weights = save_filters(model, 21, channels, side)
        checked = json.loads(toolchain.run(toolchain.lapidary(), "check", model, "--json"))
        gain = latency(side, "--no-winograd") / latency(side)
        yield (
            f"{weights / 1e6:.0f} MB of 3x3 weights on {side}x{side} pixels",
            f"{checked['weight_bytes'] / 1e6:.0f} MB, {gain:.1f}x as fast as `--no-winograd`",
            "3 times the size only for 1.3x, and 5 times for 2x",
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
    "big-model": big_model,
    "winograd-growth": winograd_growth,
}


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    parser.add_argument("--only", choices=FIGURES, action="append", help="may be repeated")
    parser.add_argument(
        "--exporter", choices=models.EXPORTERS, default="dynamo", help="default: dynamo"
    )
    args = parser.parse_args()
    toolchain.lapidary()  # Fails now, if it must, and not after minutes of exporting.

    rows: list[Row] = []
    status = 0
    for figure in args.only or FIGURES:
        log(f"Measuring {figure}")
        try:
            with tempfile.TemporaryDirectory() as scratch:
                rows += FIGURES[figure](args.exporter, Path(scratch))
        except toolchain.ToolError as error:
            log(f"error: {error}")
            rows.append((figure, "failed", "-"))
            status = 1
    print(f"{cpu_info('model name')}, {len(os.sched_getaffinity(0))} logical CPUs.\n")
    print(markdown_table(("figure", "measured", "goal"), rows))
    return status


if __name__ == "__main__":
    exit_with(main)
