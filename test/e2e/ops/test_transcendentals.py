"""The accuracy of the functions that are approximated: 5 ULP, and 1 ULP in 16 bits."""

import math

import ml_dtypes
import numpy as np
import pytest

from e2e.matrix.unary import TRANSCENDENTALS
from support.cases import Const, check, node, run
from support.numerics import (
    EXACT,
    FLOATS,
    HALVES,
    Tolerance,
    assert_close,
    every_value,
    narrow,
    specials,
    transcendental,
    widen,
)
from support.targets import Arm, Cpu, Gpu

Target = Cpu | Arm | Gpu
WIDE = [dtype for dtype in FLOATS if dtype not in HALVES]
# The float32 and the float64 that are nearest to a multiple of pi/2, and the nearest small one.
NEAR_ZEROS = [16367173 * 2.0**72, 6381956970095103 * 2.0**797, 29 * np.pi / 2]


def any_bits(random: np.random.Generator, dtype: np.dtype, count: int) -> np.ndarray:
    return np.frombuffer(random.bytes(count * dtype.itemsize), dtype)


def sweep(dtype):
    """Returns all values of a 16-bit type. Of the others, a sample of every magnitude."""
    if dtype in HALVES:
        return every_value(dtype)
    random = np.random.default_rng(0)
    info = ml_dtypes.finfo(dtype)
    # Exp overflows and turns subnormal at these, and Sin and Cos cancel at multiples of pi/2.
    edges = np.log([float(info.max), float(info.smallest_normal), float(info.smallest_subnormal)])
    parts = [
        any_bits(random, dtype, 20_000),
        random.uniform(-10, 10, 20_000),
        random.uniform(-1.1, 1.1, 10_000) * edges[0],
        1 + random.standard_normal(2_000) * 10 ** random.uniform(-16, -1, 2_000),
        np.arange(-2_000, 2_000) * (np.pi / 2),
        np.rint(2 ** random.uniform(10, 30, 2_000)) * (np.pi / 2),
        np.array(NEAR_ZEROS),
        random.uniform(-1, 1, 4_000),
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


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_pow_and_mod(dtype: np.dtype, target: Target) -> None:
    random, count = np.random.default_rng(0), 3_000
    info = np.finfo(dtype)
    near_one = 1 + random.standard_normal(count) * 10 ** random.uniform(-16, -1, count)
    parts = abs(any_bits(random, dtype, count)), random.uniform(0.5, 2, count), near_one
    x = np.concatenate(parts, dtype=dtype)
    # The results span the type's range, at whose ends the logarithm's error counts most.
    y = narrow(random.uniform(-1.2, 1.1, len(x)) * np.log(info.max) / np.log(x), dtype)
    powers = narrow(np.power(x.astype(np.longdouble), y), dtype)

    whole = [(a, b) for a in range(-40, 41) for b in range(54) if abs(a**b) < 2 / info.eps]
    bases, exponents = np.array(whole, dtype).T

    divisors = np.tile(any_bits(random, dtype, count), 3)
    # Just short of a multiple, the rounded quotient is too large.
    multiples = narrow(divisors[:count] * np.rint(2 ** random.uniform(0, 30, count)), dtype)
    parts = np.nextafter(multiples, 0), any_bits(random, dtype, count), np.full(count, info.max)
    dividends = np.concatenate(parts)
    cases = [
        node("Pow", [x, y], powers, transcendental(dtype)),
        node("Pow", [bases, exponents], np.array([a**b for a, b in whole], dtype)),
        node("Mod", [dividends, divisors], np.fmod(dividends, divisors), fmod=1),
    ]
    check(cases, target)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_neighbours_change_no_result(dtype: np.dtype, back_end: Target) -> None:
    """A huge angle sends its whole vector down another path."""
    x = np.random.default_rng(0).uniform(-100, 100, 203).astype(dtype)
    mixed = np.stack([x, np.full_like(x, 1e30), x], axis=1).ravel()
    cases = [node(op, [row], row) for op in ("Sin", "Cos", "Tan") for row in (x, mixed)]
    results = run(cases, back_end)
    for alone, among in zip(results[::2], results[1::2], strict=True):
        assert_close(among[::3], alone)
        assert_close(among[2::3], alone)


@pytest.mark.parametrize("dtype", WIDE, ids=str)
def test_a_constant_operand_of_pow_changes_no_result(dtype: np.dtype, back_end: Target) -> None:
    x = np.concatenate([specials(dtype), np.random.default_rng(0).uniform(0, 40, 999)], dtype=dtype)
    pairs = [([x, np.full_like(x, y)], [x, Const(np.array(y, dtype))]) for y in (0.5, 2, 3, 2.4)]
    pairs.append(([np.full_like(x, 1.4), x], [Const(np.array(1.4, dtype)), x]))
    results = run([node("Pow", operands, x) for pair in pairs for operands in pair], back_end)
    for variable, constant in zip(results[::2], results[1::2], strict=True):
        assert_close(constant, variable)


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
