"""Casts and quantization. The scales are powers of 2, so that each result has one right value."""

import numpy as np

from e2e.matrix.example import Example, const
from e2e.matrix.schemas import constraints
from support.cases import Const, Input
from support.numerics import BOOL, COMPLEX, EQUAL, info_of, narrow, sample
from support.tolerance import is_float, widen
from support.values import STRING, type_code

NUMBERS = np.array([0, 1, -1, 2, -2, 3, 4, 6, -7, 96, -96, 0.5, -1.5, 0.25, 40_000, 2**40])


def typed(numbers, dtype):
    return (
        np.array([f"{x:.15g}" for x in numbers], STRING)
        if dtype == STRING
        else narrow(numbers, dtype)
    )


def cast_values(t1, t2):
    """Returns numbers that both types hold. The spec does not say if 1.0 is written "1"."""
    numbers = NUMBERS[NUMBERS % 1 != 0] if t2 == STRING and is_float(t1) else NUMBERS
    for dtype in (t1, t2):
        numbers = numbers[typed(numbers, dtype).astype(np.float64) == numbers]
    numbers = np.resize(numbers, 19)
    return typed(numbers, t1), typed(numbers, t2)


def cast(t1, t2):
    x, y = cast_values(t1, t2)
    return Example([x], y, to=type_code(t2))


def cast_like(t1, t2):
    x, y = cast_values(t1, t2)
    return Example([x, y[:2]], y)


def bits(dtype):
    return 8 * dtype.itemsize if dtype in (BOOL, *COMPLEX) else info_of(dtype).bits


def bit_cast(t1):
    """Goes to the next type of the same width, so that each is the target once."""
    ring = [dtype for dtype in constraints("BitCast")["T2"] if bits(dtype) == bits(t1)]
    t2 = ring[(ring.index(t1) + 1) % len(ring)]
    x = sample(BOOL, 3, 19).view(t1) if t2 == BOOL else sample(t1, 3, 19)
    return Example([x], x.view(t2), to=type_code(t2))


def saturate(values, dtype):
    limited = np.clip(values, float(info_of(dtype).min), float(info_of(dtype).max))
    return narrow(limited if is_float(dtype) else limited.astype(np.int64), dtype)


def quantized(values, zero_point, dtype):
    return saturate(values if is_float(dtype) else np.rint(values) + zero_point, dtype)


def zero_point_of(dtype):
    return 0 if is_float(dtype) or dtype == np.int32 else 1


def quantize(t1, t2, t3):
    x = narrow(
        np.rint(widen(sample(np.float64, 3, 19)) * 20) * 2 ** np.arange(-1, 2.0)[:, None], t1
    )
    scales, zero = np.array([4, 2, 1]), zero_point_of(t3)
    y = quantized(widen(x) / scales[:, None], zero, t3)
    return Example([Input(x, (1,)), const(t2, scales), const(t3, [zero] * 3)], y, EQUAL, axis=0)


def dequantize(t1, t2, t3):
    x, scales, zero = sample(t1, 3, 19), np.array([4, 0.5, 0.125]), zero_point_of(t1)
    y = (x.astype(np.float64) - zero) * scales[:, None]
    operands = [Input(x, (1,)), const(t2, scales), const(t1, [zero] * 3)]
    return Example(operands, y, EQUAL, axis=0, output_dtype=type_code(t3))


def codes(dtype, *shape):
    """Returns integers of the type's whole range, or floats whose products sum exactly."""
    if is_float(dtype):
        return narrow(sample(np.dtype("int8"), *shape) // 3, dtype)
    return np.random.default_rng(shape).integers(256, size=shape).astype(dtype)


def with_parameters(operand, scale, scale_type=np.float32):
    dtype = operand.array.dtype
    return [operand, const(scale_type, scale), const(dtype, zero_point_of(dtype))]


def centred(operand):
    return operand.array.astype(np.float64) - zero_point_of(operand.array.dtype)


def qlinear_matmul(ts, t1, t2, t3):
    a, b, zero = Input(codes(t1, 3, 19), (0,)), Const(codes(t2, 19, 5)), zero_point_of(t3)
    products = centred(a) @ centred(b) / 8
    scale = 2 ** np.ceil(np.log2(abs(products).max() / 200))
    operands = [*with_parameters(a, 0.5, ts), *with_parameters(b, 0.25, ts)]
    y = quantized(products / scale, zero, t3)
    return Example([*operands, const(ts, scale), const(t3, zero)], y, EQUAL)


def convolution_operands(t1, t2):
    """Returns an image, weights, and their convolution."""
    x, w = Input(codes(t1, 2, 3, 5, 7), (0, 2, 3)), Const(codes(t2, 4, 3, 2, 2))
    patches = np.lib.stride_tricks.sliding_window_view(centred(x), (2, 2), axis=(2, 3))
    return x, w, np.einsum("nchwij,mcij->nmhw", patches, centred(w))


def qlinear_conv(t1, t2, t3):
    (x, w, sums), bias = convolution_operands(t1, t2), np.int32([-3000, 0, 5, 7000])
    operands = [*with_parameters(x, 0.5), *with_parameters(w, 0.25), const(np.float32, 128)]
    y = quantized((sums + bias[:, None, None]) / 1024, 1, t3)
    return Example([*operands, const(t3, 1), Const(bias)], y)


def conv_integer(t1, t2):
    x, w, sums = convolution_operands(t1, t2)
    return Example([x, w, const(t1, 1), const(t2, 1)], sums)


def matmul_integer(t1, t2):
    a, b = Input(codes(t1, 3, 19), (0,)), Const(codes(t2, 19, 5))
    return Example([a, b, const(t1, 1), const(t2, 1)], centred(a) @ centred(b))


def dynamic_quantize():
    x = np.clip(sample(np.float32, 3, 19) * 20, -10, 53.75)
    x[0, :2] = -10, 53.75
    return Example([x], [np.rint(x * 4) + 40, 0.25, 40])


def packed(tstorage):
    """Returns codes of 3 bits, and the words that hold them."""
    x = sample(np.dtype("uint8"), 3, 32) % 8
    stream = np.unpackbits(x[..., None], axis=2, count=3, bitorder="little").reshape(3, -1)
    return x, np.packbits(stream, axis=1, bitorder="little").view(tstorage)


def pack(tstorage):
    x, words = packed(tstorage)
    return Example([x], words, bits=3, output_type=type_code(tstorage))


def unpack(tstorage):
    x, words = packed(tstorage)
    return Example([words, const(np.int64, 32)], x, bits=3)


def dequantize_packed(t):
    scales, q = sample(np.float16, 3, 1), codes(np.dtype("int8"), 3, 32)
    x = np.hstack([scales.view(np.uint8), q.view(np.uint8)]).ravel()
    attributes = {"format": "gguf:q8_0", "shape": [3, 32], "output_dtype": type_code(t)}
    return Example([x], widen(scales) * q, **attributes)


EXAMPLES = {
    "BitCast": bit_cast,
    "Cast": cast,
    "CastLike": cast_like,
    "ConvInteger": conv_integer,
    "DequantizeLinear": dequantize,
    "DequantizePacked": dequantize_packed,
    "DynamicQuantizeLinear": dynamic_quantize,
    "MatMulInteger": matmul_integer,
    "Pack": pack,
    "QLinearConv": qlinear_conv,
    "QLinearMatMul": qlinear_matmul,
    "QuantizeLinear": quantize,
    "Unpack": unpack,
}
