"""Convolution and pooling, against a direct reading of their definitions."""

import math

import numpy as np
import pytest

from support.cases import Const, Input, node
from support.numerics import DTYPES, EQUAL, FLOATS, SUMMED, allows, narrow, sample, widen


def window_axis(size, taps, stride, dilation, pads, auto_pad, ceil_mode):
    """Returns the coordinate of each output's each tap, and the padding at both ends."""
    span = (taps - 1) * dilation + 1
    if auto_pad.startswith("SAME"):
        total = max((math.ceil(size / stride) - 1) * stride + span - size, 0)
        less, more = total // 2, total - total // 2
        pads = (less, more) if auto_pad == "SAME_UPPER" else (more, less)
    count = (math.ceil if ceil_mode else math.floor)((size + sum(pads) - span) / stride) + 1
    if ceil_mode and (count - 1) * stride >= size + pads[0]:
        count -= 1
    return np.arange(count)[:, None] * stride + np.arange(taps) * dilation - pads[0], pads


def windows(x, kernel_shape, auto_pad="NOTSET", ceil_mode=0, **attributes):
    """Returns [N, C, outputs..., taps]: the values, and which taps are in and near the image.

    A tap that is not near is beyond the padding, which only ceil_mode brings about.
    """
    rank = x.ndim - 2
    pads = attributes.get("pads", [0] * 2 * rank)
    strides, dilations = (attributes.get(name, [1] * rank) for name in ("strides", "dilations"))
    indices, inside, near = [], True, True
    for axis, size in enumerate(x.shape[2:]):
        geometry = kernel_shape[axis], strides[axis], dilations[axis], pads[axis::rank]
        at, padding = window_axis(size, *geometry, auto_pad, ceil_mode)
        at = np.expand_dims(at, [i for i in range(2 * rank) if i not in (axis, rank + axis)])
        indices.append(np.clip(at, 0, size - 1))
        inside = inside & (at >= 0) & (at < size)
        near = near & (at < size + padding[1])
    values = x[:, :, *indices]
    shape = (*values.shape[: 2 + rank], math.prod(kernel_shape))
    return [np.broadcast_to(array, values.shape).reshape(shape) for array in (values, inside, near)]


def image(x):
    return Input(x, (0, *range(2, x.ndim)))


def conv(shape, filters, kernel, dtype=np.float32, kind=Const, bias=True, group=1, **attributes):
    x, w = sample(dtype, *shape), sample(dtype, filters, shape[1] // group, *kernel, seed=1)
    b = sample(dtype, filters)
    values, inside, _ = windows(widen(x), kernel, **attributes)
    patches = np.split(np.where(inside, values, 0), group, axis=1)
    weights = np.split(widen(w).reshape(*w.shape[:2], -1), group)
    y = np.concatenate(
        [np.einsum("nc...t,fct->n...f", *pair) for pair in zip(patches, weights, strict=True)], -1
    )
    y = np.moveaxis(y + (widen(b) if bias else 0), -1, 1)
    operands = [image(x), kind(w), kind(b) if bias else None]
    return node("Conv", operands, narrow(y, dtype), SUMMED, group=group, **attributes)


def max_pool(x, storage_order=None, **attributes):
    """With a `storage_order`, the case has the indices as a second output."""
    values, inside, _ = windows(widen(x).astype(float), **attributes)
    values = np.where(inside, values, -np.inf)
    expected = [narrow(values.max(-1), x.dtype)]
    if storage_order is not None:
        positions = np.arange(x.size).reshape(x.shape)
        if storage_order:
            positions = np.arange(x.size).reshape(*x.shape[:2], *x.shape[:1:-1]).swapaxes(2, -1)
        chosen = values.argmax(-1, keepdims=True)
        expected.append(np.take_along_axis(windows(positions, **attributes)[0], chosen, -1)[..., 0])
    return node("MaxPool", [image(x)], expected, EQUAL, storage_order=storage_order, **attributes)


def average_pool(x, count_include_pad=0, **attributes):
    values, inside, near = windows(widen(x), **attributes)
    y = np.where(inside, values, 0).sum(-1) / (near if count_include_pad else inside).sum(-1)
    attributes["count_include_pad"] = count_include_pad
    return node("AveragePool", [image(x)], narrow(y, x.dtype), SUMMED, **attributes)


def global_pools(x):
    options = {"axis": tuple(range(2, x.ndim)), "keepdims": True}
    yield node("GlobalAveragePool", [x], narrow(widen(x).mean(**options), x.dtype), SUMMED)
    yield node("GlobalMaxPool", [x], narrow(widen(x).max(**options), x.dtype), EQUAL)


GEOMETRIES = [
    {},
    {"pads": [1, 1, 1, 1]},
    {"pads": [0, 1, 2, 0], "strides": [2, 3]},
    {"pads": [2, 1, 2, 1], "dilations": [2, 3]},
    {"auto_pad": "VALID", "strides": [2, 2]},
    {"auto_pad": "SAME_UPPER", "strides": [2, 2]},
    {"auto_pad": "SAME_LOWER", "strides": [1, 2]},
    {"auto_pad": "SAME_UPPER", "dilations": [2, 3]},
]


@pytest.mark.parametrize(
    "dtype",
    [
        pytest.param(dtype, marks=[pytest.mark.products] if dtype in FLOATS else [])
        for dtype in DTYPES
        if allows("MaxPool", dtype)
    ],
    ids=str,
)
def test_each_type(dtype, check_levels):
    x = sample(dtype, 2, 5, 7, 9)
    geometry = {"kernel_shape": [3, 2], "pads": [1, 1, 1, 0], "strides": [2, 1]}
    cases = [max_pool(x, **geometry), max_pool(x, storage_order=0, **geometry)]
    if dtype in FLOATS:
        cases += [average_pool(x, **geometry), *global_pools(x)]
        cases.append(conv((1, 5, 6, 7), 18, (3, 3), dtype, pads=[1] * 4))
        cases.append(conv((1, 18, 6, 7), 18, (3, 3), dtype, group=18))
    check_levels(cases)


@pytest.mark.products
def test_conv_geometry(check_everywhere):
    check_everywhere(conv((2, 3, 10, 11), 5, (3, 2), **geometry) for geometry in GEOMETRIES)


@pytest.mark.products
def test_depthwise_conv_geometry(check_everywhere):
    check_everywhere(
        conv((1, 19, 10, 11), 19, (3, 2), group=19, **geometry) for geometry in GEOMETRIES
    )


@pytest.mark.products
def test_conv_channels(check_everywhere):
    same = {"pads": [1] * 4}
    check_everywhere(
        [
            conv((1, 1, 5, 5), 1, (3, 3), bias=False, **same),
            conv((1, 3, 20, 20), 32, (7, 7), pads=[3] * 4, strides=[2, 2]),
            conv((1, 32, 7, 7), 80, (3, 3), **same),
            conv((2, 17, 5, 14), 33, (1, 1)),
            conv((1, 48, 9, 9), 16, (1, 1), strides=[2, 2]),
            conv((1, 6, 5, 6), 9, (3, 3), group=3, **same),
            conv((1, 32, 5, 6), 64, (3, 3), group=2, **same),
            conv((1, 4, 5, 6), 12, (3, 3), group=4, **same),
            conv((1, 32, 7, 7), 32, (5, 5), group=32, pads=[2] * 4),
        ]
    )


@pytest.mark.products
def test_unusual_convs(check_shapes):
    check_shapes(
        [
            conv((2, 3, 21), 4, (3,), pads=[2, 1], strides=[2]),
            conv((2, 6, 21), 6, (4,), pads=[3, 0], group=6),
            conv((1, 2, 4, 5, 6), 3, (2, 3, 2), pads=[1, 0, 1, 0, 1, 1]),
            conv((1, 5, 6, 7), 18, (3, 3), kind=Input, pads=[1] * 4),
            conv((1, 6, 6, 7), 6, (3, 3), kind=Input, group=6),
            conv((1, 3, 2, 2), 4, (5, 5), pads=[2] * 4),
            conv((1, 3, 3, 3), 4, (1, 1), pads=[2] * 4),
            conv((1, 3, 4, 5), 4, (4, 5)),
            conv((0, 3, 4, 5), 4, (3, 3)),
        ]
    )


def test_pool_geometry(check_everywhere):
    x = sample(np.float32, 2, 3, 10, 11)
    geometries = [
        *GEOMETRIES,
        {"strides": [2, 2], "ceil_mode": 1},
        {"strides": [3, 3], "pads": [1, 1, 1, 1], "ceil_mode": 1},
    ]
    cases = []
    for geometry in geometries:
        geometry = {"kernel_shape": [3, 2], **geometry}
        # All values are negative, so padding that is taken for zero would win.
        cases.append(max_pool(-abs(x), **geometry))
        cases += [average_pool(x, include, **geometry) for include in (0, 1)]
    check_everywhere(cases)


def test_unusual_pools(check_shapes):
    line, volume = sample(np.float32, 2, 3, 17), sample(np.float32, 1, 2, 4, 5, 6)
    x = sample(np.float32, 2, 3, 6, 7)
    holed = np.where(x > 1.5, np.float32("nan"), x)
    cases = [
        max_pool(x, storage_order=1, kernel_shape=[2, 3], strides=[2, 2]),
        max_pool(np.ones_like(x), storage_order=0, kernel_shape=[2, 2], pads=[1] * 4),
        max_pool(holed, kernel_shape=[2, 2]),
        max_pool(x[:0], kernel_shape=[2, 2]),
        *global_pools(holed),
    ]
    for x, kernel in [(line, [3]), (volume, [2, 3, 2])]:
        geometry = {"kernel_shape": kernel, "pads": [1] * 2 * len(kernel)}
        cases += [max_pool(x, **geometry), average_pool(x, **geometry), *global_pools(x)]
    check_shapes(cases)


def test_lp_pools(check_shapes):
    x = sample(np.float32, 2, 3, 6, 7)
    geometry = {"kernel_shape": [3, 2], "pads": [1, 0, 1, 1], "strides": [2, 2], "ceil_mode": 1}
    values, inside, _ = windows(widen(x), **geometry)
    cases = []
    for p in (1, 2, 3):
        y = np.linalg.norm(np.where(inside, values, 0), p, -1)
        whole = np.linalg.norm(widen(x).reshape(2, 3, 1, 1, -1), p, -1)
        cases.append(node("LpPool", [image(x)], narrow(y, x.dtype), SUMMED, p=p, **geometry))
        cases.append(node("GlobalLpPool", [x], narrow(whole, x.dtype), SUMMED, p=p))
    check_shapes(cases)
