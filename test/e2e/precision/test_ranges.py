"""Each layer's codes suit what that layer reads, however the graph shares its tensors."""

import numpy as np
import pytest

from e2e.precision.networks import compile_with_report, draw, get_error, save_samples
from e2e.tuned.compare import make_oracle
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, linear, same_conv
from support import harness
from support.binding import LoadedLibrary
from support.targets import NATIVE


def uneven_halves():
    g = Graph()
    scales = np.repeat([1.0, 100], 16).reshape(32, 1, 1)
    x = g.Mul(conv(g, g.input(2, 8, 12, 12), 32, [1, 1]), g.constant(scales))
    g.output(*(same_conv(g, half, 8) for half in g.Split(x, axis=1, num_outputs=2, results=2)))
    return g


def one_small_row():
    g = Graph()
    x = g.Mul(g.input(40, 3, 32), g.constant(np.array([[1], [300], [300]], float)))
    first = g.Slice(x, [0], [1], [1])
    g.output(x, conv(g, first, 8, [5]), conv(g, g.Transpose(first, perm=[0, 2, 1]), 8, [1]))
    return g


def equal_sizes_in_one_node():
    g = Graph()
    x = g.Mul(g.input(30, 20, 16), 100.0)
    g.output(
        g.RNN(x, g.weights(1, 16, 16, depth=16e4), g.weights(1, 16, 16, depth=16), hidden_size=16)
    )
    return g


def layers_of_one_shape():
    g = Graph()
    g.output(
        conv(g, g.Mul(conv(g, g.input(2, 16, 8, 8), 16, [1, 1]), 300.0), 16, [1, 1], bias=False)
    )
    return g


def a_logarithm_beside_a_layer():
    g = Graph()
    x = g.Softplus(g.Mul(conv(g, g.input(2, 8, 12, 12), 16, [1, 1]), 3.0))
    g.output(same_conv(g, x, 8), g.Log(x))
    return g


def channels_that_the_epilogue_evens_out():
    g = Graph()
    scales = g.constant(np.logspace(-2, 1, 16).reshape(16, 1, 1))
    x = g.Mul(conv(g, g.input(2, 8, 12, 12), 16, [1, 1]), scales)
    y = g.Mul(same_conv(g, x, 16, group=16, bias=False), g.Reciprocal(scales))
    g.output(conv(g, y, 8, [1, 1]))
    return g


def uneven_planes():
    """Its input has the channels first, and its weights even them out."""
    g = Graph()
    scales = np.logspace(-2, 1, 16).reshape(16, 1, 1)
    x = g.Mul(g.input(2, 16, 12, 12), g.constant(scales))
    weights = g.rng.standard_normal((16, 1, 3, 3)) / scales[..., None]
    g.output(g.Conv(x, g.constant(weights), group=16))
    return g


@pytest.mark.parametrize("calibrates", [False, True])
@pytest.mark.parametrize(
    "network",
    [
        uneven_halves,
        one_small_row,
        equal_sizes_in_one_node,
        layers_of_one_shape,
        uneven_planes,
        a_logarithm_beside_a_layer,
        channels_that_the_epilogue_evens_out,
    ],
)
def test_int8(network, calibrates, tmp_path):
    graph = network()
    samples = ["--calibrate", save_samples(tmp_path, draw(graph, 8))] * calibrates
    model = graph.model()
    for node in model.graph.node:
        node.name = "all alike"
    outputs = NATIVE.run(model, graph.data(0), "--precision", "int8", *samples)
    assert max(map(get_error, outputs, make_oracle(graph, np.float32)(graph.data(0)))) < 0.03


def test_a_branch_that_few_samples_take_does_not_set_the_range_for_others(tmp_path):
    model = """g (float[1, 4, 8, 8] x, bool flag) => (float[1, 2, 8, 8] y, float[1, 2, 8, 8] z)
      <float[2, 4, 1, 1] v = {1, 2, 3, 4, 5, 6, 7, 8},
       float[2, 4, 1, 1] w = {4, 3, 2, 1, 1, 2, 3, 4}> {
      y = If <then_branch = a () => (float[1, 2, 8, 8] p) { p = Conv(x, v) },
              else_branch = b () => (float[1, 2, 8, 8] q) { q = Conv(x, w) }> (flag)
      z = Conv(x, w) }"""
    x = np.random.default_rng(0).standard_normal((1, 4, 8, 8), np.float32)
    save_samples(tmp_path, [{"x": x / 100, "flag": True}, {"x": x, "flag": False}])
    inputs = [x, np.array(False)]
    narrow = NATIVE.run(model, inputs, "--precision", "int8", "--calibrate", tmp_path)
    assert max(map(get_error, narrow, NATIVE.run(model, inputs))) < 0.03


def recurrence():
    g = Graph()
    x, state = g.input(32, 32), g.input(32, 32)
    after = g.Tanh(g.Add(linear(g, x, 32), linear(g, state, 32)))
    g.output(linear(g, after, 8), after)
    return g, f"--state={state.name}={after.name}"


def test_each_sample_runs_with_the_state_that_the_one_before_it_left(tmp_path):
    graph, state = recurrence()
    steps = [[x] for x, _ in map(dict.values, draw(graph, 12))]
    save_samples(tmp_path, [{graph.inputs[0].name: x} for (x,) in steps[:8]])
    options = state, "--cpu", "native", "--precision", "auto", "--calibrate", tmp_path
    library, report = compile_with_report(graph.model(), tmp_path / "out", *options)
    assert "full" not in {layer["precision"] for layer in report["layers"]}
    narrow = LoadedLibrary(library).run_series(steps[8:])
    full = NATIVE.load(graph.model(), state).run_series(steps[8:])
    assert get_error(narrow[-1][0], full[-1][0]) < 0.015


def test_samples_of_zeros_vouch_for_nothing(tmp_path):
    g = Graph()
    g.output(linear(g, g.input(32, 32), 32))
    save_samples(tmp_path, [{g.inputs[0].name: np.zeros((32, 32), np.float32)}] * 4)
    options = "--precision", "auto", "--calibrate", tmp_path, "--cpu", "native"
    process = harness.lapidary(
        "compile", harness.save(g.model(), tmp_path), "-o", tmp_path, *options
    )
    assert "anything but zeros" in process.stdout


def test_a_label_that_changes_is_a_whole_error(tmp_path):
    g = Graph()
    g.output(g.Add(g.ArgMax(linear(g, g.input(200, 64), 64), axis=1), [30_000]))
    samples = draw(g, 8)
    options = (
        "--precision",
        "auto",
        "--calibrate",
        save_samples(tmp_path, samples),
        "--cpu",
        "native",
    )
    library, _ = compile_with_report(g.model(), tmp_path / "out", *options)
    oracle = make_oracle(g, np.float32)
    for inputs in (list(sample.values()) for sample in samples):
        np.testing.assert_array_equal(LoadedLibrary(library).run(inputs), oracle(inputs))


def test_a_precision_that_changes_nothing_says_so(tmp_path):
    model = harness.save("g (float[4, 4] x) => (float[4, 4] y) { y = MatMul(x, x) }", tmp_path)
    process = harness.lapidary("compile", model, "-o", tmp_path, "--precision", "int8")
    assert "warning: --precision int8 changes nothing" in process.stderr
