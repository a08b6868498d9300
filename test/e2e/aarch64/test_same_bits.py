"""What docs/numerics.md calls exact has the same bits as on x86, but for those of a NaN.

The instructions differ most at the edges: x86 converts what is out of range to the lowest integer
and traps on a division by zero, its minimum drops a NaN, and the NaN that it makes is negative.
"""

import functools

import numpy as np
import pytest

from support import cases
from support.cases import graph, node
from support.numerics import (
    BOOL,
    DTYPES,
    E8M0,
    FLOAT8S,
    FLOATS,
    HALVES,
    INTEGERS,
    NARROW_FLOATS,
    NARROW_INTEGERS,
    allows,
    every_value,
    info_of,
    narrow,
    special_pairs,
    specials,
)
from support.targets import NATIVE
from support.tolerance import is_float, widen
from support.values import type_code

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

FLOAT32, FLOAT64 = FLOATS[2:]
NARROW = [*NARROW_FLOATS, *NARROW_INTEGERS]


def bits(array):
    return array.view(f"u{array.itemsize}")


def any_bits(dtype, count, seed=0):
    random = np.random.default_rng(seed)
    return random.integers(0, 256, count * dtype.itemsize, np.uint8).view(dtype)


def with_neighbours(x):
    infinity = x.dtype.type(np.inf)
    return np.concatenate([x, np.nextafter(x, infinity), np.nextafter(x, -infinity)])


def hard_values(dtype):
    """The values at which a cast from `dtype` to some type overflows or meets a tie."""
    if dtype == BOOL or dtype in NARROW:
        return specials(dtype)
    if dtype.itemsize <= 2:
        return every_value(dtype)
    if dtype in INTEGERS:
        ties = [(1 << top) | (n << low) for top in range(64) for low in range(top) for n in (1, 3)]
        near = np.uint64(ties)[:, None] + np.int64([-1, 0, 1]).view(np.uint64)
        return np.concatenate(
            [specials(dtype), near.ravel().astype(dtype), (-near[:, 1]).astype(dtype)]
        )
    ladders = [np.unique(widen(every_value(other))) for other in [*HALVES, *NARROW_FLOATS]]
    ties = [(ladder[1:] + ladder[:-1]) / 2 for ladder in ladders]
    limits = np.outer([1, -1], 2.0 ** np.arange(65)).ravel()
    edges = np.concatenate([*ties, limits, limits - 0.5, [65520, -65520]]).astype(dtype)
    return np.concatenate([specials(dtype), with_neighbours(edges), any_bits(dtype, 999)])


def hard_pairs(dtype):
    """Each pair of special values, and random bits. The length is odd, so there is a tail."""
    pairs = special_pairs(dtype)
    return [np.append(x, any_bits(dtype, 1001 + x.size % 2, seed)) for seed, x in enumerate(pairs)]


def arithmetic(dtype):
    a, b = hard_pairs(dtype)
    for op in "Abs", "Neg", "Sign", "Relu", "Sqrt", "Reciprocal", "Floor", "Ceil", "Round":
        if allows(op, dtype):
            yield node(op, [a], a)
    for op in "Add", "Sub", "Mul", "Div", "Max", "Min":
        yield node(op, [a, b], a)
    for op in "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual":
        yield node(op, [a, b], a == b)
    yield node("Mod", [a, b], a, fmod=1)
    yield node("Clip", [a, narrow(0, dtype), narrow(3, dtype)], a)
    for op in "ReduceMax", "ReduceMin":
        if allows(op, dtype):
            yield node(op, [np.stack([a, b]), [0]], a, keepdims=0)
            yield node(op, [np.stack([a, b, b, b, b], 1), [1]], a, keepdims=0)
    if is_float(dtype):
        # An FMA would not round the product.
        yield graph("p = Mul (x0, x1)  y0 = Add (p, x0)  y1 = Sub (x1, p)", [a, b], [a, a])
        return
    yield node("Mod", [a, b], a)
    if allows("Pow", dtype):
        yield node("Pow", [a, b % dtype.type(67) - dtype.type(2)], a)
    if allows("BitShift", dtype):
        # x86 and Arm each have their own way with a count that reaches the width.
        for counts in b, np.resize(np.arange(131, dtype=np.uint8), a.shape).astype(dtype):
            yield from (node("BitShift", [a, counts], a, direction=d) for d in ("LEFT", "RIGHT"))


def cast(x, dtype, **attributes):
    return node("Cast", [x], np.empty(x.shape, dtype), to=type_code(dtype), **attributes)


def casts_to_plain_types(source):
    x = hard_values(source)
    return [cast(x, dtype) for dtype in DTYPES if dtype != source]


def casts_of_narrow_types():
    x, wide = hard_values(FLOAT32), hard_values(FLOAT64)
    yield from (cast(x, dtype) for dtype in NARROW)
    yield from (cast(wide, dtype, saturate=0) for dtype in FLOAT8S)
    yield from (cast(x, E8M0, round_mode=mode, saturate=0) for mode in ("down", "nearest"))
    yield from (cast(every_value(dtype), FLOAT32) for dtype in NARROW)


def casts_of_a_new_nan():
    """Its sign, which differs, must reach no number."""
    zeros = np.zeros(19, np.float32)
    for dtype in *NARROW, *INTEGERS, BOOL:
        text = f"nan = Div (x0, x1)  y0 = Cast <to = {type_code(dtype)}> (nan)"
        yield graph(text, [zeros, zeros], np.empty(zeros.shape, dtype))


def quantization():
    x = hard_values(FLOAT32)
    for dtype in map(np.dtype, ["int8", "uint8", "int16", "uint16", "int4"]):
        zero, codes = narrow(info_of(dtype).max // 2, dtype), every_value(dtype)
        yield node("QuantizeLinear", [x, np.float32(0.5), zero], np.empty(x.shape, dtype))
        yield node("DequantizeLinear", [codes, np.float32(0.1), zero], np.float32(codes))


def moves():
    """These keep even the bits of a NaN. A signalling one would turn quiet in a conversion."""
    for dtype in *FLOATS, *FLOAT8S:
        x = any_bits(dtype, 64 * 65).reshape(64, 65)
        bits(x)[::2] |= bits(narrow(np.inf, dtype))
        yield node("Transpose", [x], x.T)
        yield node("BitCast", [x], bits(x), to=type_code(bits(x).dtype))
        if allows("Where", dtype, position=1):
            yield node("Where", [bits(x) % 3 == 0, x, x[::-1]], x)


def in_each(dtypes, make_cases):
    return lambda: [case for dtype in dtypes for case in make_cases(dtype)]


# The expected values of these cases only give the types of their outputs.
FAMILIES = {
    "float_arithmetic": in_each(FLOATS, arithmetic),
    "integer_arithmetic": in_each(INTEGERS, arithmetic),
    "casts_of_floats": in_each(FLOATS, casts_to_plain_types),
    "casts_of_integers": in_each(INTEGERS, casts_to_plain_types),
    "casts_of_narrow_types": casts_of_narrow_types,
    "casts_of_a_new_nan": casts_of_a_new_nan,
    "quantization": quantization,
    "moves": moves,
}


@functools.lru_cache(maxsize=1)
def run_on_x86(family):
    batch = list(FAMILIES[family]())
    return batch, cases.run(batch, NATIVE)


@pytest.mark.parametrize("family", FAMILIES)
def test_same_bits(family, arm):
    batch, on_x86 = run_on_x86(family)
    owners = [case for case in batch for _ in case.expected]
    faults = []
    for case, x86, ours in zip(owners, on_x86, cases.run(batch, arm), strict=True):
        assert (ours.dtype, ours.shape) == (x86.dtype, x86.shape), case.label
        differs = bits(ours) != bits(x86)
        if is_float(x86.dtype) and family != "moves":
            differs &= ~(np.isnan(widen(ours)) & np.isnan(widen(x86)))
        if differs.any():
            at = tuple(np.argwhere(differs)[0])
            operands = [x.array[at] for x in case.inputs if x.array.shape == x86.shape]
            found = f"{operands} gives {ours[at]}, and {x86[at]} on x86"
            faults.append(f"{case.label}: {differs.sum()} differ; {found}")
    assert not faults, "\n".join(faults)
