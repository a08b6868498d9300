"""ONNX Runtime's quantized operators, and models from its quantizer, against ONNX Runtime.

Without VNNI its products of uint8 by int8 saturate, so int8 weights here have only 7 bits.
"""

import importlib
import sys
from unittest import mock

import numpy as np
import onnx
import pytest

from e2e.ops.quantized import F16, F32, I8, I16, I32, U8, codes, scales
from support import harness
from support.cases import Const, check, graph, join, node
from support.numerics import EXACT, NARROW_INTEGERS, SUMMED, assert_close, sample
from support.peer import ask_peer, with_peers_outputs


def contrib(op, operands, dtypes, tolerance=EXACT, opset=None, **attributes):
    """Returns the case of one node with outputs of `dtypes`, whose values ONNX Runtime gives."""
    outputs = [np.zeros((), dtype) for dtype in (dtypes if isinstance(dtypes, list) else [dtypes])]
    case = node(f"com.microsoft.{op}", operands, outputs, tolerance, **attributes)
    # `node` would take this attribute for the domain's version.
    if opset:
        case.graph.node[0].attribute.append(onnx.helper.make_attribute("opset", opset))
    return with_peers_outputs(case)


def quantized(dtype, *shape, seed=0):
    """Returns a tensor with its scale and its zero point."""
    scale = np.float32(0.0317 + 0.0071 * seed)
    return [codes(dtype, *shape, seed=seed), Const(scale), Const(codes(dtype, seed=seed) // 2)]


def test_dequantize_compute_quantize(back_end):
    x, other = quantized(U8, 2, 3, 5, 6), quantized(U8, 3, 1, 6, seed=1)
    signed, to, fine = quantized(I8, 2, 3, 5, 6), quantized(U8, seed=2)[1:], np.float32(1 / 256)
    window = {"kernel_shape": [2, 3], "pads": [1, 0, 0, 1], "strides": [1, 2]}
    oversized = {"kernel_shape": [2, 11], "strides": [1, 9], "count_include_pad": 1}
    overhanging = {
        "kernel_shape": [2, 3],
        "strides": [2, 2],
        "ceil_mode": 1,
        "count_include_pad": 1,
    }
    reals = sample(F32, 4, 5)
    check(
        [
            contrib("QuantizeLinear", [reals, scales(4), codes(I16, 4)], I16, axis=0),
            contrib("DequantizeLinear", [codes(I8, 4, 5), scales(5), codes(I8, 5)], F32, axis=1),
            contrib("QLinearAdd", [*x, *other, *to], U8),
            contrib("QLinearMul", [*other, *x, np.float32(0.37), to[1]], U8),
            contrib("QLinearSigmoid", [*x, fine, np.uint8(0)], U8),
            contrib("QLinearLeakyRelu", [*signed, to[0], np.int8(-9)], I8, alpha=0.3),
            contrib("QLinearSoftmax", [*x, fine, np.uint8(0)], U8, axis=1, opset=13),
            contrib("QLinearSoftmax", [*x, fine, np.uint8(0)], U8, axis=2, opset=11),
            contrib("QLinearAveragePool", [*x, *to], U8, **window),
            contrib("QLinearAveragePool", [*x, *to], U8, **window, channels_last=1),
            contrib("QLinearAveragePool", [*x, *to], U8, **window, count_include_pad=1),
            contrib("QLinearSoftmax", [*x, np.float32(1 / 255), np.uint8(0)], U8, opset=13),
            contrib("QLinearAveragePool", [*x, *to], U8, **overhanging),
            contrib("QLinearAveragePool", [*x, *to], U8, **oversized),
            contrib("NhwcMaxPool", [x[0]], U8, **window),
            contrib(
                "QLinearConv",
                [*x, *quantized(U8, 5, x[0].shape[-1], 2, 2), *to],
                U8,
                channels_last=1,
            ),
            contrib("QLinearGlobalAveragePool", [*x, *to], U8),
            contrib("QLinearGlobalAveragePool", [*x, *to], U8, channels_last=1),
            contrib("QLinearConcat", [*to, *x, *quantized(U8, 2, 3, 4, 6, seed=2)], U8, axis=-2),
            contrib("QLinearWhere", [reals[0, :, None] > 0, *x, *other, *to], U8),
        ],
        back_end,
    )


def test_products(back_end):
    a, b = quantized(U8, 9, 33), [Const(codes(I8, 33, 21) // 2), scales(21), codes(I8, 21) // 8]
    turned = [a[0].T, *a[1:], codes(U8, 21, 33), scales(), codes(U8)]
    bias, x = sample(F32, 21), sample(F32, 2, 9, 33)
    check(
        [
            contrib("QGemm", [*a, *b, codes(I16, 21).astype(I32), scales(size=4), codes(U8)], U8),
            contrib("QGemm", turned, F32, SUMMED, alpha=0.7, transA=1, transB=1),
            contrib("DynamicQuantizeMatMul", [x, *b, bias], F32, SUMMED),
            contrib(
                "MatMulIntegerToFloat", [a[0], b[0], a[1], b[1], a[2], b[2], bias], F32, SUMMED
            ),
        ],
        back_end,
        dynamic=True,
    )


def few_bits(a, columns, bits, block_size, zero_points=None, groups=None, bias=None):
    depth = a.shape[-1]
    blocks = -(-depth // block_size)
    zeros = {
        None: None,
        U8: Const(codes(U8, columns, -(-blocks * bits // 8))),
        F32: Const(8 + sample(F32, columns * blocks)),
    }[zero_points]
    b = codes(U8, columns, blocks, block_size * bits // 8)
    operands = [a, Const(b), Const(scales(columns, blocks, dtype=a.dtype)), zeros, groups, bias]
    attributes = {"K": depth, "N": columns, "bits": bits, "block_size": block_size}
    return contrib("MatMulNBits", operands, a.dtype, SUMMED, **attributes)


def test_weights_of_a_few_bits(check_shapes):
    a, ragged = sample(F32, 2, 5, 96), sample(F32, 9, 40)
    groups = np.random.default_rng(0).permutation(96).astype(I32) // 32
    check_shapes(
        [
            few_bits(a, 37, 4, 32, U8, bias=sample(F32, 37)),
            few_bits(a[0, :1].astype(F16), 16, 4, 16),
            few_bits(ragged, 20, 4, 16, F32),
            few_bits(ragged, 20, 8, 32, U8),
            few_bits(a, 20, 2, 32, U8),
            # With g_idx, ONNX Runtime ignores packed zero points.
            few_bits(a, 20, 4, 32, F32, Const(groups)),
        ]
    )


def test_empty_weights_leave_only_the_bias(check_shapes):
    a, bias = sample(F32, 3, 32), sample(F32, 5)
    options = {"K": 32, "N": 5, "block_size": 16, "weight_prepacked": 0}
    check_shapes(
        contrib("MatMulNBits", [a, b, scales(count, 2), None, None, bias], F32, SUMMED, **options)
        for count in (0, 5)
        for b in [codes(U8, count, 2, 8)]
    )


def test_weights_stay_packed(tmp_path):
    depth = columns = 512
    model = join([few_bits(sample(F32, 3, depth), columns, 4, 32, U8)])
    library = harness.compile_shared(model, tmp_path, "--cpu", "x86-64-v3")
    assert library.stat().st_size < depth * columns * 1.25


def test_gather_from_blocks(check_shapes):
    def gather(data, blocks, zero_points, **attributes):
        operands = [Const(data), indices, Const(scales(*blocks)), zero_points]
        return contrib("GatherBlockQuantized", operands, F32, **{"block_size": 16} | attributes)

    indices, (int4, uint4) = np.array([[0, -1, 3, 5], [2, -6, -5, 2**40]]), NARROW_INTEGERS[:2]
    check_shapes(
        [
            gather(codes(int4, 5, 40), (5, 3), None),
            gather(codes(uint4, 5, 40), (5, 3), Const(codes(uint4, 5, 3)), gather_axis=1),
            gather(codes(U8, 5, 24), (5, 3), None),
            # ONNX Runtime misreads rows of zero points that end in half a byte.
            gather(codes(U8, 5, 32), (5, 4), Const(codes(U8, 5, 2))),
            gather(codes(U8, 5, 32), (5, 2), None, bits=8),
            gather(codes(U8, 5, 8), (5, 2), None, bits=2),
            gather(codes(uint4, 5, 40), (5, 3), None),
            gather(codes(np.dtype("float8_e4m3fn"), 5, 40), (5, 3), None),
            gather(codes(np.dtype("float4_e2m1fn"), 5, 40), (1, 1), None, block_size=0),
        ]
    )


def test_rejections():
    a = sample(F32, 2, 32)

    def product(b, **changes):
        attributes = {"K": 32, "N": 4, "bits": 4, "block_size": 16} | changes
        return node("com.microsoft.MatMulNBits", [a, b, scales(4, 2)], a, **attributes)

    b, x = codes(U8, 4, 2, 8), quantized(U8, 2, 2)
    cases = [
        product(b, bits=3),
        product(b, K=48),
        product(b[:3]),
        product(b, weight_prepacked=1),
        node("com.microsoft.QLinearConcat", [*x[1:], *x[:2]], x[0], axis=0),
        node("com.microsoft.QGemm", [*x, *x, None, x[1]], a),
    ]
    report = harness.rejection(join(cases))
    assert "export the model with weight_prepacked=0" in report
    for fault in ("'bits' is 3", "(32 and 48)", "(48 and 64)", "4 inputs", "given together"):
        assert fault in report


def test_attention_and_embeddings(back_end):
    x, x_scale, x_zero = quantized(U8, 2, 5, 16)
    w = Const(codes(I8, 16, 48) // 2)
    projection = [x, w, Const(sample(F32, 48)), x_scale, Const(scales(48, size=0.002))]
    lengths, past = np.int32([5, 3]), sample(F32, 2, 2, 2, 3, 8)

    sizes = [(11, 16), (7, 16), (2, 16), (16,), (16,)]
    tables = [quantized(U8, *shape, seed=seed) for seed, shape in enumerate(sizes)]
    stored, table_scales, zero_points = zip(*tables, strict=True)
    ids, mask = codes(U8, 2, 5).astype(I32), (np.arange(5) < lengths[:, None]).astype(I32)
    embeddings = [ids % 11, ids % 2, *map(Const, stored), mask, *table_scales, *zero_points]
    check(
        [
            contrib("QAttention", [*projection, lengths, x_zero], F32, SUMMED, num_heads=2),
            contrib(
                "QAttention",
                [*projection, None, x_zero, Const(codes(I8, 48) // 8), past],
                [F32, F32],
                SUMMED,
                num_heads=2,
                unidirectional=1,
            ),
            contrib("QEmbedLayerNormalization", embeddings, [F32, I32], SUMMED),
        ],
        back_end,
    )


def test_lstm(back_end):
    def lstm(directions, *columns, **attributes):
        w, r = codes(U8, directions, 6, 20), codes(U8, directions, 5, 20)
        shape = directions, *columns
        parameters = [Const(scales(*shape, size=0.003)), Const(np.full(shape, 120, U8))]
        states = [sample(F32, directions, 3, 5, seed=seed) for seed in (1, 2)]
        bias = Const(sample(F32, directions, 40))
        operands = [sample(F32, 4, 3, 6), Const(w), Const(r), bias, None, *states, None]
        operands += 2 * parameters
        return contrib("DynamicQuantizeLSTM", operands, [F32] * 3, SUMMED, **attributes)

    check(
        [lstm(1, hidden_size=5), lstm(2, 20, hidden_size=5, direction="bidirectional")],
        back_end,
        dynamic=True,
    )


NETWORK = """
    a = Conv <pads = [1, 1, 1, 1]> (x0, x1, x2)
    b = LeakyRelu (a)  c = Sigmoid (a)  d = Mul (b, c)  e = Add (d, a)
    f = AveragePool <kernel_shape = [2, 2]> (e)  g = MaxPool <kernel_shape = [2, 2]> (e)
    h = Concat <axis = 1> (f, g)  i = GlobalAveragePool (h)  j = Flatten (i)
    k = MatMul (j, x3)  l = Relu (k)  y0 = Gemm <transB = 1> (l, x4, x5)
"""


@pytest.fixture(scope="module")
def quantization():
    """The quantizer, without its preprocessing, which would need sympy."""
    sys.modules.setdefault("onnxruntime.quantization.shape_inference", mock.Mock())
    return importlib.import_module("onnxruntime.quantization")


@pytest.mark.parametrize("form", ["QOperator", "QDQ", "dynamic"])
def test_the_quantizers_models(form, quantization, back_end, tmp_path):
    x = sample(F32, 2, 3, 6, 6)
    shapes = (8, 3, 3, 3), (8,), (16, 12), (5, 12), (5,)
    weights = [Const(sample(F32, *shape) / 3) for shape in shapes]
    original = join([graph(NETWORK, [x, *weights], sample(F32, 2, 5), opset=21)])
    original.ir_version = 10
    for member in original.graph.node:
        member.name = member.output[0]
    source, path = harness.save(original, tmp_path), tmp_path / "quantized.onnx"
    if form == "dynamic":
        quantization.quantize_dynamic(source, path, weight_type=quantization.QuantType.QUInt8)
    else:
        calibration = mock.Mock(get_next=mock.Mock(side_effect=[{"c0_x0": x}, None]))
        quantization.quantize_static(
            source,
            path,
            calibration,
            quantization.QuantFormat[form],
            per_channel=True,
            reduce_range=True,
            activation_type=quantization.QuantType.QUInt8,
        )
    model = onnx.load(path)
    assert_close(back_end.run(model, [x])[0], ask_peer(model, [x])[0], SUMMED)
