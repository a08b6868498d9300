"""The element types: sample values, correct rounding, and the comparison of results."""

import ml_dtypes
import numpy as np
from onnx import TensorProto, defs

from support.pack.recorder import RECORDER
from support.tolerance import EXACT, FLOATS, HALVES, Tolerance, is_float, widen
from support.values import STRING, Map, Optional, Sequence, as_value, summary, type_code

SIGNED = [np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)]
UNSIGNED = [np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)]
INTEGERS = SIGNED + UNSIGNED
BOOL = np.dtype("bool")
# The 13 plain types.
DTYPES = [*FLOATS, *INTEGERS, BOOL]

FLOAT8S = [np.dtype(f"float8_{name}") for name in ("e4m3fn", "e4m3fnuz", "e5m2", "e5m2fnuz")]
E8M0 = np.dtype("float8_e8m0fnu")
FLOAT4 = np.dtype("float4_e2m1fn")
FLOAT6S = [np.dtype(f"float6_{name}") for name in ("e2m3fn", "e3m2fn")]
NARROW_FLOATS = [*FLOAT8S, E8M0, FLOAT4, *FLOAT6S]
NARROW_INTEGERS = [np.dtype(name) for name in ("int4", "uint4", "int2", "uint2")]
COMPLEX = [np.dtype("complex64"), np.dtype("complex128")]
ALL_DTYPES = [*DTYPES, *NARROW_FLOATS, *NARROW_INTEGERS, *COMPLEX, STRING]

WORDS = np.array(["", "a", "Agate", "beryl", "jade ", "lapis lazuli", "opál", "玉"], STRING)


def allows(op, dtype, position=0):
    """Whether the newest schema of `op` accepts `dtype` for an input."""
    name = TensorProto.DataType.Name(type_code(dtype)).lower()
    return f"tensor({name})" in defs.get_schema(op).inputs[position].types


def info_of(dtype):
    """The limits and the width of a float or an integer, which may be a narrow one."""
    return (ml_dtypes.finfo if is_float(dtype) else ml_dtypes.iinfo)(dtype)


def narrow(values, dtype):
    """Rounds once to `dtype`. Integers wrap, and floats do not saturate."""
    values = np.asarray(values)
    if dtype not in HALVES + NARROW_FLOATS:
        return values.astype(dtype)
    # ml_dtypes goes by way of float32, which is harmless only if that step rounds to odd.
    exact = widen(values).astype(np.longdouble)
    near = exact.astype(np.float32)
    truncated = np.where(abs(near) > abs(exact), np.nextafter(near, np.float32(0)), near)
    inexact = (truncated != exact) & ~np.isnan(exact)
    return np.asarray(truncated.view(np.uint32) | inexact).view(np.float32).astype(dtype)


def sample(dtype, *shape, seed=0):
    """Returns values of about 1, or small integers, that differ with shape and seed."""
    random = np.random.default_rng([seed, *shape])
    if dtype == BOOL:
        return np.asarray(random.random(shape) < 0.5)
    if dtype in INTEGERS:
        return np.asarray(random.integers(-9 if dtype in SIGNED else 0, 10, shape), dtype)
    if dtype in [*NARROW_INTEGERS, E8M0, STRING]:
        choices = {E8M0: narrow(2.0 ** np.arange(-3, 4), E8M0), STRING: WORDS}
        choices = choices[dtype] if dtype in choices else every_value(dtype)
        return np.asarray(choices[random.integers(len(choices), size=shape)], dtype)
    if dtype in COMPLEX:
        return np.asarray(random.standard_normal((*shape, 2)) @ [1, 1j], dtype)
    return narrow(random.standard_normal(shape), dtype)


def real(*shape, seed=0):
    return sample(np.float32, *shape, seed=seed)


def specials(dtype):
    """Returns the values at which arithmetic in `dtype` is most likely to go wrong."""
    if dtype == BOOL:
        return np.array([False, True])
    if dtype in NARROW_FLOATS + NARROW_INTEGERS:
        return every_value(dtype)
    if dtype in INTEGERS:
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
        values = [0, 1, 2, 3, 7, 100, high // 2, high // 2 + 1, high - 1, high]
        return np.array(values + ([-1, -2, -7, -100, low + 1, low] if low else []), dtype)
    info = ml_dtypes.finfo(dtype)
    limits = [float(info.smallest_subnormal), float(info.smallest_normal), float(info.max)]
    values = [0, 0.1, 0.5, 1, 1 + float(info.eps), 1.5, 2.5, 3, 7.75, 100, np.inf, *limits]
    return narrow([*values, *(-float(value) for value in values), np.nan], dtype)


def special_pairs(lhs, rhs=None):
    """Returns two matrices that meet in every pair of special values of two types."""
    return np.meshgrid(specials(lhs), specials(lhs if rhs is None else rhs), indexing="ij")


def every_value(dtype):
    """Returns each bit pattern of a type of at most 16 bits."""
    dtype = np.dtype(dtype)
    return np.arange(1 << info_of(dtype).bits, dtype=f"u{dtype.itemsize}").view(dtype)


# Also leaves the sign of a zero open, as Max(0, -0) does.
EQUAL = Tolerance()
# A sum in any order, in at least float32, that is then rounded once.
SUMMED = Tolerance(ulps=1, noise=32)


def transcendental(dtype):
    return Tolerance(ulps=1 if dtype in HALVES else 5, signed_zeros=True)


def by_key(entries):
    """Returns a map's keys and values in the order of the keys, as a map has none of its own."""
    keys, values = as_value(entries.keys), as_value(entries.values)
    return keys[keys.argsort()], values[keys.argsort()]


def describe_difference(actual, expected, tolerance, inputs=()):
    """Returns what is wrong with `actual`, a value of any kind, or None."""
    match actual, as_value(expected):
        case np.ndarray() | np.generic(), np.ndarray() as array:
            RECORDER.note_comparison(actual, array, tolerance)
            operands = [value for value in inputs if isinstance(value, np.ndarray)]
            return tolerance.describe_difference(actual, array, operands)
        case Optional(present=False), Optional(present=False):
            pairs = []
        case Optional(got, True), Optional(want, True):
            pairs = [(got, want)]
        case Sequence(got), Sequence(want) if len(got) == len(want):
            pairs = zip(got, want, strict=True)
        case Map(), Map() if len(actual.keys) == len(expected.keys):
            pairs = zip(by_key(actual), by_key(expected), strict=True)
        case _:
            return f"got {summary(actual)}, expected {summary(expected)}"
    faults = (describe_difference(got, want, tolerance) for got, want in pairs)
    return next((f"in part {i}: {fault}" for i, fault in enumerate(faults) if fault), None)


def assert_close(actual, expected, tolerance=EXACT):
    difference = describe_difference(actual, expected, tolerance)
    assert difference is None, difference
