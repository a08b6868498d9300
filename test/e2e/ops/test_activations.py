"""Activations with attributes, against their formulas in long double."""

import numpy as np
import pytest

from support import harness
from support.cases import check, join, node
from support.numerics import (
    FLOATS,
    HALVES,
    INTEGERS,
    Tolerance,
    allows,
    every_value,
    narrow,
    sample,
    specials,
    widen,
)

ALPHA, GAMMA = (float(np.float32(value)) for value in (1.7, 1.05))
FORMULAS = [
    ("Elu", {"alpha": ALPHA}, lambda x: np.where(x < 0, ALPHA * np.expm1(x), x)),
    (
        "Selu",
        {"alpha": ALPHA, "gamma": GAMMA},
        lambda x: GAMMA * np.where(x < 0, ALPHA * np.expm1(x), x),
    ),
    ("Celu", {"alpha": ALPHA}, lambda x: np.where(x < 0, ALPHA * np.expm1(x / ALPHA), x)),
    ("Celu", {"alpha": -2.0}, lambda x: np.where(x < 0, -2 * np.expm1(x / -2), x)),
    ("Mish", {}, lambda x: x * np.tanh(np.log1p(np.exp(x)))),
    ("Swish", {"alpha": 0.5}, lambda x: x / (1 + np.exp(-0.5 * x))),
    ("ThresholdedRelu", {"alpha": ALPHA}, lambda x: np.where(x > ALPHA, x, 0)),
    (
        "Shrink",
        {"lambd": ALPHA, "bias": GAMMA},
        lambda x: np.where(abs(x) > ALPHA, x - np.sign(x) * GAMMA, 0),
    ),
]


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_floats(dtype, back_end):
    ordinary = sample(dtype, 2000) * np.resize(np.array([1e-6, 1, 10], dtype), 2000)
    x = every_value(dtype) if dtype in HALVES else np.concatenate([specials(dtype), ordinary])
    exact = widen(x).astype(np.longdouble)
    # Where `exp` is subnormal in float32, its product with x has fewer digits.
    tiny = 0 if dtype == np.float64 else 1e-42
    tolerance = Tolerance(ulps=1 if dtype in HALVES else 8, absolute=tiny)
    cases = [
        node(op, [x], narrow(formula(exact), dtype), tolerance, **attributes)
        for op, attributes, formula in FORMULAS
        if allows(op, dtype)
    ]
    check(cases, back_end)


def test_shrink_of_integers_is_exact(back_end):
    cases = []
    for dtype in INTEGERS:
        x = specials(dtype)
        y = [value - 2 * np.sign(value).item() if abs(value) > 2.5 else 0 for value in x.tolist()]
        cases.append(node("Shrink", [x], np.array(y, dtype), lambd=2.5, bias=2.0))
    cases.append(node("Shrink", [np.int8([-4, 1, 4])], np.int8([-2, 0, 2]), lambd=1.5, bias=1.5))
    check(cases, back_end)


def test_gates_with_attributes(check_shapes):
    a, b = np.float32([[-4, -0.5, 0, 3]]), np.float32([[2, -1, 5, 0.25]])
    x = widen(a)
    gelu = x / 2 * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))
    near = Tolerance(ulps=5, absolute=1e-7)
    check_shapes(
        [
            node("GeGLU", [a, b], np.float32(gelu * b), near, approximate="tanh"),
            node("SwiGLU", [a, b], np.float32(x / (1 + np.exp(-x / 2)) * b), near, alpha=0.5),
        ]
    )


@pytest.mark.parametrize("op", ["GeGLU", "SwiGLU"])
def test_a_gate_does_not_broadcast(op):
    a = np.float32([1, 2])
    assert "'B' has another size" in harness.rejection(join([node(op, [a, a[:1]], a)]))
