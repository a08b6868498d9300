"""Where results are rounded: after each op when strict, and at the graph's edges when wide."""

import numpy as np
import pytest

from support.cases import Const, check, graph, join, node
from support.harness import LEVELS, Library, type_code
from support.numerics import FLOATS, HALVES, Tolerance, assert_close, narrow, sample, widen

CHAIN = """
    product = Mul (x0, x1)
    sum = Add (product, x2)
    quotient = Div (sum, x1)
    difference = Sub (quotient, x0)
    size = Abs (difference)
    y0 = Sqrt (size)
    y1 = Less (difference, x2)
"""


def chain_case(dtype, compute):
    """The chain cancels, so any rounding that is skipped, as by an FMA, changes most results."""
    inputs = [sample(dtype, 1003, seed=seed) for seed in range(3)]
    a, b, c = map(widen, inputs)

    def rounded(values):
        return widen(narrow(values, compute))

    difference = rounded(rounded(rounded(rounded(a * b) + c) / b) - a)
    return graph(CHAIN, inputs, [narrow(rounded(np.sqrt(abs(difference))), dtype), difference < c])


def test_strict_rounds_each_op(check_everywhere):
    check_everywhere(chain_case(dtype, dtype) for dtype in FLOATS)


def test_wide_keeps_16_bit_intermediates_in_float32(target):
    cases = [chain_case(dtype, np.float32 if dtype in HALVES else dtype) for dtype in FLOATS]
    check(cases, target, ["--rounding", "wide"])


def test_one_portable_library_gives_the_same_bits_at_every_level():
    cases = [chain_case(dtype, dtype) for dtype in FLOATS]
    library = Library(join(cases, dynamic=True))
    inputs = [item.array for case in cases for item in case.inputs]
    expected = [array for case in cases for array in case.expected]
    for level in LEVELS:
        for actual, wanted in zip(library.run(inputs, cpu=level.name), expected, strict=True):
            assert_close(actual, wanted)


@pytest.mark.parametrize(("rounding", "quotient"), [("strict", 49), ("wide", 48)])
@pytest.mark.parametrize("optimize", [[], ["--no-optimize"]], ids=["optimized", "plain"])
def test_floor_divide(rounding, quotient, optimize, back_end):
    """7.75 / 0.1582 is 48.988, and the nearest float16 is 49."""
    a, b = np.full(5, 7.75, np.float16), np.full(5, 0.1582, np.float16)
    expected = np.full(5, quotient, np.float16)
    moved = "q = Div (x0, x1)  t = Transpose (q)  c = Concat <axis = 0> (t)  y0 = Floor (c)"
    folded = """
        a = Constant <value = float16[1] {18368}> ()
        b = Constant <value = float16[1] {12560}> ()
        q = Div (a, b)  f = Floor (q)  y0 = Max (x0, f)
    """
    assert (a[0].view(np.uint16), b[0].view(np.uint16)) == (18368, 12560)
    cases = [
        graph("q = Div (x0, x1)  y0 = Floor (q)", [a, b], expected),
        graph(moved, [a, b], expected),
        graph(folded, [a], expected),
        # A Cast rounds in both modes, even to the type that its input has already.
        graph(
            "q = Div (x0, x1)  c = Cast <to = 10> (q)  y0 = Floor (c)",
            [a, b],
            np.full(5, 49, np.float16),
        ),
    ]
    check(cases, back_end, ["--rounding", rounding, *optimize])


def test_an_intermediate_overflows_only_when_strict(back_end):
    x = np.full(3, 300, np.float16)
    body = "square = Mul (x0, x0)  y0 = Div (square, x0)"
    check([graph(body, [x], np.full(3, np.inf, np.float16))], back_end)
    check([graph(body, [x], x)], back_end, ["--rounding", "wide"])


@pytest.mark.parametrize("dtype", HALVES, ids=str)
@pytest.mark.products
def test_a_fused_epilogue_sees_the_rounded_product(dtype, target):
    """The products are small integers, so their sum is exact in float32 in any order."""
    a, b = (narrow(sample(np.int32, *shape) * 7, dtype) for shape in [(5, 24), (24, 18)])
    product = widen(a) @ widen(b)
    body = f"p = MatMul (x0, x1)  c = Cast <to = {type_code(np.float32)}> (p)  y0 = Sub (c, x2)"
    error = (widen(narrow(product, dtype)) - product).astype(np.float32)
    assert error.any()
    check([graph(body, [a, b, product.astype(np.float32)], error)], target)


@pytest.mark.parametrize("dtype", HALVES, ids=str)
def test_an_expanded_body_is_rounded_once(dtype, back_end):
    """Step by step, exp(x) - 1 would lose all its digits near 0, and the squares would overflow."""
    x = narrow(-np.geomspace(1e-3, 4, 50), dtype)
    large = narrow(np.full((2, 4), 400), dtype)
    once = Tolerance(ulps=1)
    check(
        [
            node("Elu", [x], narrow(np.expm1(widen(x)), dtype), once),
            node("ReduceL2", [large, [1]], narrow(np.full((2, 1), 800), dtype), once),
        ],
        back_end,
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_constants_invite_no_inexact_rewrite(dtype, back_end):
    x = np.concatenate([sample(dtype, 200), narrow([0.0, -0.0, np.inf, np.nan], dtype)])
    w = widen(x)
    rewrites = [("Div", 3, w / 3), ("Add", 0, w + 0), ("Mul", 0, w * 0), ("Sub", 0, w - 0)]
    cases = [node(op, [x, Const(np.array(c, dtype))], narrow(y, dtype)) for op, c, y in rewrites]
    cases.append(graph("y0 = Sub (x0, x0)", [x], narrow(w - w, dtype)))
    cases.append(graph("y0 = Equal (x0, x0)", [x], ~np.isnan(w)))
    cases.append(graph("n = Neg (x0)  l = Less (x0, n)  y0 = Not (l)", [x], ~(w < -w)))
    check(cases, back_end)
