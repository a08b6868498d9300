"""The accuracy of the functions that are approximated: 5 ULP, and 1 ULP in 16 bits."""

import math

import ml_dtypes
import numpy as np
import pytest

from e2e.matrix.unary import TRANSCENDENTALS
from support.cases import check, node
from support.numerics import (
    EXACT,
    FLOATS,
    HALVES,
    Tolerance,
    every_value,
    narrow,
    specials,
    transcendental,
    widen,
)


def sweep(dtype):
    """Returns all values of a 16-bit type. Of the others, a sample of every magnitude."""
    if dtype in HALVES:
        return every_value(dtype)
    random = np.random.default_rng(0)
    info = ml_dtypes.finfo(dtype)
    # Exp overflows and turns subnormal at these, and Sin and Cos cancel at multiples of pi/2.
    edges = np.log([float(info.max), float(info.smallest_normal), float(info.smallest_subnormal)])
    parts = [
        np.frombuffer(random.bytes(20_000 * dtype.itemsize), dtype),
        random.uniform(-10, 10, 20_000),
        random.uniform(-1.1, 1.1, 10_000) * edges[0],
        1 + random.standard_normal(2_000) * 10 ** random.uniform(-16, -1, 2_000),
        np.arange(-2_000, 2_000) * (np.pi / 2),
        (edges[:, None] + np.linspace(-1, 1, 501)).ravel(),
        np.arange(1, 500) * float(info.smallest_subnormal),
        specials(dtype),
    ]
    return np.concatenate([part.astype(dtype) for part in parts])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_accuracy(dtype, target):
    x = sweep(dtype)
    exact = widen(x).astype(np.longdouble)
    cases = [
        node(op, [x], narrow(function(exact), dtype), transcendental(dtype))
        for op, function in TRANSCENDENTALS.items()
    ]
    check(cases, target)


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_short_and_dynamic_tensors(dtype, check_shapes):
    """The last elements of a row do not fill a vector, and have to be as accurate."""
    x = specials(dtype)
    exact = widen(x).astype(np.longdouble)
    check_shapes(
        node(op, [x], narrow(function(exact), dtype), transcendental(dtype))
        for op, function in TRANSCENDENTALS.items()
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_correctly_rounded_functions(dtype, target):
    x = sweep(dtype)
    functions = {
        "Ceil": np.ceil,
        "Floor": np.floor,
        "Reciprocal": np.reciprocal,
        "Round": np.rint,
        "Sqrt": np.sqrt,
    }
    cases = [node(op, [x], narrow(f(widen(x)), dtype), EXACT) for op, f in functions.items()]
    check(cases, target)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_formulas_are_rounded_once(dtype, target):
    """In float32, 1 + erf(x) and 1 + tanh(x) are off by about its epsilon, times x."""
    x = every_value(dtype)
    x = x[abs(widen(x)) <= 1000]
    w = widen(x)
    inner = math.sqrt(2 / math.pi) * (w + 0.044715 * w**3)
    tolerance = Tolerance(ulps=1, absolute=1e-6)
    gelu = 0.5 * w * np.vectorize(math.erfc)(-w / math.sqrt(2))
    cases = [
        node("Gelu", [x], narrow(gelu, dtype), tolerance),
        node(
            "Gelu", [x], narrow(w / (1 + np.exp(-2 * inner)), dtype), tolerance, approximate="tanh"
        ),
        node("Softsign", [x], narrow(w / (1 + abs(w)), dtype), Tolerance(ulps=1)),
        node("HardSwish", [x], narrow(w * np.clip(w / 6 + 0.5, 0, 1), dtype), tolerance),
    ]
    check(cases, target)
