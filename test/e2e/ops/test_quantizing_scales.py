"""QuantizeLinear with a constant scale, at each place where its code steps."""

import numpy as np
import pytest

from support import variants
from support.cases import Const, node

SCALES = np.float32([1, 0.125, 3, 0.1, 1e-30, 1e30, *np.random.default_rng(0).lognormal(-3, 3, 12)])


def near_each_tie(scale):
    """The five floats round each place at which the code steps, and some that are special."""
    ties = (np.arange(-256, 256, dtype=np.float32) + 0.5) * scale
    near = (ties.view(np.int32)[:, None] + np.arange(-2, 3, dtype=np.int32)).view(np.float32)
    return np.append(near, np.float32([0, -0.0, 1e-45, 3e38, -3e38, np.inf, -np.inf, np.nan]))


@pytest.mark.parametrize("zero", [np.uint8(0), np.uint8(255), np.int8(-7)], ids=str)
def test_the_codes_are_those_of_a_division(zero, guard):
    def quantize(scale):
        x, limits = near_each_tie(scale), np.iinfo(zero.dtype)
        with np.errstate(over="ignore"):
            codes = (np.rint(x / scale) + zero).clip(limits.min, limits.max)
        expected = np.nan_to_num(codes).astype(zero.dtype)
        return node("QuantizeLinear", [x, Const(scale), Const(zero)], expected)

    variants.check([list(map(quantize, SCALES))], guard)
