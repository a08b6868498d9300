"""Products of bytes in quads, which must be exact with and without VNNI."""

import numpy as np
import pytest

from support import harness, variants
from support.cases import Const, Input, check, graph, node
from support.convolution import convolve
from support.numerics import Tolerance
from support.targets import Cpu

I8, U8 = np.int8, np.uint8
WITHOUT_VNNI = [
    Cpu(name, ("--cpu", name))
    for name, level in zip(("haswell", "skylake-avx512"), harness.LEVELS[1:], strict=True)
    if not level.emulated
]


def codes(dtype, *shape):
    """Half of them are the two extremes, whose pairs would saturate 16 bits."""
    info, random = np.iinfo(dtype), np.random.default_rng(shape)
    return (
        random.integers(info.min - 128, info.max + 128, shape)
        .clip(info.min, info.max)
        .astype(dtype)
    )


def centred(x, zero_point):
    return x.astype(np.int32) - zero_point


def products():
    for left, right, (rows, depth, columns) in [
        (U8, I8, (13, 64, 83)),
        (I8, U8, (7, 37, 17)),
        (U8, U8, (1, 130, 200)),
    ]:
        a, b = codes(left, 2, rows, depth), codes(right, depth, columns)
        zeros = left(3), codes(right, columns)
        expected = centred(a, zeros[0]) @ centred(b, zeros[1])
        yield node(
            "MatMulInteger", [Input(a, (0, 1)), Const(b), zeros[0], Const(zeros[1])], expected
        )

    for dtype, zero, shape, stride, pad, groups in [
        (U8, 0, (35, 20, 3, 3), 1, 1, 1),
        (I8, -7, (18, 3, 5, 5), 2, 2, 1),
        (U8, 200, (38, 16, 3, 3), 1, 1, 2),
        (I8, -128, (19, 1, 3, 3), 1, 1, 19),
        (U8, 0, (32, 1, 3, 3), 2, 1, 32),
        (U8, 77, (40, 1, 5, 5), 1, 2, 40),
    ]:
        x, w = codes(dtype, 2, shape[1] * groups, 7, 9), codes(I8, *shape)
        window = {"strides": [stride] * 2, "pads": [pad] * 4, "group": groups}
        expected = convolve(centred(x, zero), centred(w, 0), **window)
        operands = [
            Input(x, (0, 2, 3)),
            Const(w),
            Const(dtype(zero)) if groups == 1 else dtype(zero),
        ]
        yield node("ConvInteger", operands, expected, **window)


def test_each_level(check_everywhere):
    check_everywhere(products())


@pytest.mark.parametrize("cpu", WITHOUT_VNNI, ids=str)
def test_without_vnni(cpu):
    check(products(), cpu)


def large_pairs(rows):
    """Pairs of weights up to the largest that cannot saturate; a few beyond; and most beyond."""
    a, small = codes(U8, rows, 840), codes(I8, 840, 21) // 2
    small[:4] = np.array([127, 1, -128, 0], I8)[:, None]
    one, few = small.copy(), small.copy()
    one[-2:, -1] = 127, 2
    few[::97, ::5], few[1::97, ::5] = -128, -1
    a[:, -2:] = a[:, ::97] = a[:, 1::97] = 255
    for b in small, one, few:
        # A kernel that two products share would rely on neither's weights.
        b = b[:, 1:] if b is small else b
        yield node("MatMulInteger", [Input(a, (0,)), Const(b)], centred(a, 0) @ centred(b, 0))
    x, w = codes(U8, 1, 180, rows, 3), codes(I8, 19, 180, 3, 3)
    expected = convolve(centred(x, 0), centred(w, 0), pads=1)
    yield node("ConvInteger", [Input(x, (2,)), Const(w)], expected, pads=[1] * 4)


def test_no_pair_saturates(guard):
    variants.check([list(large_pairs(rows)) for rows in (31, 1, 4)], guard)


def test_dequantized_operands_are_summed_exactly(back_end):
    """The terms cancel, so sums of floats would be off by far more than a rounding."""
    a, b = codes(U8, 5, 300), codes(I8, 300, 21) // 2
    a, b = np.hstack([a, a, a[:, :1]]), np.vstack([b, -b, np.ones_like(b[:1])])
    of_a, of_b = np.float32(0.1), np.linspace(0.3, 0.7, 21, dtype=np.float32)
    expected = np.float32(centred(a, 9) @ centred(b, 0)) * (of_a * of_b)

    def case(op, x, w, axis, y):
        text = f"""a = DequantizeLinear (x0, x1, x2)  b = DequantizeLinear <axis = {axis}> (x3, x4)
                   y0 = {op} (a, b)"""
        return graph(text, [x, Const(of_a), Const(U8(9)), Const(w), Const(of_b)], y, Tolerance(1))

    cases = [
        case("MatMul", a, b, 1, expected),
        case("Gemm <transB = 1>", a, b.T, 0, expected),
        case("Conv", a.T[None], b.T[..., None], 0, expected.T[None]),
    ]
    check(cases, back_end)
