"""Models as ONNX Runtime saves them: fused, and with every default attribute written out."""

import numpy as np
import onnx
import onnxruntime
import pytest

from e2e.ops.quantized import I8, U8, codes, scales
from e2e.ops.test_group_query_attention import group_query
from support import harness
from support.cases import Const, graph, join
from support.numerics import assert_close, real
from support.peer import NEAR, ask_peer

LEVELS = onnxruntime.GraphOptimizationLevel


def constants(*arrays):
    return [Const(np.float32(x) if isinstance(x, float) else x) for x in arrays]


def convolution():
    body = "a = Conv <pads = [1, 1, 1, 1]> (x0, x1, x2)  y0 = HardSigmoid (a)"
    return graph(body, [real(1, 16, 5, 5), *constants(real(16, 16, 3, 3) / 9, real(16))], real(1))


def layers():
    body = """
        a = Gemm (x0, x1, x2)  b = Elu (a)  c = Transpose (b)  d = MatMul (c, x0)  e = Mul (d, x3)
        f = Sigmoid (e)  y0 = Mul (e, f)
    """
    return graph(body, [real(3, 8), *constants(real(8, 8), real(8), 0.5)], real(1))


def block():
    body = """
        a = MatMul (x0, x1)  b = Add (a, x2)
        c = Div (b, x3)  d = Erf (c)  e = Add (d, x4)  f = Mul (b, e)  g = Mul (f, x5)
        h = Add (g, x0)  i = LayerNormalization (h, x2, x2)
        j = Pow (i, x6)  k = ReduceMean (j, x7)  l = Add (k, x5)  m = Sqrt (l)  n = Div (i, m)
        y0 = Mul (x2, n)
    """
    weights = constants(real(8, 8), real(8), 2**0.5, 1.0, 0.5, 2.0, np.int64([-1]))
    return graph(body, [real(2, 3, 8), *weights], real(1))


def four_bits():
    body = """
        w = DequantizeLinear <axis = 0, block_size = 16> (x1, x2)  a = MatMul (x0, w)
        y0 = Add (a, x3)
    """
    weights = constants(codes(np.dtype("int4"), 32, 8), scales(2, 8), real(8))
    return graph(body, [real(3, 32), *weights], real(1))


def bytes_scaled_at_run_time():
    body = """
        a, scale, zero = DynamicQuantizeLinear (x0)  b = MatMulInteger (a, x1, zero, x2)
        c = Cast <to = 1> (b)  d = Mul (scale, x3)  y0 = Mul (c, d)
    """
    weights = constants(codes(I8, 16, 8) // 2, np.int8(0), 0.01)
    return graph(body, [real(3, 16), *weights], real(1))


def quantized_pool():
    body = """
        a = DequantizeLinear (x0, x1, x2)  b = AveragePool <kernel_shape = [3, 3]> (a)
        c = QuantizeLinear (b, x1, x2)  y0 = DequantizeLinear (c, x1, x2)
    """
    return graph(body, [codes(U8, 1, 3, 5, 5), *constants(0.125, np.uint8(100))], real(1))


def save_optimized(case, level, folder):
    model = join([case])
    model.ir_version = 10
    model.opset_import[0].version = 21
    for member in model.graph.node:
        member.name = member.output[0]
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = level
    options.optimized_model_filepath = str(folder / "saved.onnx")
    options.log_severity_level = 4
    # At its default, ONNX Runtime would round the activations of MatMulNBits to bytes.
    options.add_session_config_entry("session.qdq_matmulnbits_accuracy_level", "1")
    onnxruntime.InferenceSession(model.SerializeToString(), options)
    return onnx.load(folder / "saved.onnx")


@pytest.mark.parametrize(
    ("make", "operators"),
    [
        (convolution, "FusedConv"),
        (layers, "FusedGemm FusedMatMul QuickGelu"),
        (block, "Gelu SkipLayerNormalization SimplifiedLayerNormalization"),
        (four_bits, "MatMulNBits"),
        (bytes_scaled_at_run_time, "DynamicQuantizeMatMul"),
        (quantized_pool, "QLinearAveragePool"),
        (lambda: group_query([5], 2, 3), "GroupQueryAttention"),
    ],
)
def test_a_saved_model(make, operators, back_end, tmp_path):
    case = make()
    model = save_optimized(case, LEVELS.ORT_ENABLE_EXTENDED, tmp_path)
    assert set(operators.split()) <= {node.op_type for node in model.graph.node}
    inputs = [item.array for item in case.inputs]
    for actual, expected in zip(back_end.run(model, inputs), ask_peer(model, inputs), strict=True):
        assert_close(actual, expected, NEAR)


def test_a_model_saved_for_one_machine_says_so(tmp_path):
    model = save_optimized(convolution(), LEVELS.ORT_ENABLE_ALL, tmp_path)
    assert "save it at the level ORT_ENABLE_EXTENDED" in harness.rejection(model)
