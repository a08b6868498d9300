"""Operators in the forms that they had in older opsets, which the importer rewrites."""

import numpy as np
import pytest

from ops.cases import Const, Input, node
from ops.numerics import SUMMED, sample, widen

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
    slope = np.float32([0.5, 2, -1])
    leaky = np.where(X < 0, X * slope[:, None, None], X)
    cases.append(node("PRelu", [X, Const(slope)], leaky, opset=6))
    a, b, c = X[0, 0], X[1, 1].T, X[0, 1, :, 0]
    cases.append(node("Gemm", [a, b, c], a @ b + c, SUMMED, 6, broadcast=1))
    check_shapes(cases)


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
    def case(shape, opset, **attributes):
        parameters = [abs(sample(np.float32, *shape, seed=seed)) for seed in range(4)]
        scale, bias, mean, variance = (
            p.reshape(shape + (1,) * (3 - len(shape))) for p in parameters
        )
        y = (X - mean) / np.sqrt(variance + np.float32(1e-5)) * scale + bias
        operands = [Input(X, (0,)), *map(Const, parameters)]
        return node("BatchNormalization", operands, y, SUMMED, opset, **attributes)

    check_shapes(
        [
            case((3,), 1, is_test=1, consumed_inputs=[0, 0, 0, 1, 1]),
            case((3,), 6, is_test=1),
            case((3,), 7, spatial=0),
            case((3, 4, 5), 7, spatial=0),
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
