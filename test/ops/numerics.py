"""The 13 plain types: sample values, correct rounding, and the comparison of results."""

import ml_dtypes
import numpy as np
from onnx import TensorProto, defs

from harness import type_code
from pack.recorder import RECORDER
from tolerance import EXACT, FLOATS, HALVES, Tolerance, widen

SIGNED = [np.dtype(f"int{bits}") for bits in (8, 16, 32, 64)]
UNSIGNED = [np.dtype(f"uint{bits}") for bits in (8, 16, 32, 64)]
INTEGERS = SIGNED + UNSIGNED
BOOL = np.dtype("bool")
DTYPES = [*FLOATS, *INTEGERS, BOOL]


def allows(op, dtype, position=0):
    """Whether the newest schema of `op` accepts `dtype` for an input."""
    name = TensorProto.DataType.Name(type_code(dtype)).lower()
    return f"tensor({name})" in defs.get_schema(op).inputs[position].types


def narrow(values, dtype):
    """Rounds once to `dtype`. Integers wrap."""
    values = np.asarray(values)
    if dtype not in HALVES:
        return values.astype(dtype)
    # ml_dtypes goes by way of float32, which is harmless only if that step rounds to odd.
    exact = (widen(values) if values.dtype in FLOATS else values).astype(np.longdouble)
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
    return narrow(random.standard_normal(shape), dtype)


def specials(dtype):
    """Returns the values at which arithmetic in `dtype` is most likely to go wrong."""
    if dtype == BOOL:
        return np.array([False, True])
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
    return np.arange(1 << 16, dtype=np.uint16).view(dtype)


# Also leaves the sign of a zero open, as Max(0, -0) does.
EQUAL = Tolerance()
# A sum in any order, in at least float32, that is then rounded once.
SUMMED = Tolerance(ulps=1, noise=32)


def transcendental(dtype):
    return Tolerance(ulps=1 if dtype in HALVES else 5, signed_zeros=True)


def describe_difference(actual, expected, tolerance, inputs=()):
    """Returns what is wrong with `actual`, or None."""
    RECORDER.note_comparison(actual, expected, tolerance)
    return tolerance.describe_difference(actual, expected, inputs)


def assert_close(actual, expected, tolerance=EXACT):
    difference = describe_difference(actual, np.asarray(expected), tolerance)
    assert difference is None, difference
