"""The bitwise ops and shifts, on the special values of the integers."""

import numpy as np

from support import harness
from support.cases import check, join, node
from support.numerics import INTEGERS, specials


def test_bitwise_ops(back_end):
    cases = []
    for dtype in (INTEGERS[0], INTEGERS[-1]):
        x, y = specials(dtype)[:, None], specials(dtype)
        cases += [node("BitwiseAnd", [x, y], x & y), node("BitwiseOr", [x, y], x | y)]
        cases += [node("BitwiseXor", [x, y], x ^ y), node("BitwiseNot", [x], ~x)]
    counts = np.array([0, 1, 7, 8, 15, 16, 31, 32, 63, 64, 255, -1, -128])
    for dtype in INTEGERS:
        x, count = specials(dtype)[:, None], counts.astype(dtype)
        cases.append(node("BitShift", [x, count], x << count, direction="LEFT"))
        cases.append(node("BitShift", [x, count], x >> count, direction="RIGHT"))
    check(cases, back_end)


def test_an_unknown_direction_is_rejected():
    count = np.uint8([1])
    case = node("BitShift", [count, count], count, direction="UP")
    assert "'direction' is 'UP'" in harness.rejection(join([case]))
