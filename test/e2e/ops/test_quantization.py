"""The standard quantized operators, against the spec's formulas in numpy."""

import numpy as np
from onnx.reference import ReferenceEvaluator

from e2e.ops.quantized import BF16, F16, F32, F64, I8, I16, I32, U8, U16, codes, scales
from support import harness
from support.cases import Const, check, graph, join, node
from support.numerics import (
    E8M0,
    FLOAT4,
    FLOAT6S,
    FLOAT8S,
    NARROW_INTEGERS,
    info_of,
    narrow,
    sample,
    widen,
)
from support.tolerance import is_float
from support.values import type_code

STORED = [I8, U8, I16, U16, *NARROW_INTEGERS, *FLOAT8S, FLOAT4, *FLOAT6S]


def store(steps, zero_point):
    dtype = zero_point.dtype
    info = info_of(dtype)
    shifted = (steps if is_float(dtype) else np.rint(steps)) + zero_point.astype(steps.dtype)
    return np.clip(shifted, float(info.min), float(info.max)).astype(dtype)


def quantize(x, scale, zero_point, precision=F32):
    quotient = widen(narrow(x, precision)) / widen(narrow(scale, precision))
    return store(widen(narrow(quotient, precision)).astype(F32), zero_point)


def centre(x, zero_point):
    return x.astype(F64) - zero_point.astype(F64)


def both_ways(x, scale, zero_point, spread, **attributes):
    """Returns the cases of QuantizeLinear and back. `spread` broadcasts a parameter to `x`."""
    q = quantize(x, spread(scale), spread(zero_point), scale.dtype)
    y = centre(q, spread(zero_point)).astype(F32) * spread(scale).astype(F32)
    return [
        node("QuantizeLinear", [x, scale, zero_point], q, **attributes),
        node("DequantizeLinear", [q, scale, zero_point], y.astype(scale.dtype), **attributes),
    ]


def test_every_stored_type(back_end):
    x = np.float32([*np.arange(-6, 6, 0.125), 100, -100, 1e5, -1e5, 1e30, np.inf, -np.inf])
    cases = []
    for dtype in STORED:
        cases += both_ways(x, np.float32(0.25), np.ones((), dtype), np.asarray)
    check(cases, back_end)


def test_codes_that_are_dequantized_at_once(back_end):
    """The two are fused, and the codes still saturate."""
    x = np.float32([*np.arange(-70, 70, 0.375), 1e9, -1e9, np.inf, -np.inf])
    text = "q = QuantizeLinear (x0, x1, x2)  y0 = DequantizeLinear (q, x1, x2)"
    scale, cases = np.float32(0.25), []
    for zero_point in *np.uint8([0, 142, 255]), *np.int8([-128, 5, 127]):
        y = centre(quantize(x, scale, zero_point), zero_point).astype(F32) * scale
        cases.append(graph(text, [x, Const(scale), Const(zero_point)], y))
    check(cases, back_end)


def test_granularities(check_shapes):
    def blocks(axis):
        return lambda parameter: parameter.repeat(4, axis)[:6, :11]

    x, int4 = 4 * sample(F32, 6, 11), NARROW_INTEGERS[0]
    check_shapes(
        [
            *both_ways(x, scales(11), codes(U8, 11), np.asarray),
            *both_ways(x.astype(F16), scales(6, dtype=F16), codes(I8, 6), np.vstack, axis=-2),
            *both_ways(x, scales(6, 3, size=1), codes(int4, 6, 3), blocks(1), block_size=4),
            *both_ways(x, scales(2, 11), codes(I8, 2, 11), blocks(0), block_size=4, axis=0),
            *both_ways(x[0], scales(1), codes(I8, 1), np.asarray),
            *both_ways(x[0, 0], scales(), codes(I8), np.asarray),
            *both_ways(x[:0], scales(11), codes(U8, 11), np.asarray),
        ]
    )


def test_attributes(back_end):
    x, zero = 300 * sample(F32, 200), np.int16(0)
    scale, half, power = scales(), scales(dtype=F16), np.array(0.125, E8M0)
    sums, to_int16 = np.int32([2**24 + 1, -7, 15, 25]), {"output_dtype": type_code(I16)}
    unsaturated = {"output_dtype": type_code(FLOAT8S[2]), "saturate": 0}
    q = codes(I8, 9)
    check(
        [
            node("QuantizeLinear", [x, scale], quantize(x, scale, np.uint8(0))),
            node("QuantizeLinear", [x, half], quantize(x, half, zero, F16), **to_int16),
            node("QuantizeLinear", [x, half, zero], quantize(x, half, zero), precision=1),
            node("QuantizeLinear", [x, scale, zero], quantize(x, scale, zero, BF16), precision=16),
            node("QuantizeLinear", [x, power, zero], store(8 * x, zero)),
            node("QuantizeLinear", [sums, np.int32(10), zero], np.int16([32767, -1, 2, 2])),
            node(
                "QuantizeLinear", [x, scale / 9], narrow(x / (scale / 9), FLOAT8S[2]), **unsaturated
            ),
            node("DequantizeLinear", [sums, scale], sums.astype(F32) * scale),
            node("DequantizeLinear", [q, power], narrow(q / 8, BF16), output_dtype=16),
        ],
        back_end,
    )


def test_dynamic_quantization(check_shapes):
    def case(x):
        low, high = x.min(initial=0), x.max(initial=0)
        scale = (high - low) / np.float32(255) or np.float32(1)
        zero_point = store(-low / scale, np.uint8(0))
        return node(
            "DynamicQuantizeLinear", [x], [quantize(x, scale, zero_point), scale, zero_point]
        )

    x = sample(F32, 7, 45)
    check_shapes(map(case, [x, 1 + abs(x), -1 - abs(x), 0 * x, x[:0], x[0, 0]]))


def test_integer_matrix_products(check_shapes):
    def case(a, b, za, zb, rows=np.asarray, wrap=np.asarray):
        expected = (centre(a, rows(za)) @ centre(b, zb)).astype(I32)
        return node("MatMulInteger", [a, wrap(b), za, wrap(zb)], expected)

    a, b = codes(U8, 2, 9, 33), codes(I8, 2, 33, 21)
    # The sum is odd and beyond 2^24, and two neighbouring products overflow 16 bits.
    full, lowest = np.full((2, 601), 255, U8), np.full((601, 3), -128, I8)
    check_shapes(
        [
            case(a, b[0], codes(U8), np.zeros(21, I8), wrap=Const),
            case(a[0], b[0], codes(U8, 9), codes(I8, 21), rows=np.vstack, wrap=Const),
            case(a, b, codes(U8, 2, 9, 1), codes(I8, 2, 1, 21)),
            case(b[0, :, 0], a[0].T, codes(I8, 1), codes(U8, 9)),
            case(full, lowest, np.uint8(0), np.int8(127)),
            node("MatMulInteger", [full, lowest], full.astype(I32) @ lowest),
        ]
    )


def test_requantized_matrix_products(check_shapes):
    def case(a, b, rows, columns, dtype, real=F32, size=1):
        sa, sb, sy = scales(*rows, dtype=real), scales(*columns, dtype=real), scales(size=size)
        za, zb, zy, sy = (
            codes(a.dtype, *rows),
            codes(b.dtype, *columns),
            codes(dtype),
            narrow(sy, real),
        )
        sums = (centre(a, za) @ centre(np.vstack(b) if b.ndim == 1 else b, zb)).astype(F32)
        y = store(sums * (sa.astype(F32) * sb.astype(F32) / sy.astype(F32)), zy)
        return node(
            "QLinearMatMul", [a, sa, za, b, sb, zb, sy, zy], y[..., 0] if b.ndim == 1 else y
        )

    a, b = codes(U8, 2, 9, 33), codes(I8, 33, 21)
    small = sample(I8, 33, 21).astype(FLOAT8S[0])
    check_shapes(
        [
            case(a, b, (2, 9, 1), (21,), I8, size=9),
            case(a, b[:, 0], (2, 9, 1), (), U8, F16, size=9),
            case(a[0], small, (), (), FLOAT8S[2], BF16),
        ]
    )


def convolve(x, w, **attributes):
    model = join([node("Conv", [x, w], x, **attributes)])
    return ReferenceEvaluator(model).run(None, {"c0_x0": x, "c0_x1": w})[0]


def test_convolutions(check_shapes):
    def cases(x, w, zw, **attributes):
        zx, zy, bias = codes(x.dtype), codes(I8), codes(I16, len(w)).astype(I32)
        along = (-1, *[1] * (x.ndim - 2))
        sums = convolve(centre(x, zx), centre(w, zw.reshape(*along, 1)), **attributes)
        sx, sw, sy = scales(), scales(len(w)), scales(size=4)
        y = store((sums + bias.reshape(along)).astype(F32) * (sx * sw / sy).reshape(along), zy)
        operands = [x, Const(sx), Const(zx), *map(Const, (w, sw, zw, sy, zy, bias))]
        return [
            node("ConvInteger", [x, Const(w), zx, zw], sums.astype(I32), **attributes),
            node("QLinearConv", operands, y, **attributes),
        ]

    x = codes(U8, 2, 16, 5, 6)
    check_shapes(
        [
            *cases(x, codes(I8, 20, 16, 3, 3), np.zeros(20, I8), pads=[1, 0, 1, 2]),
            *cases(x, codes(U8, 16, 1, 3, 3), codes(U8, 16), group=16, pads=[1] * 4),
            *cases(codes(I8, 1, 6, 11), codes(U8, 4, 3, 2), codes(U8), group=2, strides=[2]),
        ]
    )


def test_rejections():
    x, q = sample(F32, 4, 6), codes(U8, 4, 6)
    cases = [
        node("QuantizeLinear", [x, scales(5)], q),
        node("QuantizeLinear", [x, scales(4, 2)], q, block_size=2),
        node("QuantizeLinear", [x, scales()], q, precision=7),
        node("DequantizeLinear", [q, scales(4)], x, axis=2),
        node("MatMulInteger", [q, q.T, codes(U8, 4, 6)], x.astype(I32)),
    ]
    report = harness.rejection(join(cases))
    for fault in ("(5 and 6)", "(2 and 3)", "'precision' is 7", "axis 2", "(6 and 1)"):
        assert fault in report
