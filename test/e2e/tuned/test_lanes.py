"""Kernels whose vectors do not simply run along a row of memory."""

import numpy as np
import pytest

from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, same_conv

END = 2**31


@pytest.mark.parametrize("dtype", [np.float32, np.float16], ids=["float32", "float16"])
def test_squares_are_transposed(check, dtype):
    g = Graph()
    x = g.input(2, (531, 7, 16), (19, 40, 137))
    g.output(g.Add(g.Transpose(x, perm=[0, 2, 1]), g.input(2, *x.sizes[:0:-1])))
    g.output(g.Transpose(g.input((17, 32, 3), 3, 24), perm=[2, 1, 0]))
    check(g, dtype=dtype)


def test_short_rows(check):
    g = Graph()
    rows = (531, 16, 5)
    g.output(g.Softmax(g.input(rows, 2)), g.Mul(g.input(rows, 3), g.weights(3)))
    g.output(g.Transpose(g.input(2, 4, rows), perm=[0, 2, 1]), g.Transpose(g.input(rows, 3)))
    check(g)


def test_steps_and_borders_along_a_row(check):
    g = Graph()
    x = g.input(1, 2, 3, (131, 35, 6))
    g.output(*(g.Slice(x, [1], [END], [3], [step]) for step in (2, 3, 5)))
    g.output(g.Slice(x, [-1], [-END], [3], [-1]))
    g.output(*(g.Pad(x, [0, 0, 1, 5, 0, 0, 2, 3], mode=m) for m in ("edge", "reflect", "wrap")))
    check(g)


@pytest.mark.parametrize("op", ["MaxPool", "AveragePool"])
def test_pooling_in_planes(check, op):
    g = Graph()
    x = g.input(1, 2, (9, 12, 7), (211, 35, 7))
    for size, stride in (3, 2), (7, 1), (6, 3):
        window = {"kernel_shape": [size] * 2, "strides": [stride] * 2, "pads": [size // 2] * 4}
        g.output(g.node(op, x, **window))
    check(g)


def test_long_reductions_are_shared(check):
    g = Graph()
    x = g.input((270001, 5, 16), 2)
    g.output(g.ReduceMean(x, [0]), g.ReduceMax(x), g.Cast(g.ArgMin(x), to=1))
    check(g)


def test_running_sums_down_columns(check):
    g = Graph()
    g.output(g.CumSum(g.input(2, (1030, 3, 40), (75, 130, 3)), np.int64(1), reverse=1))
    check(g)


@pytest.mark.products
def test_narrow_groups(check):
    g = Graph()
    x = g.input(1, 40, 5, (19, 4, 9))
    scaled = g.Mul(same_conv(g, x, 40, group=10), g.weights(40, 1, 1))
    g.output(g.Relu(g.Add(scaled, x)), same_conv(g, x, 40, group=5, strides=[2, 2]))
    g.output(same_conv(g, x, 80, group=40))
    check(g)


@pytest.mark.products
def test_few_features(check):
    g = Graph()
    x = g.input(2, 6, 4, (43, 16, 3))
    few = g.Relu(same_conv(g, same_conv(g, x, 16), 3, size=5))
    g.output(g.Add(same_conv(g, few, 3, group=3), few), conv(g, x, 8, [1, 1]))
    g.output(same_conv(g, g.input(1, 5, (70, 3, 16)), 1, size=7))
    g.output(g.ConvTranspose(x, g.weights(6, 3, 4, 4, depth=24), strides=[2, 2], pads=[1] * 4))
    check(g)
