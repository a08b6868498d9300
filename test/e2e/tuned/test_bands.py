"""Chains of tensors so large that a CPU runs them a band at a time."""

from collections import Counter

import numpy as np
import pytest

from e2e.tuned import compare
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, layer_norm, linear, same_conv, silu
from support import harness
from support.binding import Session
from support.numerics import describe_difference
from support.targets import BEST_LEVEL, CPU_LEVELS

BATCH = (1, 2, 1)
ANY = (8, 9, 10), (11, 12, 13), (14, 15, 16)


def inverted_residual():
    """The bands overlap, and the first and the last reach into the padding."""
    g = Graph()
    wide = silu(g, conv(g, g.input(BATCH, 5, 131, 97), 70, [1, 1]))
    g.output(conv(g, g.Relu(same_conv(g, wide, 70, group=70, strides=[2, 1])), 9, [1, 1]))
    return g


def uneven_windows():
    """Two users want different rows of one tensor, and a pool counts its taps by position."""
    g = Graph()
    x = conv(g, g.input(1, 2, 301, 53), 67, [3, 3], strides=[1, 2], pads=[0, 1, 2, 1])
    spread = conv(g, x, 67, [2, 1], group=67, dilations=[3, 1], pads=[3, 0, 0, 0])
    g.output(g.Add(g.AveragePool(x, kernel_shape=[3, 3], pads=[1] * 4), spread))
    return g


def winograd_tiles():
    """The last band's tiles are cut short, and each band is a part of a concatenation's part."""
    g = Graph()
    x = conv(g, g.input(BATCH, 3, 99, 70), 35, [1, 1])
    g.output(g.Concat(g.Relu(g.Add(same_conv(g, x, 35), x)), x, axis=1))
    return g


def images_of_a_batch():
    g = Graph()
    x = g.Relu(conv(g, g.input(5, 3, 4, 401), 101, [1, 1]))
    g.output(g.ReduceMax(g.Add(same_conv(g, x, 101, size=5, group=101), x), [2]))
    return g


def long_sequence():
    g = Graph()
    x = g.input(BATCH, 1613, 24)
    g.output(g.Add(linear(g, silu(g, linear(g, layer_norm(g, x), 400)), 24), x))
    return g


def beside_a_constant():
    """Folding must leave alone what reads the bands, though no input is among its operands."""
    g = Graph()
    x = linear(g, g.Relu(linear(g, g.input(1500, 8), 500)), 5)
    g.output(g.Softmax(g.Concat(g.weights(3, 5), x, axis=0), axis=0))
    return g


GRAPHS = [
    inverted_residual,
    uneven_windows,
    winograd_tiles,
    images_of_a_batch,
    long_sequence,
    beside_a_constant,
]


@pytest.mark.parametrize("cpu", CPU_LEVELS, ids=str)
@pytest.mark.parametrize("make", GRAPHS)
def test_results(make, cpu):
    compare.check(make(), cpu, dynamic=cpu != CPU_LEVELS[1])


@pytest.mark.parametrize("dynamic", [False, True])
@pytest.mark.parametrize("make", GRAPHS)
def test_the_graph_is_cut(make, dynamic, tmp_path):
    model = harness.save(make().model(dynamic=dynamic), tmp_path)
    harness.lapidary("check", model, "--dump-dir", tmp_path)
    [optimized] = tmp_path.glob("*optimize*")
    assert "nn.bands" in optimized.read_text()


def count_bands(library, graph, x):
    """Checks a run against the oracle, and returns how often its busiest step was launched."""
    with Session(library, b"profile=1") as session:
        session.set_inputs(x)
        actual = session.compute().copy()
        launches = Counter(session.launches()[:, 0])
    [expected] = compare.make_oracle(graph, np.float32)([x])
    tolerance = compare.tolerance_for(expected, np.float32)
    assert not describe_difference(actual, expected, tolerance), x.shape
    return max(launches.values(), default=0)


def noise(*shape):
    return np.random.default_rng(0).standard_normal(shape, np.float32)


def open_images(channels):
    g = Graph()
    return g, g.input(ANY[0], channels, ANY[1], ANY[2])


def open_residual():
    g, x = open_images(5)
    wide = silu(g, conv(g, x, 70, [1, 1]))
    g.output(conv(g, g.Relu(same_conv(g, wide, 70, group=70, strides=[2, 1])), 9, [1, 1]))
    return g


def open_winograd():
    g, x = open_images(5)
    x = conv(g, x, 35, [1, 1])
    g.output(g.Concat(x, g.Relu(g.Add(same_conv(g, x, 35), x)), axis=1))
    return g


@pytest.mark.parametrize("make", [open_residual, open_winograd])
def test_each_run_has_the_bands_that_it_needs(make):
    graph = make()
    library = harness.Library(graph.model(), *BEST_LEVEL.options, "--separate-buffers")

    def bands(batch, height, width):
        return count_bands(library, graph, noise(batch, 5, height, width))

    assert bands(1, 1, 1) == bands(1, 30, 41) == bands(3, 9, 7) == 1
    # One row cannot be cut, however long it is.
    assert bands(1, 1, 9000) == 1
    assert 1 < bands(1, 131, 97) < bands(1, 401, 99) < bands(3, 401, 99)
    assert bands(1, 5000, 3) > 1
    assert bands(301, 8, 8) > 1
    assert bands(0, 200, 200) <= 1


def test_tall_bands_hold_thin_ones(tmp_path):
    """Tensors of over 100 MB are cut for memory, and then for the cache."""
    g, x = open_images(3)
    for _ in range(3):
        x = g.Relu(same_conv(g, x, 32))
    g.output(conv(g, x, 2, [2, 1]))
    library = harness.Library(g.model(), *BEST_LEVEL.options, "--dump-dir", tmp_path)
    # Images and rows for memory, and both again for the cache.
    assert "  " * 5 + "} {nn.bands}" in (tmp_path / "2-optimize.mlir").read_text()
    assert count_bands(library, g, noise(1, 3, 3001, 283)) > 50
    assert count_bands(library, g, noise(2, 3, 21, 23)) == 1


def test_bands_within_a_loop_of_the_model():
    """They are written into the value that a step passes on, and into a scan output."""
    model = harness.parse("""g (int64 count, float[n, 4] x, float[4, 300] v, float[300, 4] w)
            => (last, all) {
        last, all = Loop(count, , x) <body = step (int64 i, bool go, float[n, 4] h) => (on, y, z) {
            on = Identity(go)
            wide = MatMul(h, v)
            active = Relu(wide)
            y = MatMul(active, w)
            wider = MatMul(y, v)
            z = MatMul(wider, w)
        }>
    }""")
    x, v, w = noise(3001, 4), noise(4, 300) / 2, noise(300, 4)[::-1] / 12
    last, scanned = harness.Library(model, *BEST_LEVEL.options).run([np.array(3), x, v, w.copy()])
    for z in scanned:
        x = np.maximum(x @ v, 0) @ w
        np.testing.assert_allclose(z, x @ v @ w, atol=1e-4)
    assert len(scanned) == 3
    np.testing.assert_allclose(last, x, atol=1e-4)
