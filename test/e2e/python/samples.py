"""Small models, and the means to run a program that uses the API."""

import os
import subprocess
import sys
import textwrap

import numpy as np

import lapidary_onnx as ort
from support import harness

AFFINE = """
g (float[n, 3] x, float[3] bias) => (float[n, 3] y, float[3] twice) <float[3] bias = {1, 2, 3}> {
    y = Add (x, bias)
    twice = Add (bias, bias)
}
"""
# Counts up to its input.
COUNT = """
g (int64 n) => (int64 y) <int64 zero = {0}, int64 one = {1}, bool yes = {1}> {
    y = Loop (n, yes, zero) <body = b (int64 i, bool c, int64 s) => (bool d, int64 t) {
        d = Identity (c)
        t = Add (s, one)
    }>
}
"""
X = np.arange(6, dtype=np.float32).reshape(2, 3)
Y = X + np.float32([1, 2, 3])


def serialize(text, opset=21):
    return harness.parse(text, opset).SerializeToString()


def open_session(text, *arguments, opset=21, **keywords):
    return ort.InferenceSession(serialize(text, opset), *arguments, **keywords)


def start_program(source, *arguments, environment=None):
    """Starts Python on `source`, which has `ort`, `np` and `sys`."""
    preamble = "import sys, numpy as np, lapidary_onnx as ort\n"
    paths = [harness.PYTHON_PACKAGES, harness.ROOT / "test"]
    return subprocess.Popen(
        [sys.executable, "-W", "error", "-c", preamble + textwrap.dedent(source), *arguments],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, paths))} | (environment or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def finish(program):
    output, errors = program.communicate(timeout=harness.TIMEOUT)
    assert program.returncode == 0, errors
    return output
