"""Cast between every pair of plain types: rounded once, and saturating from floats."""

import math

import ml_dtypes
import numpy as np
import pytest

from support.cases import Const, check, graph, node
from support.harness import type_code
from support.numerics import (
    BOOL,
    DTYPES,
    E8M0,
    FLOAT8S,
    FLOATS,
    HALVES,
    INTEGERS,
    every_value,
    narrow,
    sample,
    specials,
    widen,
)


def saturate(value, dtype):
    info = np.iinfo(dtype)
    return 0 if math.isnan(value) else int(max(info.min, min(info.max, value)))


def cast(x, dtype):
    if dtype == BOOL:
        return widen(x) != 0
    if x.dtype in FLOATS and dtype in INTEGERS:
        return np.array([saturate(value, dtype) for value in widen(x).tolist()], dtype)
    return narrow(widen(x), dtype)


def near_ties(dtype):
    """Returns values just beside the midpoint of two values of a narrower float.

    A cast that passes through a third type lands on the midpoint, and then rounds to even.
    """
    if dtype in FLOATS:
        digits = [ml_dtypes.finfo(other).nmant + 1 for other in FLOATS[:3]]
        ties = [1 + odd * 2.0**-count for count in digits for odd in (1, 3)]
        ties += [65520, 2.0**-25, 3 * 2.0**-25, 2.0**-134, 2.0**-150, (2 - 2.0**-8) * 2.0**127]
        bits = narrow(ties + [-tie for tie in ties], dtype).view(f"int{8 * dtype.itemsize}")
        return np.concatenate([bits - 1, bits, bits + 1]).view(dtype)
    top = np.iinfo(dtype).max.bit_length() - 1
    ties = [2**top + odd * 2 ** (top - n) for n in (8, 11, 24, 53) if n < top for odd in (1, 3)]
    return np.array([tie + step for tie in ties for step in (-1, 0, 1)], dtype)


def integer_limits(dtype):
    """Returns the floats at and beside each integer type's limits."""
    limits = [sign * 2.0**bits for bits in (7, 8, 15, 16, 31, 32, 63, 64) for sign in (1, -1)]
    bits = narrow(limits, dtype).view(f"int{8 * dtype.itemsize}")
    return np.concatenate([bits - 1, bits, bits + 1]).view(dtype)


def hard_values(dtype):
    parts = [specials(dtype), sample(dtype, 17)]
    if dtype != BOOL:
        parts.append(near_ties(dtype))
    if dtype in FLOATS:
        parts.append(integer_limits(dtype))
    return np.concatenate(parts)


@pytest.mark.parametrize("source", DTYPES, ids=str)
def test_every_pair(source, check_everywhere):
    x = hard_values(source)
    check_everywhere(node("Cast", [x], cast(x, dtype), to=type_code(dtype)) for dtype in DTYPES)


@pytest.mark.parametrize("source", HALVES, ids=str)
def test_every_16_bit_value(source, target):
    x = every_value(source)
    dtypes = [*FLOATS, np.dtype("int32"), np.dtype("uint8")]
    cases = [node("Cast", [x], cast(x, dtype), to=type_code(dtype)) for dtype in dtypes]
    check(cases, target)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_every_16_bit_tie(dtype, target):
    values = np.unique(widen(every_value(dtype)))
    values = values[np.isfinite(values)]
    cases = []
    for source in FLOATS[2:]:
        ties = ((values[:-1] + values[1:]) / 2).astype(source)
        x = np.concatenate([np.nextafter(ties, -np.inf), ties, np.nextafter(ties, np.inf)])
        cases.append(node("Cast", [x], cast(x, dtype), to=type_code(dtype)))
    check(cases, target)


@pytest.mark.parametrize("dtype", [*FLOAT8S, E8M0])
def test_single_constants(dtype, back_end):
    """The compiler decodes these itself, where a kernel decodes a longer tensor."""
    codes = np.uint8([0, 1, 0x7C, 0x7D, 0x7F, 0x80, 0xFC, 0xFE, 0xFF]).view(dtype)
    to = type_code(np.float32)
    check([node("Cast", [Const(x)], x.astype(np.float32), to=to) for x in codes[:, None]], back_end)


def test_cast_like(check_shapes):
    x = hard_values(np.dtype("float32"))
    cases = [node("CastLike", [x, sample(dtype, 2)], cast(x, dtype)) for dtype in DTYPES]
    for dtype in DTYPES:
        source = specials(dtype)
        cases.append(node("CastLike", [source, x], cast(source, x.dtype)))
    check_shapes(cases)


@pytest.mark.parametrize("rounding", ["strict", "wide"])
def test_a_round_trip_keeps_its_rounding(rounding, back_end):
    x = hard_values(np.dtype("float64"))
    cases = [
        graph(
            f"t = Cast <to = {type_code(dtype)}> (x0)  y0 = Cast <to = 11> (t)",
            [x],
            cast(cast(x, dtype), x.dtype),
        )
        for dtype in DTYPES
    ]
    check(cases, back_end, ["--rounding", rounding])
