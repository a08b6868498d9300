"""Faults that other runtimes and compilers have had, each with its siblings in other operators
and types. The expected values are worked from the spec."""

import math

import numpy as np
import pytest

from support.binding import BFLOAT16
from support.cases import Const, Input, graph, node
from support.numerics import (
    EQUAL,
    FLOATS,
    HALVES,
    SIGNED,
    SUMMED,
    Tolerance,
    narrow,
    sample,
    widen,
)

F16, F32, F64 = np.float16, np.float32, np.float64
LOWEST, HIGHEST = np.iinfo(np.int64).min, np.iinfo(np.int64).max


def constants(*arrays):
    return [*map(Const, arrays)]


def rounding():
    """A type's rounding is neither skipped nor replaced by that of another type."""
    x = narrow([0.125, 0.640625, 1.3046875, -1.265625], BFLOAT16)
    chain = "s = Add (x0, x1)  t = Sub (s, x1)  u = Mul (t, x2)  y0 = Div (u, x3)"
    scalars = [narrow(value, BFLOAT16) for value in (256, 6, 8)]
    yield graph(chain, [x, *scalars], narrow([0, 0, 1.5, -0.75], BFLOAT16))
    a, b = F16([7.75, -7.75]), F16([0.1582, 0.1582])
    yield graph("q = Div (x0, x1)  y0 = Floor (q)", [a, b], F16([49, -49]))
    lost = "n = Cast <to = 1> (x0)  w = Cast <to = 11> (n)  y0 = Sub (x0, w)"
    yield graph(lost, [F64([2**30 + 3, -(2**30) - 5, 0.5])], F64([3, -5, 0]))
    erf = F64([math.erf(-2), math.erf(0.5)])
    residue = "e = Erf (x0)  " + lost.replace("x0", "e")
    yield graph(residue, [F64([-2, 0.5])], erf - F32(erf), Tolerance(absolute=1e-15))
    for code in (6, 22):
        body = f"n = Cast <to = {code}> (x0)  y0 = Cast <to = 1> (n)"
        yield graph(body, [F32([2.25, -3.25])], F32([2, -3]))
    body = "q = QuantizeLinear (x0, x1)  y0 = DequantizeLinear (q, x1)"
    yield graph(body, [F32([2.75, -3, 999]), Const(F32(2))], F32([2, 0, 510]))


def integers():
    """Integers keep all their bits, and their sums do not saturate."""
    for dtype in SIGNED:
        a, b = dtype.type([13, -13, 13, -13, -1]), dtype.type([5, 5, -5, -5, 4])
        yield node("Div", [a, b], dtype.type([2, -2, -2, 2, 0]))
        yield node("Div", [a, Const(dtype.type(4))], dtype.type([3, -3, 3, -3, 0]))
    large = 2**62 + 5
    a, b = np.int64([large, -large, 2**24 + 1, 17, -17]), np.int64([1000003, 1000003, 2, -5, -5])
    yield node("Mod", [a, b], np.int64([837679, 162324, 1, -3, -2]))
    yield node("Mod", [a, b], np.int64([837679, -837679, 1, 2, -2]), fmod=1)
    near = np.int64([large, large + 1, large - 1])
    yield node("ArgMax", [near], np.int64([1]))
    yield node("TopK", [near, [1]], [near[1:2], np.int64([1])])
    yield node("Unique", [near], np.sort(near))
    yield node("CumSum", [np.int64([large, 1, 1]), Const(np.int64(0))], large + np.arange(3))
    a, b = np.int16([-32768, 300, -1]), np.int16([32767, -300, 0])
    yield node("Min", [a, b], np.int16([-32768, -300, -1]))
    yield node("Max", [a, b], np.int16([32767, 300, 0]))
    c, a, b = np.bool_([[1, 1, 0, 0], [1, 0, 1, 0], [0, 1, 0, 1]])
    yield node("Where", [c, a, b], np.bool_([1, 0, 0, 1]))


def quantization():
    weights = Const(np.uint8([[200, 1], [3, 255], [10, 20]]))
    yield node("MatMulInteger", [np.int8([[-2, 5, 7]]), weights], np.int32([[-315, 1413]]))
    a, b = np.full((1, 4), 250, np.uint8), np.int8([[120, -128]] * 4)
    for kind in (Input, Const):
        yield node("MatMulInteger", [a, kind(b)], np.int32([[120000, -128000]]))
        operands = [Input(a[..., None]), kind(b.T[..., None])]
        yield node("ConvInteger", operands, np.int32([[[120000], [-128000]]]))
    parameters = constants(
        *(F32(0.5), np.uint8(10)),
        *(np.int8([[[[3, -1]]]]), F32(0.25), np.int8(0)),
        *(F32(0.25), np.uint8(100)),
    )
    x = np.uint8([[[[12, 11, 250, 10]]]])
    yield node("QLinearConv", [x, *parameters], np.uint8([[[[102, 0, 255]]]]))
    parameters[2] = Const(np.int8([[3], [-1]]))
    rows = np.uint8([[12, 11], [11, 250], [250, 10]])
    yield node("QLinearMatMul", [rows, *parameters], np.uint8([[102], [0], [255]]))
    for dtype in [*HALVES, F32]:
        x, scale = narrow([1, 3, 5, 7.5, -3, -1.5, 900, -900], dtype), narrow(2, dtype)
        y = np.int8([1, 3, 3, 5, -1, 0, 127, -128])
        yield node("QuantizeLinear", [x, scale, Const(np.int8(1))], y)


def sums():
    """Sums neither overflow in 16 bits, nor cancel, nor drop a NaN."""
    planes = np.broadcast_to(F16([50, 0.75])[:, None, None], (1, 2, 64, 64)).copy()
    yield node("ReduceMean", [planes, [2, 3]], F16([[50, 0.75]]), keepdims=0)
    yield node("GlobalAveragePool", [planes], planes[:, :, :1, :1])
    yield node("GlobalLpPool", [planes], 64 * planes[:, :, :1, :1])
    yield node("LpNormalization", [np.full(4, 300, F16)], np.full(4, 0.5, F16))
    yield node("Mean", [F16([60000])] * 2, F16([60000]))
    ones = np.ones(2100, F16)
    yield node("CumSum", [ones, Const(np.int64(0))], F16(np.arange(1, 2101)))
    yield node("Einsum", [ones, ones], F16(2100), equation="i,i->")

    x = F32([[99997, 99999, 100001, 100003], [-29999.5, -30000.5, -30001.5, -29998.5]])
    y = F32(np.array([[-3, -1, 1, 3], [0.5, -0.5, -1.5, 1.5]]) / np.sqrt([[5.00001], [1.25001]]))
    scale, bias = F32([1, 2, 1, 2]), F32([0, 0, 3, 3])
    yield node("LayerNormalization", [x, *constants(scale, bias)], y * scale + bias, SUMMED)
    operands = [Input(x[None], (2,)), *constants(scale[::2], bias[:2])]
    yield node("InstanceNormalization", operands, y[None], SUMMED)
    operands = [Input(x[None], (1,)), Input(0 * x[None], (1,)), Const(scale)]
    yield node(
        "com.microsoft.SkipLayerNormalization", operands, y[None] * scale, SUMMED, epsilon=1e-5
    )

    for dtype in FLOATS:
        x = narrow(np.where(np.eye(10, 9), np.nan, np.arange(90).reshape(10, 9)), dtype)
        yield node("ReduceMax", [x, [1]], narrow([np.nan] * 9 + [89], dtype), keepdims=0)
    x, y = F32(x)[None], F32([np.nan] * 9 + [89])[None, :, None]
    yield node("GlobalMaxPool", [x], y)
    yield node("MaxPool", [Input(x, (1,))], y, kernel_shape=[9])
    operands = [F32([1, np.nan, 3]), np.int64([0, 1, 2]), F32([np.nan, 5, 4])]
    yield node("ScatterElements", operands, F32([np.nan, np.nan, 4]), reduction="max")


def emptiness():
    """A size of 0, and a rank of 0, are like any other."""
    for op, identity in {"Max": -np.inf, "Min": np.inf, "Sum": 0, "Prod": 1, "L2": 0}.items():
        yield node(f"Reduce{op}", [np.zeros((0, 3), F32), [0]], F32([identity] * 3), keepdims=0)
    yield node("ReduceMax", [np.zeros((0, 2), np.int32), [0]], np.int32([[-(2**31)] * 2]))
    yield node("MatMul", [np.zeros((2, 0), F32), np.zeros((0, 3), F32)], np.zeros((2, 3), F32))
    body = "t = Reshape (x0, x1)  y0 = Reshape <allowzero = 1> (t, x2)"
    yield graph(body, [np.zeros((0, 5, 4), F32), [2, 10, -1], [7, 0, 0]], np.zeros((7, 0, 0), F32))
    for value, count in (2.5, 1), (0, 0):
        yield node("NonZero", [F32(value)], np.zeros((0, count), np.int64))
    yield node("Compress", [F32([1, 2]), np.bool_([0, 0])], F32([]))
    yield node("Unique", [F32([])], [F32([]), np.int64([])])


def indices():
    """Indices count from the end, are clamped, and break ties, as the spec says."""
    x, at = np.arange(8, dtype=F32).reshape(2, 4), np.int64([-1, -4, 2])
    picked = F32([[3, 0, 2], [7, 4, 6]])
    yield node("Gather", [x, at], picked, axis=-1)
    yield node("GatherElements", [x, np.stack([at, at])], picked, axis=-1)
    yield node(
        "ScatterElements", [0 * x, np.stack([at, at]), picked], x * F32([1, 0, 1, 1]), axis=-1
    )
    yield node("OneHot", [at, Const(np.int64(4)), F32([0, 1])], np.eye(4, dtype=F32)[at])
    for dtype in (F64, F16):
        data = sample(dtype, 2, 3, 2)
        yield node("GatherND", [data, np.int64([[2], [-3]])], data[[0, 1], [2, 0]], batch_dims=1)
    for kind in (Const, Input):
        for end, expected in (LOWEST, [5, 3, 1]), (HIGHEST, []):
            bounds = [kind(np.int64([value])) for value in (-1, end, 0, -2)]
            yield node("Slice", [np.arange(6, dtype=F32), *bounds], F32(expected))
        operands = [np.arange(12, dtype=F32).reshape(3, 4), kind(np.int64([-1, 1, 1, -3])), F32(-7)]
        yield node("Pad", operands, F32([[-7, 4], [-7, 8], [-7, -7]]))
    for dtype in (np.uint8, F16):
        x = dtype([[0, 7, 200, 7, 200, 7]])
        yield node("TopK", [x, [4]], [dtype([[200, 200, 7, 7]]), np.int64([[2, 4, 1, 3]])])
        yield node("TopK", [x, [3]], [dtype([[0, 7, 7]]), np.int64([[0, 1, 3]])], largest=0)
        yield node("ArgMax", [x], np.int64([[2]]), axis=1)
    yield node("Hardmax", [x], F16([[0, 0, 1, 0, 0, 0]]))


def borders():
    """Padding is sized from the dilated kernel, and counts at both ends."""
    x, same = F32([[[4, 8, 12, 16]]]), {"kernel_shape": [4], "auto_pad": "SAME_LOWER"}
    yield node("AveragePool", [x], F32([[[3, 6, 10, 9]]]), count_include_pad=1, **same)
    yield node("LpPool", [x], F32([[[12, 24, 40, 36]]]), SUMMED, p=1, **same)
    x, dilated = F32([[[[1, 2, 3, 4, 5]]]]), {"auto_pad": "SAME_UPPER", "dilations": [1, 2]}
    w, y = F32([[[[100, 10, 1]]]]), F32([[[[13, 24, 135, 240, 350]]]])
    yield node("Conv", [x, Const(w)], y, **dilated)
    yield node("ConvTranspose", [x, Const(w[..., ::-1])], y, **dilated)
    yield node("ConvInteger", [np.uint8(x), Const(np.uint8(w))], np.int32(y), **dilated)
    yield node("MaxPool", [x], F32([[[[3, 4, 5, 4, 5]]]]), kernel_shape=[1, 3], **dilated)
    operands = [F32([[[[10, 20, 30]]]]), None, Const(F32([1, 1, 1, 2]))]
    yield node("Resize", operands, F32([[[[10, 10, 10, 20, 20, 30]]]]), nearest_mode="floor")


def rewrites():
    """What a pass or an upgrade may take for something else."""
    x, w, b = F32([[1, 2], [3, 4]]), F32([[1, 10], [100, 1000]]), F32([0.5, -0.5])
    for product in "p = MatMul (t, x1)  y0 = Add (p, x2)", "y0 = Gemm (t, x1, x2)":
        body = f"t = Transpose <perm = [0, 1]> (x0)  {product}"
        yield graph(body, [x, *constants(w, b)], F32([[201.5, 2009.5], [403.5, 4029.5]]))
    x = np.arange(12, dtype=F32).reshape(2, 2, 3) / 4
    yield node("Softmax", [x], F32(np.exp(x) / np.exp(x).sum((1, 2), keepdims=True)), SUMMED, 11)
    yield node("Hardmax", [x], F32(x == x.max((1, 2), keepdims=True)), opset=11)
    x = F32([-2, 1.5, 1.75, 9])
    yield node("ThresholdedRelu", [x], F32([0, 0, 1.75, 9]), EQUAL, opset=1, alpha=1.5)

    step = "next = Mul (state, {})  seen = Identity (state)"
    history = [F32([54]), F32([[2], [6], [18]])]
    loop = f"""y0, y1 = Loop (x0, x1, x2) <body = step (i, more, state) => (again, next, seen) {{
        again = Identity (more)  {step.format("x3")} }}>"""
    yield graph(loop, [np.int64(3), np.True_, F32([2]), F32([3])], history)
    scan = f"""y0, y1 = Scan (x0, x1) <num_scan_inputs = 1,
        body = step (state, factor) => (next, seen) {{ {step.format("factor")} }}>"""
    yield graph(scan, [F32([2]), F32([[3]] * 3)], history)

    image = np.arange(0, 256, 23, np.uint8).reshape(3, 4)
    unit = F32(image * (1 / 255))
    head = """w = Cast <to = 11> (x0)  u = Mul (w, x1)  x = Cast <to = 1> (u)
        p = Gather (x, x2)  boxes = Sigmoid (p)  y0 = ScatterND (x, x3, boxes)"""
    y = F32([1 / (1 + np.exp(-unit[1])), unit[1], 1 / (1 + np.exp(-unit[0]))])
    yield graph(head, [image, Const(F64(1 / 255)), [0, 1], [[2], [0]]], y, SUMMED)


def other_domains():
    x, model = (
        F32([[1, 2, 4], [0, -1, 8]]),
        {"coefficients": [1.0, -2.0, 0.5], "intercepts": [10.0]},
    )
    yield node("ai.onnx.ml.LinearRegressor", [Input(x, (0,))], F32([[9], [16]]), **model)
    yield node(
        "ai.onnx.ml.TreeEnsembleRegressor",
        [F32([[2], [5], [40], [3]])],
        F32([[1.5], [1.5], [1.5], [-4]]),
        opset=3,
        n_targets=1,
        nodes_treeids=[0] * 5,
        nodes_nodeids=[0, 1, 2, 3, 4],
        nodes_featureids=[0] * 5,
        nodes_modes=["BRANCH_EQ"] * 3 + ["LEAF"] * 2,
        nodes_values=[2.0, 5.0, 40.0, 0.0, 0.0],
        nodes_truenodeids=[3, 3, 3, 0, 0],
        nodes_falsenodeids=[1, 2, 4, 0, 0],
        target_treeids=[0, 0],
        target_nodeids=[3, 4],
        target_ids=[0, 0],
        target_weights=[1.5, -4.0],
    )

    words, places, kinds, (gamma, beta) = (sample(F16, rows, 8) for rows in (6, 3, 4, 2))

    def normalized(x):
        centred = x - x.mean(-1, keepdims=True)
        return F16(centred / np.sqrt(x.var(-1, keepdims=True) + 1e-5) * gamma + beta)

    x, skip = places[None], words[None, :3]
    z = widen(x) + beta
    gelu = z / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (z + 0.044715 * z**3)))
    yield node("com.microsoft.FastGelu", [x, beta], F16(gelu), SUMMED)
    y = normalized(widen(x) + skip)
    yield node(
        "com.microsoft.SkipLayerNormalization", [x, skip, gamma, beta], y, SUMMED, epsilon=1e-5
    )
    ids, segments, mask = np.int32([[[5, 0, 2]], [[0, 1, 1]], [[1, 1, 0]]])
    expected = [normalized(widen(words[ids]) + places + kinds[segments]), np.int32([2])]
    operands = [ids, segments, words, places, kinds, gamma, beta, mask]
    yield node("com.microsoft.EmbedLayerNormalization", operands, expected, SUMMED, epsilon=1e-5)


def positions():
    """An element is found in its right place, where a size or a scale does not come out even."""
    ramp = np.arange(15, dtype=F32)
    floored = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
    yield node("Resize", [ramp, None, Const(F32([1 / 3]))], ramp[::3], **floored)
    cornered = {"coordinate_transformation_mode": "align_corners", "mode": "linear"}
    stretched = F32(np.linspace(0, 4, 7))
    yield node("Resize", [ramp[:5], None, Const(F32([1.5]))], stretched, SUMMED, **cornered)
    nothing = Input(F32([]), (0,))
    yield node("Resize", [ramp[:2], nothing, nothing, [4]], F32([0, 0, 1, 1]), opset=11)

    image, window = ramp.reshape(1, 1, 3, 5), "<kernel_shape = [2, 2], strides = [2, 2]>"
    round_trip = f"p, i = MaxPool {window} (x0)  s = Shape (x0)  y0 = MaxUnpool {window} (p, i, s)"
    yield graph(round_trip, [image], np.where(np.isin(image, [6, 8]), image, 0))
    unseen = [F32([[[-np.inf]]]), np.int64([[[-1]]])]
    yield node("MaxPool", [F32([[[1, 2]]])], unseen, kernel_shape=[2], dilations=[3], pads=[1, 1])

    yield node("Range", [*np.int64([0, HIGHEST, 2**62])], np.int64([0, 2**62]))
    operands = [np.zeros((1, 4, 3), F32), F32([1, 1]), F32([1, 2])]
    by_group = np.repeat(F32([1, 2]), 6).reshape(1, 4, 3)
    yield node("GroupNormalization", operands, by_group, opset=18, num_groups=2)


KINDS = (
    rounding,
    integers,
    quantization,
    sums,
    emptiness,
    indices,
    borders,
    positions,
    rewrites,
    other_domains,
)


@pytest.mark.parametrize("kind", KINDS, ids=lambda kind: kind.__name__)
def test_known_faults(kind, check_shapes):
    check_shapes(kind())
