"""Products of bfloat16, whose weights lie in pairs, on each variant of one portable library.

The factors are small integers times powers of two, so every order of a sum gives the same bits.
"""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from support import variants
from support.cases import Const, Input, node
from support.convolution import convolve


def integers(*shape):
    return np.random.default_rng(shape).integers(-3, 4, shape).astype(np.float64)


def product(a, b, is_constant=True):
    with np.errstate(invalid="ignore"):
        expected = (a[..., None] * b).sum(-2).astype(bfloat16)
    weights = (Const if is_constant else Input)(b.astype(bfloat16))
    return node("MatMul", [Input(a.astype(bfloat16), (0,)), weights], expected)


def convolution(x, w, stride):
    expected = convolve(x, w, strides=stride, pads=1).astype(bfloat16)
    operands = [Input(x.astype(bfloat16), (2,)), Const(w.astype(bfloat16))]
    return node("Conv", operands, expected, pads=[1] * 4, strides=[stride] * 2)


def shapes(rows):
    """Depths that are one pair, less than a vector, odd, no whole vectors, and in slices."""
    for depth, columns in [(2, 17), (10, 3), (7, 20), (150, 83), (4202, 32)]:
        yield product(integers(rows, depth), integers(depth, columns))
    yield convolution(integers(1, 22, rows, 5), integers(19, 22, 3, 3), stride=1)
    yield convolution(integers(1, 4, rows, 6), integers(17, 4, 3, 3), stride=2)


@pytest.mark.parametrize("counts", [[29], [29, 1, 5]], ids=["static", "dynamic"])
def test_shapes(counts, guard):
    variants.check([list(shapes(rows)) for rows in counts], guard)


def extremes():
    """Each has one small or special factor, in a place that a check might overlook."""
    a, b = integers(25, 70), integers(70, 35)
    for row, depth in [(0, 0), (24, 69)]:
        tiny = a.copy()
        tiny[row] = 0
        tiny[row, depth] = 2.0**-130
        yield product(tiny, b * 2.0**100)
    tiny = b.copy()
    tiny[:, 34] = 0
    tiny[69, 34] = -(2.0**-133)
    yield product(a * 2.0**100, tiny, is_constant=False)
    yield product(a * 2.0**-65, b * 2.0**-65)

    # The factors and the products are normal, and only their sum is not.
    close = np.zeros((25, 70))
    close[:, :2] = 2.0**-62 * (1 + 2.0**-7), -(2.0**-62)
    yield product(close, np.full((70, 35), 2.0**-62))

    special = np.maximum(a, 0)
    special[3], special[9, 1], special[20, 68] = 0, np.nan, np.inf
    yield product(special, b)

    x = np.zeros((1, 20, 5, 5))
    x[0, 19, 4, 4] = 2.0**-128
    yield convolution(x, integers(16, 20, 3, 3) * 2.0**90, stride=1)


def test_nothing_is_flushed(guard):
    variants.check([list(extremes())], guard)
