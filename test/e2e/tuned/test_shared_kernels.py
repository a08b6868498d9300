"""Many layers that differ only in their widths, which on a CPU share their kernels."""

import re

import numpy as np
import pytest

from e2e.tuned import compare
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, gelu, linear, same_conv
from support import harness
from support.targets import BEST_LEVEL, CPU_LEVELS

# So many that few layers have the share of a run that earns them their own code.
LAYERS = 100


def widths(least, most):
    return np.random.default_rng(0).integers(least, most + 1, LAYERS).tolist()


def stack(g, x, layer, least, most):
    """Every tenth layer is an output, so that a fault shows near its cause."""
    for i, width in enumerate(widths(least, most)):
        x = layer(x, width)
        if i % 10 == 9:
            g.output(x)
    return g


def perceptron():
    """Some depths are summed in runs, and one row has tiles of its own."""
    g = Graph()
    return stack(g, g.input((13, 1, 2), 200), lambda x, n: g.Relu(linear(g, x, n)), 130, 209)


def narrow_layers():
    """Some are narrower than a vector, and the epilogue is a loop."""
    g = Graph()
    return stack(g, g.input(25, 9), lambda x, n: gelu(g, linear(g, x, n)), 5, 16)


def sliced_depths():
    g = Graph()
    for depth in widths(3100, 3400):
        g.output(linear(g, g.input(14, depth), 33 + depth % 8))
    return g


def padded_windows():
    g = Graph()
    x = g.input(1, 20, (5, 2, 9), (6, 19, 1))
    return stack(g, x, lambda x, n: g.Relu(conv(g, x, n, [2, 3], pads=[1, 1, 0, 1])), 17, 40)


def separable():
    """The last vector of a depthwise window overlaps the one before it."""
    g = Graph()

    def layer(x, n):
        return g.Relu(same_conv(g, conv(g, x, n, [1, 1]), n, group=n))

    return stack(g, g.input(1, 20, 5, 6), layer, 17, 63)


def winograd():
    g = Graph()
    return stack(g, g.input(1, 40, 14, 15), lambda x, n: g.Relu(same_conv(g, x, n)), 33, 63)


def rows():
    g = Graph()
    for length in widths(65, 250):
        g.output(g.Softmax(g.input((3, 1, 2), length)))
    return g


GRAPHS = [perceptron, narrow_layers, sliced_depths, padded_windows, separable, winograd, rows]


@pytest.mark.parametrize("cpu", CPU_LEVELS, ids=str)
@pytest.mark.parametrize("make", GRAPHS)
def test_results(make, cpu):
    dynamic = cpu != CPU_LEVELS[0]
    compare.check(make(), cpu, dynamic=dynamic, options=["--separate-buffers"])


@pytest.mark.parametrize("make", [perceptron, narrow_layers, separable])
def test_results_on_aarch64(make, arm):
    compare.check(make(), arm, dynamic=False)


def test_doubles():
    """A tile of them is narrower than a panel."""
    compare.check(perceptron(), BEST_LEVEL, dynamic=False, dtype=np.float64)


def schedule(graph, folder):
    harness.lapidary(
        "check", harness.save(graph.model(dynamic=False), folder), "--dump-dir", folder
    )
    return (folder / "3-schedule.mlir").read_text()


@pytest.mark.parametrize("make", GRAPHS)
def test_layers_share_their_products_and_rows(make, tmp_path):
    scheduled = schedule(make(), tmp_path)
    assert "exec.shared" in scheduled
    assert len(re.findall(r"exec\.kernel @(?:dot|reduce)", scheduled)) < LAYERS / 3


def test_the_same_model_gives_the_same_bytes(tmp_path):
    model = harness.save(separable().model(), tmp_path)
    for folder in "ab":
        harness.lapidary("compile", model, "-o", tmp_path / folder, *BEST_LEVEL.options)
    [first, second] = (path.read_bytes() for path in tmp_path.glob("*/*.a"))
    assert first == second
