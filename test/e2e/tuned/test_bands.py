"""Chains of tensors so large that a CPU runs them a band at a time."""

import pytest

from e2e.tuned import compare
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import attention, conv, linear, same_conv, silu, split_heads
from support import harness
from support.targets import CPU_LEVELS

BATCH = (1, 2, 1)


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


def long_attention():
    g = Graph()
    x = g.input(BATCH, 613, 24)
    g.output(attention(g, *(split_heads(g, linear(g, x, 24), 3) for _ in range(3))))
    return g


GRAPHS = [inverted_residual, uneven_windows, winograd_tiles, images_of_a_batch, long_attention]


@pytest.mark.parametrize("cpu", CPU_LEVELS, ids=str)
@pytest.mark.parametrize("make", GRAPHS)
def test_results(make, cpu):
    compare.check(make(), cpu, dynamic=cpu != CPU_LEVELS[1])


@pytest.mark.parametrize("make", GRAPHS)
def test_the_graph_is_cut(make, tmp_path):
    graph = make()
    harness.lapidary("check", harness.save(graph.model(), tmp_path), "--dump-dir", tmp_path)
    [optimized] = tmp_path.glob("*optimize*")
    written = sum(node.op_type == "Concat" for node in graph.nodes)
    assert optimized.read_text().count("nn.concat") > written
