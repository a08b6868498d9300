"""Convolutions and pools, whose tiles span lines of the image and meet its borders."""

import pytest

from e2e.tuned.graphs import Graph
from e2e.tuned.layers import batch_norm, conv, same_conv, silu

pytestmark = pytest.mark.products

BATCH, HEIGHT, WIDTH = (2, 1, 1), (7, 5, 12), (17, 5, 30)


def image(g, channels):
    return g.input(BATCH, channels, HEIGHT, WIDTH)


def test_dense_and_grouped(check):
    g = Graph()
    g.output(conv(g, image(g, 3), 17, [5, 5], strides=[2, 2], pads=[2, 2, 2, 2]))
    g.output(conv(g, image(g, 19), 1, [3, 2], dilations=[2, 3], pads=[1, 0, 2, 3], bias=False))
    g.output(same_conv(g, image(g, 6), 15, group=3, constant=False))
    check(g)


def test_depthwise(check):
    g = Graph()
    g.output(same_conv(g, image(g, 19), 19, group=19))
    g.output(conv(g, image(g, 5), 5, [2, 3], group=5, strides=[2, 3], auto_pad="SAME_LOWER"))
    g.output(same_conv(g, image(g, 3), 6, group=3, dilations=[1, 2], constant=False))
    check(g)


def test_one_and_three_axes(check):
    g = Graph()
    g.output(conv(g, g.input(BATCH, 17, (41, 2, 9)), 33, [4], strides=[3], pads=[3, 1]))
    g.output(same_conv(g, g.input(1, 2, (3, 1, 4), 4, (5, 1, 9)), 7))
    check(g)


def test_residual_block_with_batch_normalization(check):
    g = Graph()
    x = silu(g, batch_norm(g, conv(g, image(g, 5), 18, [1, 1], bias=False)))
    y = g.Relu(g.Add(batch_norm(g, same_conv(g, x, 18)), x))
    gate = conv(g, g.GlobalAveragePool(y), 18, [1, 1])
    # The gate has a second reader, so it cannot absorb its norm.
    g.output(g.Mul(y, g.Sigmoid(batch_norm(g, gate))), gate)
    check(g)


def test_pools(check):
    g = Graph()
    x = conv(g, image(g, 2), 19, [1, 1])
    window = {"kernel_shape": [3, 3], "pads": [1, 1, 1, 1]}
    g.output(g.MaxPool(x, strides=[2, 2], **window))
    g.output(g.AveragePool(x, **window))
    g.output(g.MaxPool(image(g, 3), kernel_shape=[2, 3], strides=[2, 2], ceil_mode=1))
    check(g)


def test_pieces_of_a_split_are_joined_again(check):
    g = Graph()
    x = g.Relu(conv(g, image(g, 3), 21, [1, 1]))
    a, b, c = g.Split(x, axis=1, num_outputs=3, results=3)
    g.output(g.Concat(a, b, c, same_conv(g, c, 5), axis=1), g.Concat(b, c, a, a, axis=1))
    g.output(g.Concat(a, b, c, axis=1), g.Concat(a, b, axis=2))
    check(g)
