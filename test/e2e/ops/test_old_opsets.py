"""Operators in the forms that they had in older opsets, which the importer rewrites."""

import math

import ml_dtypes
import numpy as np
import onnx
import pytest

from support.cases import Const, Input, graph, node
from support.numerics import SUMMED, sample, widen

X = sample(np.float32, 2, 3, 4, 5)


def test_attributes_that_became_inputs(check_shapes):
    column = X[:1, :, :1]
    padded = np.pad(X[0, 0], [(1, 0), (2, 3)], constant_values=1.5)
    extremes = np.float32([-np.inf, 0, np.inf])
    largest = np.finfo(np.float32).max
    check_shapes(
        [
            node("Clip", [X], np.clip(X, -0.5, None), opset=1, min=-0.5),
            node("Clip", [widen(X)], np.clip(widen(X), -0.5, 1), opset=6, min=-0.5, max=1.0),
            node("Clip", [extremes], np.float32([-largest, 0, largest]), opset=6),
            node("Pad", [X[0, 0]], padded, opset=1, paddings=[1, 2, 0, 3], value=1.5),
            node("Pad", [X[0, 0]], padded, opset=6, pads=[1, 2, 0, 3], value=1.5),
            node("Reshape", [X], X.reshape(2, -1), opset=1, shape=[0, -1], consumed_inputs=[0]),
            node("Slice", [X], X[:, 1:, :, :-1], opset=9, starts=[1, 0], ends=[9, -1], axes=[1, 3]),
            node("Slice", [X], X[1:], opset=9, starts=[1], ends=[2]),
            node("Split", [X], np.split(X, [2], 3), opset=11, axis=3, split=[2, 3]),
            node("Split", [X], np.split(X, 2, 2), opset=11, axis=2),
            node("Split", [X, Const(np.float32([1, 1]))], np.split(X, 2), opset=1),
            node("Squeeze", [column], column[0], opset=11, axes=[0]),
            node("Squeeze", [Input(column)], column.squeeze(), opset=11),
            node("Unsqueeze", [X], X[None, ..., None], opset=11, axes=[-1, 0]),
            node("ReduceSum", [X], X.sum((1, 3)), SUMMED, 11, axes=[1, -1], keepdims=0),
            node("ReduceMax", [X], X.max(keepdims=True), opset=11),
            node("ReduceL1", [X], abs(X).sum(2, keepdims=True), SUMMED, 11, axes=[2]),
        ]
    )


@pytest.mark.products
def test_broadcasting_along_an_axis(check_shapes):
    cases = []
    for shape, axis in [((), None), ((4, 5), None), ((3, 4), 1), ((2,), 0), ((5,), 3), ((1,), 1)]:
        b = sample(np.float32, *shape, seed=1)
        aligned = b if axis is None else b.reshape(shape + (1,) * (4 - axis - len(shape)))
        cases.append(node("Sub", [X, b], X - aligned, opset=6, broadcast=1, axis=axis))
        cases.append(node("Less", [X, Const(b)], aligned > X, opset=6, broadcast=1, axis=axis))
    a, b, c = X[0, 0], X[1, 1].T, X[0, 1, :, 0]
    cases.append(node("Gemm", [a, b, c], a @ b + c, SUMMED, 6, broadcast=1))
    check_shapes(cases)


@pytest.mark.parametrize("source", ["x0, x1", "x, slope"], ids=["declared", "computed"])
def test_a_slope_goes_by_channel(source, check_shapes):
    def case(shape, slope_shape, aligned):
        x, slope = sample(np.float32, *shape), sample(np.float32, *slope_shape, seed=1)
        body = f"x = Identity (x0)  slope = Identity (x1)  y0 = PRelu ({source})"
        return graph(
            body, [x, Const(slope)], np.where(x < 0, x * slope.reshape(aligned), x), opset=6
        )

    check_shapes(
        [
            # By numpy's rule, this slope would fit the last axis.
            case((2, 3, 4, 3), (3,), (3, 1, 1)),
            case((2, 3, 4, 5), (3,), (3, 1, 1)),
            case((2, 3, 4, 5), (3, 1, 1), (3, 1, 1)),
            case((2, 3, 4, 5), (1,), ()),
            case((2, 3, 4, 5), (), ()),
            case((2, 3), (3,), (3,)),
            case((3,), (3,), (3,)),
        ]
    )


def test_softmax_flattens_its_input(check_shapes):
    cases = []
    for axis in (None, 0, 2, 3, -1, -2):
        axes = tuple(range(1 if axis is None else axis % 4, 4))
        y = np.exp(widen(X)) / np.exp(widen(X)).sum(axes, keepdims=True)
        cases.append(node("Softmax", [X], np.float32(y), SUMMED, 11, axis=axis))
        cases.append(node("LogSoftmax", [X], np.float32(np.log(y)), SUMMED, 11, axis=axis))
    check_shapes([*cases, node("Softmax", [X[:, :0]], X[:, :0], opset=11)])


def test_upsample_and_the_first_resizes(check_shapes):
    x = np.float32([[[[1, 2, 3, 4], [5, 6, 7, 8]]]])
    grown = x.repeat(2, 2).repeat(3, 3)
    scales = [1.0, 1.0, 2.0, 3.0]
    linear = np.float32([[[[1, 1.5, 2, 2.5, 3, 3.5, 4, 4], [5, 5.5, 6, 6.5, 7, 7.5, 8, 8]]]])

    def floats(*values):
        return Const(np.float32(values))

    check_shapes(
        [
            node("Upsample", [x], grown, opset=1, height_scale=2.0, width_scale=3.0),
            node(
                "Upsample", [x], linear, opset=1, height_scale=1.0, width_scale=2.0, mode="bilinear"
            ),
            node("Upsample", [x], grown, opset=7, scales=scales),
            node("Upsample", [x, floats(*scales)], grown, opset=9),
            node("Resize", [x, floats(1, 1, 1, 2)], linear, opset=10, mode="linear"),
            node("Resize", [x, floats(1, 1, 0.6, 0.6)], x[..., :1, ::2], opset=10),
            node("Resize", [x, floats(1, 1, 2, 0.6)], x[..., ::2].repeat(2, 2), opset=10),
            node(
                "Resize", [x, Input(np.float32([1, 1, 2, 0.6]))], x[..., ::2].repeat(2, 2), opset=10
            ),
            node("Resize", [x, floats(), floats(), [1, 1, 4, 12]], grown, opset=11),
            node(
                "Resize",
                [x, floats(), floats(1, 1, 1, 0.5)],
                x[..., 1::2],
                opset=11,
                coordinate_transformation_mode="tf_half_pixel_for_nn",
                nearest_mode="floor",
            ),
        ]
    )


def test_batch_normalization(check_shapes):
    def operands_and_result(shape):
        parameters = [abs(sample(np.float32, *shape, seed=seed)) for seed in range(4)]
        scale, bias, mean, variance = (
            p.reshape(shape + (1,) * (3 - len(shape))) for p in parameters
        )
        y = (X - mean) / np.sqrt(variance + np.float32(1e-5)) * scale + bias
        return [Input(X, (0,)), *map(Const, parameters)], y

    def case(shape, opset, **attributes):
        return node("BatchNormalization", *operands_and_result(shape), SUMMED, opset, **attributes)

    computed = "s = Identity (x1)  y0 = BatchNormalization <spatial = 0> (x0, s, x2, x3, x4)"

    check_shapes(
        [
            case((3,), 1, is_test=1, consumed_inputs=[0, 0, 0, 1, 1]),
            case((3,), 6, is_test=1),
            case((3,), 7, spatial=0),
            case((3, 4, 5), 7, spatial=0),
            graph(computed, *operands_and_result((3,)), SUMMED, 7),
            graph(computed, *operands_and_result((3, 4, 5)), SUMMED, 7),
            case((3,), 9),
        ]
    )


def test_other_changes(check_shapes):
    selu = np.float32(1.0507) * np.where(X > 0, X, np.float32(1.6732) * np.expm1(X))
    three, two = Const(np.float32(3)), Const(np.float32(2))
    check_shapes(
        [
            node("Relu", [abs(X)], abs(X), opset=1, consumed_inputs=[0]),
            node("Cast", [X], X.astype(np.int32), opset=1, to="INT32"),
            node("Concat", [X, X], np.concatenate([X, X], 1), opset=1),
            node("Tile", [X, three, two], np.tile(X, [1, 1, 3, 1]), opset=1),
            node("Selu", [X], selu, SUMMED, 1),
            node("ThresholdedRelu", [X], np.where(X > 1, X, 0), opset=1),
            node("Dropout", [X], [X, np.ones_like(X)], opset=7, ratio=0.25),
            node("Dropout", [X], [X, np.ones(X.shape, bool)], opset=10),
        ]
    )


def test_batch_normalization_trains_if_it_lists_its_statistics(check_shapes):
    def case(shape, opset, count, **attributes):
        parameters = [abs(sample(np.float32, *shape, seed=seed)) for seed in range(4)]
        scale, bias, old_mean, old_variance = parameters
        axes = (0, 2, 3) if len(shape) == 1 else (0,)
        mean, variance = X.mean(axes), X.var(axes)

        def spread(statistic):
            return statistic.reshape(shape + (1,) * (3 - len(shape)))

        y = (X - spread(mean)) / np.sqrt(spread(variance) + np.float32(1e-5))
        running = [0.75 * old_mean + 0.25 * mean, 0.75 * old_variance + 0.25 * variance]
        outputs = [y * spread(scale) + spread(bias), *running, mean, variance][:count]
        operands = [Input(X, (0,)), *map(Const, parameters)]
        return node(
            "BatchNormalization", operands, outputs, SUMMED, opset, momentum=0.75, **attributes
        )

    check_shapes([case((3,), 7, 5), case((3,), 7, 3), case((3, 4, 5), 7, 5, spatial=0)])


def test_the_first_group_normalization_scales_by_group(check_shapes):
    x = X.reshape(3, 4, 10)
    scale, bias = np.float32([2, 3]), np.float32([1, -1])
    groups = x.reshape(3, 2, -1)
    deviation = np.sqrt(groups.var(2, keepdims=True) + np.float32(1e-5))
    y = (groups - groups.mean(2, keepdims=True)) / deviation * scale[:, None] + bias[:, None]
    operands = [Input(x, (0, 2)), Const(scale), Const(bias)]
    check_shapes(
        [node("GroupNormalization", operands, y.reshape(x.shape), SUMMED, 18, num_groups=2)]
    )


def test_selections_and_encoders(check_shapes):
    row = np.float32([[3, 9, 1, 7]])
    words = ["ash", "elm", "oak"]
    hardest = np.eye(60, dtype=np.float32)[X.reshape(2, -1).argmax(1)].reshape(X.shape)
    hot = np.float32([[0, 1, 0], [0, 0, 0], [0, 0, 0]])
    one_hot = [np.int64([1, -1, 3]), Const(np.int64(3)), Const(np.float32([0, 1]))]
    scatter = [row, np.int64([[2]]), np.float32([[5]])]

    def encode(x, y, **default):
        return node("ai.onnx.ml.LabelEncoder", [x], y, opset=1, classes_strings=words, **default)

    check_shapes(
        [
            node("TopK", [row], [np.float32([[9, 7]]), np.int64([[1, 3]])], opset=9, k=2),
            node("Hardmax", [X], hardest, opset=9),
            node("OneHot", one_hot, hot, opset=9),
            node("Scatter", scatter, np.float32([[3, 9, 5, 7]]), opset=9, axis=1),
            node("Erf", [np.int32([-9, 0, 1, 9])], np.int32([-1, 0, 0, 1]), opset=9),
            encode(np.array(["oak", "fir", "ash"]), np.int64([2, -7, 0]), default_int64=-7),
            encode(np.int64([1, 3, -1]), np.array(["elm", "?", "?"]), default_string="?"),
        ]
    )


def test_pooling_with_a_float_exponent(check_shapes):
    cases = []
    for p in (None, 3.0, 1.5):
        powers = abs(widen(X)) ** (p or 2)
        pairs = np.float32((powers[..., 1:] + powers[..., :-1]) ** (1 / (p or 2)))
        planes = np.float32(powers.sum((2, 3), keepdims=True) ** (1 / (p or 2)))
        cases.append(node("LpPool", [X], pairs, SUMMED, 1, p=p, kernel_shape=[1, 2]))
        cases.append(node("GlobalLpPool", [X], planes, SUMMED, 1, p=p))
    check_shapes(cases)


def test_sampling_and_transforms(check_shapes):
    ramp = np.arange(16, dtype=np.float32).reshape(1, 1, 4, 4)
    region = [ramp, Input(np.float32([[0, 0, 2, 2]])), Input(np.int64([0]))]
    between = [ramp, Input(np.zeros((1, 1, 1, 2), np.float32))]
    signal = X[0, :, :, :1]

    def spectrum(axis):
        z = np.fft.fft(widen(signal[..., 0]), axis=axis)
        return np.float32(np.stack([z.real, z.imag], -1))

    check_shapes(
        [
            # Without the shift by half a pixel, the region's centre is the pixel (1, 1).
            node("RoiAlign", region, np.float32([[[[5]]]]), SUMMED, 10, sampling_ratio=1),
            *(
                node("GridSample", between, np.float32([[[[7.5]]]]), SUMMED, 17, mode=mode)
                for mode in (None, "bilinear", "bicubic")
            ),
            node("DFT", [Input(signal[None])], spectrum(0)[None], SUMMED, 17),
            node("DFT", [Input(signal[None])], spectrum(1)[None], SUMMED, 17, axis=2),
        ]
    )


@pytest.mark.products
def test_the_first_recurrent_layers(check_shapes):
    x = np.float32([[[0.5]]])
    gate, candidate = 1 / (1 + math.exp(-0.5)), math.tanh(0.5)
    states = {
        ("RNN", 1): candidate,
        ("GRU", 3): (1 - gate) * candidate,
        ("LSTM", 4): gate * math.tanh(gate * candidate),
    }
    cases = []
    for (op, gates), state in states.items():
        ones = Const(np.ones((1, gates, 1), np.float32))
        outputs = [np.float32([[[[state]]]]), np.float32([[[state]]])]
        cases.append(
            node(op, [x, ones, ones], outputs, SUMMED, 1, hidden_size=1, output_sequence=1)
        )
    check_shapes(cases)


def test_the_first_scan_runs_over_a_batch(check_shapes):
    body = onnx.parser.parse_graph(
        "step (sum, next) => (total, seen) { total = Add (sum, next) seen = Identity (total) }"
    )
    x = np.arange(12, dtype=np.float32).reshape(2, 3, 2)
    start = np.float32([[0, 0], [100, 200]])
    forward = start[:, None] + x.cumsum(1)
    backward = np.zeros_like(x)
    backward[0] = x[0, ::-1].cumsum(0)
    backward[1, :2] = start[1] + x[1, 1::-1].cumsum(0)

    def scan(lengths, outputs, **attributes):
        operands = [lengths, start, x]
        return node("Scan", operands, outputs, opset=8, body=body, num_scan_inputs=1, **attributes)

    check_shapes(
        [
            scan(None, [forward[:, -1], forward]),
            scan(np.int64([3, 2]), [backward[[0, 1], [2, 1]], backward], directions=[1]),
        ]
    )


def test_saturation_made_nan_of_infinity_before_opset_24(check_shapes):
    x = np.float32([np.inf, -np.inf, 1e9])
    text = f"t = Cast <to = {onnx.TensorProto.FLOAT8E4M3FNUZ}> (x0) y0 = Cast <to = 1> (t)"
    largest = ml_dtypes.finfo(ml_dtypes.float8_e4m3fnuz).max
    check_shapes(
        [
            graph(text, [x], np.float32([np.nan, np.nan, largest]), opset=23),
            graph(text, [x], np.float32([largest, -largest, largest]), opset=24),
        ]
    )


def test_operators_that_were_experimental(check_shapes):
    def case(op, operands, y, **attributes):
        return node(op, operands, y, SUMMED, 8, **attributes)

    def centred(*axes):
        return X - X.mean(axes, keepdims=True)

    bias = np.float32([1, 2, 3])
    standard = centred(0, 2, 3) / X.std((0, 2, 3), keepdims=True)
    last = centred(3) / np.sqrt(X.var(3, keepdims=True) + np.float32(1e-5))
    sizes = Input(np.int64([2, 1]))
    check_shapes(
        [
            case("Affine", [X], 2 * X - 1, alpha=2.0, beta=-1.0),
            case("Scale", [widen(X)], 3 * widen(X), scale=3.0),
            case("ScaledTanh", [X], 2 * np.tanh(X / 4), alpha=2.0, beta=0.25),
            case("ParametricSoftplus", [X], 2 * np.log1p(np.exp(X / 4)), alpha=2.0, beta=0.25),
            case("ImageScaler", [X], X / 2 + bias[:, None, None], scale=0.5, bias=bias.tolist()),
            case("ImageScaler", [X], X),
            case("Crop", [X], X[..., 1:, 2:-1], border=[2, 1, 1, 0]),
            case("Crop", [X], X[..., 1:3, 2:5], border=[2, 1, 0, 0], scale=[2, 3]),
            case("DynamicSlice", [X, Input(np.int64([1])), [-1], [3]], X[..., 1:-1]),
            case(
                "ConstantFill", [], np.full((2, 3), 7, np.int32), shape=[2, 3], value=7.0, dtype=6
            ),
            case("ConstantFill", [X], np.zeros_like(X)),
            case(
                "ConstantFill",
                [sizes],
                np.ones((2, 1, 3), np.float32),
                input_as_shape=1,
                extra_shape=[3],
                value=1.0,
            ),
            case("GivenTensorFill", [], bias[None], shape=[1, 3], values=bias.tolist()),
            case("MeanVarianceNormalization", [X], standard),
            case(
                "MeanVarianceNormalization",
                [X],
                centred(0, 1, 2, 3),
                across_channels=1,
                normalize_variance=0,
            ),
            case("LayerNormalization", [Input(X, (0,)), Const(np.ones(5, np.float32))], last),
        ]
    )
