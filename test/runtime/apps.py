"""Builds libraries, and the C programs that link them, as the README tells users to."""

import os
import shutil
import subprocess
import sys
from itertools import pairwise
from pathlib import Path

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from harness import ROOT, lapidary, make_model, save

PROGRAMS = Path(__file__).parent / "programs"
CC = Path(shutil.which("cc") or shutil.which("clang"))
CUDA_HEADERS = Path(sys.prefix) / "targets" / "x86_64-linux" / "include"
WARNINGS = ["-Wall", "-Wextra", "-Werror"]

DIVIDE = "divide (float[n] x, float[n] y) => (float[n] z) { z = Div(x, y) }"
CACHE = """cache (float[n] past, float[1] token) => (float[m] present) {
    present = Concat<axis = 0>(past, token)
}"""


def perceptron(widths=(32, 64, 64, 4)):
    random = np.random.default_rng(0)
    nodes, weights, value = [], [], "x"
    for layer, shape in enumerate(pairwise(widths)):
        matrix = random.standard_normal(shape, np.float32)
        weights.append(numpy_helper.from_array(matrix, f"w{layer}"))
        nodes += [
            helper.make_node("MatMul", [value, f"w{layer}"], [f"p{layer}"], f"product{layer}"),
            helper.make_node("Relu", [f"p{layer}"], [f"a{layer}"], f"activation{layer}"),
        ]
        value = f"a{layer}"
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, widths[0]])]
    outputs = [helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, widths[-1]])]
    return make_model(helper.make_graph(nodes, "perceptron", inputs, outputs, weights))


def execute(*command, **environment):
    """Returns the standard output of a command that must succeed."""
    process = subprocess.run(
        command, capture_output=True, errors="replace", timeout=300, env=os.environ | environment
    )
    assert process.returncode == 0, process.stderr
    return process.stdout


def compile_library(model, directory, name, emit="static", *options):
    lapidary("compile", save(model, directory, name), "-o", directory, "--emit", emit, *options)
    return directory / f"lib{name}.{'a' if emit == 'static' else 'so'}"


def link(directory, *inputs):
    """Returns a program made of `inputs`: sources, libraries and flags."""
    program = directory / "app"
    flags = [*WARNINGS, "-O1", f"-I{directory}", f"-I{ROOT}/runtime/include"]
    # -B pairs the compiler with its own linker: the one on PATH is for another glibc.
    execute(CC, f"-B{CC.parent}", *flags, *inputs, "-lm", "-lpthread", "-ldl", "-o", program)
    return program
