"""MatMul, Gemm and GroupedMatMul."""

import numpy as np
import pytest

from support.cases import Const, Input, node
from support.numerics import DTYPES, FLOATS, SUMMED, allows, narrow, sample, widen

pytestmark = pytest.mark.products


def matmul(dtype, lhs, rhs, constant=False):
    a, b = sample(dtype, *lhs), sample(dtype, *rhs, seed=1)
    expected = narrow(widen(a) @ widen(b), dtype)
    return node("MatMul", [a, Const(b) if constant else b], expected, SUMMED)


def gemm(dtype, bias, alpha=1.0, beta=1.0, transposed=(0, 0), kind=Input):
    a, b = sample(dtype, 7, 21), sample(dtype, 21, 19)
    c = None if bias is None else sample(dtype, *bias, seed=1)
    y = alpha * (widen(a) @ widen(b)) + (0 if c is None else beta * widen(c))
    operands = [a.T if transposed[0] else a, kind(b.T if transposed[1] else b)]
    operands.append(None if c is None else kind(c))
    attributes = {"alpha": alpha, "beta": beta, "transA": transposed[0], "transB": transposed[1]}
    return node("Gemm", operands, narrow(y, dtype), SUMMED, **attributes)


@pytest.mark.parametrize("dtype", [dtype for dtype in DTYPES if allows("MatMul", dtype)], ids=str)
def test_each_type(dtype, check_levels):
    check_levels(
        [
            matmul(dtype, (7, 21), (21, 19)),
            matmul(dtype, (2, 7, 21), (21, 35), constant=True),
            gemm(dtype, (19,), alpha=2.0, beta=3.0, transposed=(0, 1), kind=Const),
        ]
    )


@pytest.mark.parametrize("constant", [False, True], ids=["inputs", "weights"])
def test_sizes_around_the_tiles(constant, check_everywhere):
    sizes = [(1, 1, 1), (1, 300, 70), (5, 3, 15), (6, 16, 16), (13, 257, 33), (29, 64, 1)]
    sizes += [(50, 530, 97), (0, 4, 5), (3, 0, 5), (3, 4, 0)]
    check_everywhere(matmul(np.float32, (m, k), (k, n), constant) for m, k, n in sizes)


@pytest.mark.parametrize("constant", [False, True], ids=["inputs", "weights"])
def test_vectors_and_batches(constant, check_shapes):
    shapes = [
        ((9,), (9,)),
        ((9,), (9, 5)),
        ((4, 9), (9,)),
        ((9,), (2, 3, 9, 5)),
        ((2, 3, 4, 9), (9,)),
        ((2, 4, 9), (2, 9, 5)),
        ((4, 9), (2, 9, 5)),
        ((2, 1, 4, 9), (3, 9, 5)),
        ((1, 3, 4, 9), (2, 1, 9, 17)),
        ((0, 4, 9), (9, 5)),
    ]
    check_shapes(matmul(np.float32, lhs, rhs, constant) for lhs, rhs in shapes)


@pytest.mark.parametrize("kind", [Input, Const], ids=["inputs", "weights"])
def test_gemm(kind, check_shapes):
    biases = [None, (), (1,), (19,), (1, 19), (7, 1), (7, 19)]
    cases = [gemm(np.float32, bias, kind=kind) for bias in biases]
    for transposed in [(0, 0), (0, 1), (1, 0), (1, 1)]:
        cases.append(gemm(np.float32, (19,), 0.25, -1.5, transposed, kind))
    check_shapes(cases)


def test_sums_are_wide_enough(check_everywhere):
    cases = []
    for dtype in FLOATS[:2]:
        a, b = np.ones((2, 4096), dtype), np.ones((4096, 3), dtype)
        cases.append(node("MatMul", [a, Const(b)], np.full((2, 3), 4096, dtype)))
    a, b = np.array([[2**31 + 1, 3]]), np.array([[2**30 + 1], [-5]])
    cases.append(node("MatMul", [a, b], a @ b))
    cases.append(node("Gemm", [a, b, np.array([2**60 + 1])], a @ b + 2**60 + 1))
    check_everywhere(cases)


def test_a_non_finite_value_reaches_only_its_row_and_column(check_everywhere):
    a, b = sample(np.float32, 7, 21), sample(np.float32, 21, 19)
    a[2, 20], b[3, 18] = np.inf, np.nan
    expected = (widen(a)[:, :, None] * widen(b)).sum(1).astype(np.float32)
    check_everywhere(node("MatMul", [a, rhs], expected, SUMMED) for rhs in (b, Const(b)))


def test_gemm_of_any_rank(check_shapes):
    b, c, cases = sample(np.float32, 21, 19), sample(np.float32, 19), []
    for shape in (21,), (2, 7, 21), (2, 0, 3, 21):
        a = sample(np.float32, *shape)
        y = np.float32(widen(a) @ widen(b) + c)
        cases.append(node("Gemm", [a, Const(b), c], y, SUMMED))
        swapped = a.swapaxes(-1, -2) if a.ndim > 1 else a
        cases.append(node("Gemm", [swapped, b.T, c], y, SUMMED, transA=1, transB=1))
    check_shapes(cases)


def test_gemm_truncates_integers_once(check_shapes):
    a, b, c = np.int32([[3], [-3]]), np.int32([[1, 2]]), np.int32([1, -1])
    check_shapes([node("Gemm", [a, b, c], np.int32([[2, 2], [-1, -3]]), alpha=0.5, beta=0.5)])


def grouped_matmul(dtype, rows, picks, transposed=0, kind=Const):
    x, w = sample(dtype, rows, 70), sample(dtype, 5, 70, 67)
    chosen = np.random.default_rng(0).integers(5, size=(rows, picks))
    y = narrow(np.einsum("mk,mskn->msn", widen(x), widen(w)[chosen]), dtype)
    operands = [x, kind(w.swapaxes(1, 2) if transposed else w), chosen]
    return node("GroupedMatMul", operands, y, SUMMED, transB=transposed)


def test_grouped_matmul(check_shapes):
    check_shapes(
        [
            grouped_matmul(np.float32, 13, 2),
            grouped_matmul(np.float32, 1, 3, transposed=1, kind=Input),
            grouped_matmul(np.float16, 9, 1, transposed=1),
            grouped_matmul(np.float32, 4, 0),
        ]
    )
