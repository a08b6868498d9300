"""Nodes that --extern-op binds to the functions in programs/operators.c."""

import numpy as np
import pytest
from onnx import numpy_helper

from e2e.precision.networks import get_error, save_samples
from e2e.runtime.apps import PROGRAMS, compile_library, execute, link
from support import harness
from support.harness import lapidary, save
from support.targets import STANDIN_ENVIRONMENT

HEADER = '<ir_version: 10, opset_import: ["" : 21, "acme" : 1]>'
CHAIN = f"""{HEADER}
g (float[n] x) => (float[n] scaled, float[m] roots, string[m] labels, int64 calls)
<float[1] bias = {{0.5}}, float[m] kept> {{
    negated = Neg(x)
    "", scaled = acme.Scale<factor = 2.0, offsets = [7, 1]>(negated, "", bias)
    kept, labels, calls = acme.Above<prefix = "at ">(scaled)
    roots = Sqrt(kept)
}}"""
BINDINGS = "--extern-op", "acme.Scale=scaleOp", "--extern-op", "acme.Above=aboveOp"
FAULTY = f"{HEADER} g (int64 fault) => (float[2] y) {{ [mine] y = acme.Faulty(fault) }}"
BINDING = "--extern-op", "acme.Faulty=faultyOp"

MAIN = """
#include "net.h"
#include <stdio.h>
int main(void) {
  lapidary_session *session;
  float y[2];
  if (lapidary_session_create(net_model(), NULL, &session))
    return 1;
  for (int64_t fault = 0; fault < 7; ++fault) {
    if (net_run(session, &fault, y) != LAPIDARY_ERROR_EXTERN)
      return 1;
    puts(lapidary_last_error());
  }
  int32_t (*declared)(lapidary_call *) = faultyOp;
  int64_t none = 7;
  return !declared || net_run(session, &none, y);
}"""


@pytest.fixture(scope="module")
def operators(tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    return link(folder, "-shared", "-fPIC", "-Wl,-z,now", PROGRAMS / "operators.c")


@pytest.mark.parametrize("x", [[-1.25, 3, -3.75], [5]])
def test_a_function_runs_once_and_may_decide_sizes(back_end, operators, x):
    options = *BINDINGS, "--extern-library", operators, *back_end.options
    outputs = harness.run(CHAIN, [np.float32(x)], *options, environment=back_end.environment)
    scaled = np.float32(x) * -2 + 1.5
    expected = [
        scaled,
        np.sqrt(scaled[scaled > 0]),
        [f"at {i}" for i in np.where(scaled > 0)[0]],
        1,
    ]
    for output, value in zip(outputs, expected, strict=True):
        assert output.tolist() == np.asarray(value).tolist()


def test_functions_in_a_loop_keep_their_outputs_apart(back_end, operators):
    model = f"""{HEADER}
    g (int64 count, float[n] x) => (float[a, b] sums) {{
        sums = Loop(count, "") <body = step (int64 i, bool more) => (bool still, float[k] both)
            <float[p] up, float[q] down, string[p] s, string[q] t, int64 c, int64 d> {{
            still = Identity(more)
            negated = Neg(x)
            up, s, c = acme.Above<prefix = "">(x)
            down, t, d = acme.Above<prefix = "">(negated)
            both = Concat<axis = 0>(down, up)
        }}>
    }}"""
    options = *BINDINGS[2:], "--extern-library", operators, *back_end.options
    inputs = [np.array(3), np.float32([1, -2, 3, -4, -5])]
    [sums] = harness.run(model, inputs, *options, environment=back_end.environment)
    assert sums.tolist() == [[2, 4, 5, 1, 3]] * 3


@pytest.mark.parametrize("emit", ["static", "shared"])
@pytest.mark.parametrize("kind", ["x86", "cuda"])
def test_a_program_defines_the_function_and_learns_of_its_mistakes(tmp_path, kind, emit):
    library = compile_library(FAULTY, tmp_path, "net", emit, *BINDING, "--target", kind)
    (tmp_path / "main.c").write_text(MAIN)
    sources = tmp_path / "main.c", PROGRAMS / "operators.c"
    program = link(tmp_path, *sources, library, f"-Wl,-rpath,{tmp_path}")
    expected = [
        "failed: 100% broken",
        "returned 42",
        "did not give output 0",
        "failed: output 0 is float32[3], but the model declares float32[2]",
        "failed: output 0 is int32[2], but the model declares float32[2]",
        "failed: there is no input 1",
        "failed: output 0 has no string 0",
    ]
    lines = execute(program, **STANDIN_ENVIRONMENT).splitlines()
    for line, message in zip(lines, expected, strict=True):
        assert line.startswith(f"node 'mine': faultyOp() {message}")


@pytest.mark.parametrize(
    ("symbol", "library", "message"),
    [
        ("faultyOp", None, "add --extern-library"),
        ("faultyOp", "missing.so", "cannot load --extern-library"),
        ("otherOp", "", "does not export 'otherOp'"),
        ("no-name", "", "a C identifier"),
        ("lapidary_run", "", "that the library does not use"),
    ],
)
def test_run_says_what_it_lacks(tmp_path, operators, symbol, library, message):
    options = ["--outputs", tmp_path, "--extern-op", f"acme.Faulty={symbol}"]
    if library is not None:
        options += ["--extern-library", library or operators]
    assert message in lapidary("run", save(FAULTY, tmp_path), *options, status=2).stderr


def test_a_named_size_is_not_that_of_an_absent_input(operators):
    model = f"""{HEADER} g (optional(float[n]) unused, float[n] x) => (float[n] y)
        <float[1] bias = {{0.5}}> {{
            "", y = acme.Scale<factor = 2.0, offsets = [7, 1]>(x, "", bias)
        }}"""
    options = *BINDINGS[:2], "--extern-library", operators
    assert harness.run(model, {"x": np.float32([1, 2])}, *options)[0].tolist() == [3.5, 5.5]


@pytest.mark.parametrize("precision", ["int8", "auto"])
def test_samples_run_through_the_function(tmp_path, operators, precision):
    """It moves the convolution's input far from the range of the model's own."""
    model = harness.parse(f"""{HEADER} g (float[4096] x) => (float[1, 64, 8, 8] y)
        <float[1] bias = {{0.5}}, float[4096] moved, int64[4] shape = {{1, 64, 8, 8}}> {{
            "", moved = acme.Scale<factor = 50.0, offsets = [7, 1]>(x, "", bias)
            image = Reshape(moved, shape)
            y = Conv(image, w)
        }}""")
    random = np.random.default_rng(0)
    w, xs = np.float32(random.normal(size=(64, 64))), np.float32(random.normal(size=(9, 4096)))
    model.graph.initializer.append(numpy_helper.from_array(w.reshape(64, 64, 1, 1), "w"))
    save_samples(tmp_path, [{"x": x} for x in xs[1:]])
    options = *BINDINGS[:2], "--precision", precision, "--calibrate", tmp_path
    [y] = harness.run(model, [xs[0]], *options, "--extern-library", operators)
    assert 1e-6 < get_error(y.reshape(64, 64), w @ (xs[0] * 50 + 1.5).reshape(64, 64)) < 0.03
    command = "compile", save(model, tmp_path), "-o", tmp_path / "out", *options
    assert "add --extern-library" in lapidary(*command, status=2).stderr


def test_an_attribute_that_is_a_type_is_rejected():
    model = FAULTY.replace("acme.Faulty", "acme.Faulty <kind = float[3]>")
    assert "'kind' cannot be passed" in harness.rejection(model, *BINDING)
