"""Ops that work element by element, in each type that they allow, on its special values."""

import math
from functools import reduce

import numpy as np
import pytest

from support.cases import Const, check, node
from support.numerics import (
    BOOL,
    DTYPES,
    EQUAL,
    EXACT,
    FLOATS,
    INTEGERS,
    SUMMED,
    Tolerance,
    allows,
    narrow,
    sample,
    special_pairs,
    specials,
    transcendental,
    widen,
)

erf = np.vectorize(math.erf, otypes=[np.float64])
each_dtype = pytest.mark.parametrize("dtype", DTYPES, ids=str)


def on_integers(function):
    """Applies `function` to Python's integers, and wraps the result into the first type."""

    def apply(lhs, rhs):
        results = np.frompyfunc(lambda a, b: function(int(a), int(b)) % 2**64, 2, 1)(lhs, rhs)
        return np.asarray(results).astype(np.uint64).astype(lhs.dtype)

    return apply


def truncated_quotient(a, b):
    return 0 if b == 0 else abs(a) // abs(b) * (1 if (a < 0) == (b < 0) else -1)


def divide(a, b):
    return on_integers(truncated_quotient)(a, b) if a.dtype in INTEGERS else a / b


UNARY = {
    "Abs": (np.abs, EXACT),
    "Ceil": (np.ceil, EXACT),
    "Floor": (np.floor, EXACT),
    "Identity": (np.copy, EXACT),
    "Neg": (np.negative, EXACT),
    "Not": (np.logical_not, EXACT),
    "Reciprocal": (np.reciprocal, EXACT),
    "Relu": (lambda x: np.maximum(x, 0), EQUAL),
    "Round": (np.rint, EXACT),
    "Sign": (np.sign, EQUAL),
    "Sqrt": (np.sqrt, EXACT),
}

# Doubles hold more than twice the digits of the narrower types, so computing in them and then
# narrowing gives the correctly rounded result.
BINARY = {
    "Add": (np.add, EXACT),
    "Sub": (np.subtract, EXACT),
    "Mul": (np.multiply, EXACT),
    "Div": (divide, EXACT),
    "Max": (np.maximum, EQUAL),
    "Min": (np.minimum, EQUAL),
    "PRelu": (lambda x, slope: np.where(x < 0, x * slope, x), EQUAL),
}

PREDICATES = {
    "And": np.logical_and,
    "Or": np.logical_or,
    "Xor": np.logical_xor,
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
}


def unary_cases(dtype):
    x = np.concatenate([specials(dtype), sample(dtype, 42)])
    for op, (function, tolerance) in UNARY.items():
        if allows(op, dtype):
            yield node(op, [x], narrow(function(widen(x)), dtype), tolerance)
    if dtype in FLOATS:
        wide = widen(x)
        yield node("IsNaN", [x], np.isnan(wide))
        yield node("IsInf", [x], np.isinf(wide))
        yield node("IsInf", [x], wide == np.inf, detect_negative=0)
        yield node("IsInf", [x], wide == -np.inf, detect_positive=0)
        yield node("IsInf", [x], np.zeros(x.shape, bool), detect_positive=0, detect_negative=0)


def binary_cases(dtype):
    a, b = special_pairs(dtype)
    for op, (function, tolerance) in BINARY.items():
        if allows(op, dtype):
            yield node(op, [a, b], narrow(function(widen(a), widen(b)), dtype), tolerance)
    for op, function in PREDICATES.items():
        if allows(op, dtype):
            yield node(op, [a, b], function(widen(a), widen(b)))
    condition = sample(BOOL, *a.shape)
    yield node("Where", [condition, a, b], np.where(condition, a, b))

    if dtype in FLOATS:
        yield node("Mod", [a, b], narrow(np.fmod(widen(a), widen(b)), dtype), fmod=1)
        yield node("Mod", [a, b], narrow(np.mod(widen(a), widen(b)), dtype))
    elif dtype in INTEGERS:
        floored = on_integers(lambda a, b: b and a % b)
        truncated = on_integers(lambda a, b: b and a - b * truncated_quotient(a, b))
        yield node("Mod", [a, b], floored(a, b))
        yield node("Mod", [a, b], truncated(a, b), fmod=1)


def variadic_cases(dtype):
    operands = [sample(dtype, 2, 3, 19), sample(dtype, 3, 1), sample(dtype, 19)]
    wide = list(map(widen, operands))
    for op, function in [("Max", np.maximum), ("Min", np.minimum)]:
        if allows(op, dtype):
            yield node(op, operands, narrow(reduce(function, wide), dtype), EQUAL)
    if allows("Sum", dtype):
        yield node("Sum", operands, narrow(sum(wide), dtype), SUMMED)
        yield node("Mean", operands, narrow(sum(wide) / 3, dtype), SUMMED)


def clip_cases(dtype):
    if not allows("Clip", dtype):
        return
    x = specials(dtype)
    low, high = np.array(1, dtype), np.array(7, dtype)
    yield node("Clip", [x, low, high], narrow(np.clip(widen(x), 1, 7), dtype))
    yield node("Clip", [x, Const(low)], narrow(np.maximum(widen(x), 1), dtype))
    yield node("Clip", [x, None, Const(high)], narrow(np.minimum(widen(x), 7), dtype))
    # Where the bounds cross, the upper one wins.
    crossed = np.minimum(np.maximum(widen(x), 7), 1)
    yield node("Clip", [x, Const(high), Const(low)], narrow(crossed, dtype))


@each_dtype
def test_exact_ops(dtype, check_everywhere):
    families = unary_cases, binary_cases, variadic_cases, clip_cases
    check_everywhere([case for family in families for case in family(dtype)])


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_activations(dtype, check_everywhere):
    x = narrow(np.append(np.linspace(-8, 8, 66), np.nan), dtype)
    w = widen(x)
    # Attributes are float32, also in a model of doubles.
    fifth, hundredth = float(np.float32(0.2)), float(np.float32(0.01))
    inner = math.sqrt(2 / math.pi) * (w + 0.044715 * w**3)
    formula = Tolerance(ulps=1, noise=2)

    def case(op, expected, tolerance=formula, **attributes):
        return node(op, [x], narrow(expected, dtype), tolerance, **attributes)

    check_everywhere(
        [
            case("LeakyRelu", np.where(w < 0, hundredth * w, w)),
            case("LeakyRelu", np.where(w < 0, -2.5 * w, w), alpha=-2.5),
            case("HardSigmoid", np.clip(fifth * w + 0.5, 0, 1)),
            case("HardSigmoid", np.clip(0.5 * w + 0.25, 0, 1), alpha=0.5, beta=0.25),
            case("HardSwish", w * np.clip(w / 6 + 0.5, 0, 1)),
            case("Softsign", w / (1 + abs(w))),
            case("Gelu", 0.5 * w * (1 + erf(w / math.sqrt(2)))),
            case("Gelu", 0.5 * w * (1 + np.tanh(inner)), approximate="tanh"),
        ]
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_pow_of_floats(dtype, check_everywhere):
    def case(base, exponent):
        power = np.power(*(widen(item).astype(np.longdouble) for item in (base, exponent)))
        operands = [base, Const(exponent) if exponent.ndim == 0 else exponent]
        return node("Pow", operands, narrow(power, dtype), transcendental(dtype))

    base = narrow(widen(sample(dtype, 67)) * 3, dtype)
    check_everywhere(
        [
            case(*special_pairs(dtype)),
            case(abs(base), narrow(widen(sample(dtype, 67, seed=1)) * 8, dtype)),
            # These invite a rewrite, which has to hold for -0 and -inf too.
            *(case(specials(dtype), np.array(e, dtype)) for e in (0, 0.5, 1, 2, 3, -1, -0.5)),
        ]
    )


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if allows("Pow", dtype)], ids=str)
def test_pow_with_each_exponent_type(dtype, check_shapes):
    base = sample(dtype, 19)
    cases = []
    for other in FLOATS + INTEGERS:
        exponent = (np.arange(19) % 4).astype(other)
        expected = narrow(np.power(widen(base).astype(float), np.arange(19) % 4), dtype)
        cases.append(node("Pow", [base, exponent], expected, transcendental(dtype)))
    check_shapes(cases)


def test_whole_powers_of_integers_are_not_truncated(back_end):
    base = np.arange(1, 40, dtype=np.int32)
    operands = [base, np.float32(1)], [base, np.float32(5)], [base**2, np.float32(0.5)]
    check(map(node, ["Pow"] * 3, operands, [base, base**5, base]), back_end)


def test_pow_of_integers_never_passes_through_floats(check_everywhere):
    base, exponent = np.array([3, -3, 7, 2, 0, -1, 2**31 + 1]), np.array([39, 39, 22, 62, 0, 63, 2])
    check_everywhere([node("Pow", [base, exponent], base**exponent)])


BROADCASTS = [
    ((), ()),
    ((), (5,)),
    ((2, 3, 17), ()),
    ((2, 3, 17), (17,)),
    ((2, 3, 17), (3, 1)),
    ((4, 1), (1, 33)),
    ((2, 1, 3, 1, 5), (4, 1, 6, 1)),
    ((1, 1), (1,)),
    ((0,), (0,)),
    ((0, 3), (1, 3)),
    ((2, 1), (0,)),
    ((3, 0, 2), ()),
]


def test_broadcasting(check_everywhere):
    cases = []
    for lhs, rhs in BROADCASTS:
        a, b = sample(np.float32, *lhs), sample(np.float32, *rhs, seed=1)
        cases.append(node("Sub", [a, b], a - b))
        cases.append(node("Where", [a > 0, b, Const(np.float32(2))], np.where(a > 0, b, 2)))
    check_everywhere(cases)


@each_dtype
def test_scalars_and_empty_tensors(dtype, check_shapes):
    cases = []
    for shape in [(), (2, 0)]:
        a, b = sample(dtype, *shape), sample(dtype, *shape, seed=1)
        cases.append(node("Equal", [a, b], widen(a) == widen(b)))
        if dtype != BOOL:
            cases.append(node("Add", [a, b], narrow(widen(a) + widen(b), dtype)))
            cases.append(node("Abs", [a], narrow(abs(widen(a)), dtype)))
    check_shapes(cases)


def test_ops_that_pass_their_input_on(check_shapes):
    x = sample(np.float32, 3, 5)
    cases = [node(op, [x], x) for op in ("Sum", "Mean", "Max", "Min", "Clip")]
    for dtype in FLOATS:
        x = sample(dtype, 3, 5)
        cases.append(node("Dropout", [x], [x, np.ones(x.shape, bool)]))
        cases.append(node("Dropout", [x, np.array(0.25, dtype), Const(np.array(False))], x))
    check_shapes(cases)
