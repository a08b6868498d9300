"""Functions of one element of each operand."""

from functools import partial

import numpy as np

from e2e.matrix import unary
from e2e.matrix.example import Example, const, positive, samples, summed
from support.numerics import (
    BOOL,
    EQUAL,
    EXACT,
    SUMMED,
    narrow,
    sample,
    special_pairs,
    specials,
    transcendental,
)
from support.tolerance import is_float, widen
from support.values import STRING

# 19 elements fill a vector of any width, and leave a rest.
SHAPE = (3, 19)
DOMAINS = {
    "Acos": np.tanh,
    "Acosh": np.cosh,
    "Asin": np.tanh,
    "Atanh": np.tanh,
    "Log": np.exp,
    "Log1p": np.expm1,
    "Sqrt": np.exp,
}


def function_of_one(op, t):
    x = sample(t, *SHAPE)
    if op in DOMAINS:
        x = narrow(DOMAINS[op](widen(x)), t)
    tolerance = EQUAL if op in unary.CHOICES or not is_float(t) else EXACT
    if op in unary.TRANSCENDENTALS | unary.FORMULAS:
        tolerance = transcendental(t) if op in unary.TRANSCENDENTALS else SUMMED
    # Correct rounding from long double would round a float64 twice.
    wide = widen(x) if op in unary.EXACT_FUNCTIONS else widen(x).astype(np.longdouble)
    return Example([x], unary.FUNCTIONS[op](wide), tolerance)


def classify(function, t1):
    return Example([specials(t1)], function(widen(specials(t1))))


def function_of_two(function, t, **attributes):
    """Integers meet in their extremes, which a detour through floats would not survive."""
    a, b = special_pairs(t) if t.kind in "iu" else samples(t, SHAPE, SHAPE[1:])
    return Example([a, b], function(widen(a), widen(b)), **attributes)


def divide(t):
    a, b = sample(t, *SHAPE), positive(t, 19)
    return Example([a, b], widen(a) / widen(b))


def modulo(t):
    a, b = sample(t, *SHAPE), positive(t, 19)
    return Example([a, b], np.mod(widen(a), widen(b)))


def power(t, t1):
    base, exponent = positive(t, *SHAPE), narrow(np.arange(19) % 4, t1)
    exact = widen(base).astype(np.longdouble) ** widen(exponent)
    return Example([base, exponent], exact, transcendental(t))


def shift(t):
    x, amounts = sample(t, *SHAPE), (np.arange(19) * 7 % (8 * t.itemsize)).astype(t)
    return Example([x, amounts], x << amounts, direction="LEFT")


def of_three(function, t, tolerance=EXACT):
    operands = samples(t, SHAPE, SHAPE[1:], (3, 1))
    return Example(operands, function(np.broadcast_arrays(*map(widen, operands)), 0), tolerance)


def prelu(t):
    x, slope = samples(t, SHAPE, SHAPE[1:])
    return Example([x, slope], np.where(x < 0, widen(x) * widen(slope), widen(x)))


def gated(activation, t):
    a, b = samples(t, SHAPE, SHAPE)
    return summed([a, b], unary.FUNCTIONS[activation](widen(a)) * widen(b))


def shrink(t):
    x = widen(sample(t, *SHAPE)).astype(np.float64)
    exact = np.select([x < -1, x > 1], [x + 1, x - 1])
    return Example([narrow(x, t)], exact, EQUAL, lambd=1.0, bias=1.0)


def optimizer(t1, t3, count, **attributes):
    x, gradient = samples(t3, SHAPE, SHAPE)
    states = [sample(t3, *SHAPE, seed=3), positive(t3, *SHAPE)][-count:]
    operands = [np.array(0.125, t1), np.int64(3), x, gradient, *states]
    return summed(operands, outputs=1 + count, norm_coefficient=0.25, **attributes)


BINARY = {
    "Add": np.add,
    "And": np.logical_and,
    "BitwiseAnd": np.bitwise_and,
    "BitwiseOr": np.bitwise_or,
    "BitwiseXor": np.bitwise_xor,
    "Equal": np.equal,
    "Greater": np.greater,
    "GreaterOrEqual": np.greater_equal,
    "Less": np.less,
    "LessOrEqual": np.less_equal,
    "Mul": np.multiply,
    "Or": np.logical_or,
    "StringConcat": np.add,
    "Sub": np.subtract,
    "Xor": np.logical_xor,
}
TRAINING = "ai.onnx.preview.training"

EXAMPLES = {
    **{op: partial(function_of_one, op) for op in unary.FUNCTIONS},
    **{op: partial(function_of_two, function) for op, function in BINARY.items()},
    "BitShift": shift,
    "BitwiseNot": lambda t: Example([specials(t)], ~specials(t)),
    "Clip": lambda t: Example([sample(t, *SHAPE), const(t, 1), const(t, 2)]),
    "Div": divide,
    "GeGLU": partial(gated, "Gelu"),
    "IsInf": partial(classify, np.isinf),
    "IsNaN": partial(classify, np.isnan),
    "Max": partial(of_three, np.max),
    "Mean": partial(of_three, np.mean, tolerance=SUMMED),
    "Min": partial(of_three, np.min),
    "Mod": modulo,
    "Not": lambda: Example([sample(BOOL, *SHAPE)]),
    "PRelu": prelu,
    "Pow": power,
    "Shrink": shrink,
    "StringNormalizer": lambda: Example(
        [np.array(["The", "Rough", "stone", "the"], STRING)],
        np.array(["ROUGH", "STONE"]),
        case_change_action="UPPER",
        stopwords=["the"],
    ),
    "RegexFullMatch": lambda: Example(
        [np.array(["ab", "abc", ""], STRING)], np.array([True, False, True]), pattern="(a.)*"
    ),
    "StringSplit": lambda: Example(
        [np.array(["a,b", "c", ",d,e"], STRING)],
        [np.array([["a", "b", ""], ["c", "", ""], ["", "d", "e"]]), np.array([2, 1, 3])],
        delimiter=",",
    ),
    "Sum": partial(of_three, np.sum, tolerance=SUMMED),
    "SwiGLU": partial(gated, "Swish"),
    f"{TRAINING}.Adagrad": partial(optimizer, count=1, decay_factor=0.5, epsilon=2**-10),
    f"{TRAINING}.Adam": partial(optimizer, count=2, alpha=0.5, beta=0.75, epsilon=2**-10),
    f"{TRAINING}.Momentum": partial(optimizer, count=1, alpha=0.5, beta=0.75, mode="nesterov"),
}
