"""Convolutions, pools, and operators that sample an image."""

import numpy as np

from e2e.matrix.example import Example, const, fixed, summed
from support.cases import Input
from support.numerics import narrow, sample
from support.tolerance import is_float, widen

WINDOW = {"kernel_shape": [3, 2], "strides": [2, 1], "pads": [1, 0, 1, 1]}


def image(dtype):
    """All but the number of channels may be dynamic."""
    return Input(sample(dtype, 2, 4, 5, 7), (0, 2, 3))


def eighths(dtype, *shape, limit):
    """Returns coordinates that every float type holds exactly."""
    return narrow(np.random.default_rng(0).integers(-8 * limit, 8 * limit, shape) / 8, dtype)


def deform_conv(t):
    offsets, mask = eighths(t, 2, 8, 4, 6, limit=2), sample(t, 2, 4, 4, 6)
    operands = [image(t), fixed(t, 3, 4, 2, 2), Input(offsets, (0, 2, 3)), fixed(t, 3)]
    return summed([*operands, Input(mask, (0, 2, 3))], kernel_shape=[2, 2])


def global_lp_pool(t):
    x = image(t)
    return summed([x], np.sqrt((widen(x.array) ** 2).sum((2, 3), keepdims=True)))


def max_pool(t):
    x = image(t)
    windows = x.array[:, :, :4, :6].reshape(2, 4, 2, 2, 3, 2).swapaxes(3, 4).reshape(2, 4, 2, 3, 4)
    best = widen(windows).argmax(-1)
    n, c, row, column = np.indices(best.shape)
    indices = np.ravel_multi_index(
        (n, c, 2 * row + best // 2, 2 * column + best % 2), x.array.shape
    )
    return Example([x], [x.array.flat[indices], indices], kernel_shape=[2, 2], strides=[2, 2])


def max_roi_pool(t):
    x, rois = image(t), narrow([[1, 0, 0, 3, 3], [0, 3, 1, 6, 4]], t)
    regions = np.stack([x.array[1, :, 0:4, 0:4], x.array[0, :, 1:5, 3:7]])
    y = widen(regions).reshape(2, 4, 2, 2, 2, 2).max((3, 5))
    return Example([x, Input(rois, (0,))], y, pooled_shape=[2, 2])


def max_unpool(t1):
    x, indices = sample(t1, 1, 2, 2, 2), np.array([0, 7, 9, 14, 21, 18, 28, 31]).reshape(1, 2, 2, 2)
    y = np.zeros((1, 2, 4, 4), t1)
    y.flat[indices] = x
    return Example([x, indices], y, kernel_shape=[2, 2], strides=[2, 2])


def roi_align(t1):
    rois = Input(narrow([[0.5, 1, 4.5, 3], [2, 0, 6, 4], [1, 1, 2, 2]], t1), (0,))
    operands = [image(t1), rois, np.array([1, 0, 1])]
    return summed(operands, output_height=2, output_width=2, sampling_ratio=2)


def affine_grid(t1):
    theta, (rows, columns) = sample(t1, 2, 2, 3), np.indices((4, 7))
    points = np.stack([(2 * columns + 1) / 7 - 1, (2 * rows + 1) / 4 - 1, np.ones((4, 7))])
    return summed(
        [Input(theta, (0,)), [2, 3, 4, 7]], np.einsum("nij,jhw->nhwi", widen(theta), points)
    )


def grid_sample(t1, t2):
    """What cannot be interpolated takes the nearest element."""
    x = image(t1)
    if is_float(t1):
        return summed([x, Input(eighths(t2, 2, 3, 6, 2, limit=1), (0, 1, 2))])
    grid = narrow(np.random.default_rng(0).choice([-1, -0.625, 0, 0.375, 1], (2, 3, 6, 2)), t2)
    columns, rows = np.moveaxis(np.rint((widen(grid) + 1) / 2 * [6, 4]).astype(int), -1, 0)
    y = np.stack([x.array[n][:, rows[n], columns[n]] for n in range(2)])
    return Example([x, Input(grid, (0, 1, 2))], y, mode="nearest", align_corners=1)


def resize(t1, t2):
    x, roi = sample(t1, 2, 5, 9), const(t2, [0, 0.25, 0, 1, 0.75, 0.5])
    attributes = {"coordinate_transformation_mode": "tf_crop_and_resize"}
    if is_float(t1):
        return summed([x, roi, None, [2, 9, 17]], mode="linear", **attributes)
    return Example([x, roi, None, [2, 3, 5]], x[:, 1:4, :5], **attributes)


def upsample(t):
    x = image(t)
    return Example([x, const(np.float32, [1, 1, 2, 3])], x.array.repeat(2, 2).repeat(3, 3))


def non_max_suppression():
    corners = abs(sample(np.float32, 2, 19, 2))
    boxes = Input(np.concatenate([corners, corners + 1], axis=2), (0, 1))
    limits = [[4], const(np.float32, [0.25]), const(np.float32, [0])]
    return Example([boxes, sample(np.float32, 2, 3, 19), *limits])


EXAMPLES = {
    "AffineGrid": affine_grid,
    "AveragePool": lambda t: summed([image(t)], **WINDOW),
    "Conv": lambda t: summed([image(t), fixed(t, 6, 2, 3, 2), fixed(t, 6)], group=2, **WINDOW),
    "ConvTranspose": lambda t: summed([image(t), fixed(t, 4, 3, 3, 2), fixed(t, 3)], **WINDOW),
    "DeformConv": deform_conv,
    "GlobalAveragePool": lambda t: summed([image(t)]),
    "GlobalLpPool": global_lp_pool,
    "GlobalMaxPool": lambda t: Example([image(t)]),
    "GridSample": grid_sample,
    "LpPool": lambda t: summed([image(t)], kernel_shape=[3, 2], p=3),
    "MaxPool": max_pool,
    "MaxRoiPool": max_roi_pool,
    "MaxUnpool": max_unpool,
    "NonMaxSuppression": non_max_suppression,
    "Resize": resize,
    "RoiAlign": roi_align,
    "Upsample": upsample,
}
