"""Ops that read an image at coordinates from the data, against one sample at a time."""

import math
from itertools import product

import numpy as np
import pytest

from support.cases import Const, Input, check, node
from support.harness import LapidaryError
from support.numerics import COMPLEX, HALVES, Tolerance, narrow, sample, widen

# Coordinates are computed in float32, and their error is multiplied by the image's slope.
SAMPLED = Tolerance(ulps=1, noise=128)
IMAGE = sample(np.float32, 2, 10, 5, 7)


def keys(t, a=-0.75):
    return ((a + 2) * t - a - 3) * t * t + 1 if t <= 1 else a * (t**3 - 5 * t**2 + 8 * t - 4)


def taps(at, mode):
    if mode == "nearest":
        return [(round(at), 1)]
    low = math.floor(at)
    if mode == "linear":
        return [(k, 1 - abs(k - at)) for k in (low, low + 1)]
    return [(k, keys(abs(k - at))) for k in range(low - 1, low + 3)]


def interpolate(image, point, mode="linear", padding="constant"):
    """Samples all channels of an image, which numpy pads."""
    margin = 24
    padded = np.pad(image, [(0, 0)] + [(margin, margin)] * len(point), padding)
    return sum(
        padded[:, *(margin + k for k, _ in corner)] * math.prod(weight for _, weight in corner)
        for corner in product(*(taps(float(at), mode) for at in point))
    )


def grid_sample(x, mode="linear", padding_mode="zeros", align_corners=0):
    rank, sizes = x.ndim - 2, np.array(x.shape[2:])
    grid = sample(np.float32, len(x), *(2, 3, 2)[:rank], rank) * 1.25
    t = (widen(grid)[..., ::-1] + 1) / 2
    points = t * (sizes - 1) if align_corners else t * sizes - 0.5
    mirror = "reflect" if align_corners else "symmetric"
    padding = {"zeros": "constant", "border": "edge", "reflection": mirror}[padding_mode]
    y = [
        [interpolate(image, point, mode, padding) for point in row.reshape(-1, rank)]
        for image, row in zip(widen(x), points, strict=True)
    ]
    y = narrow(np.swapaxes(y, 1, 2).reshape(*x.shape[:2], *grid.shape[1:-1]), x.dtype)
    attributes = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
    return node("GridSample", [x, grid], y, SAMPLED, **attributes)


def test_grid_sample_modes(back_end):
    modes = product(["nearest", "linear", "cubic"], ["zeros", "border", "reflection"], [0, 1])
    check([grid_sample(IMAGE, *mode) for mode in modes], back_end)


def test_grid_sample_ranks_and_types(check_shapes):
    far = np.float32([[[np.inf], [-1e30], [np.nan]]])
    line = np.float32([[[np.inf, 1, 2]]])
    check_shapes(
        [
            grid_sample(IMAGE[:, :, 0], "cubic"),
            grid_sample(sample(np.float64, 1, 3, 4, 1, 5), "linear", "reflection", 1),
            grid_sample(narrow(IMAGE, HALVES[0])),
            grid_sample(sample(np.int64, 1, 2, 3, 4) + 2**60, "nearest"),
            grid_sample(sample(COMPLEX[0], 1, 2, 3, 4)),
            node("GridSample", [line, far], np.zeros_like(line)),
            node("GridSample", [line, far[:, :1]], line[..., 2:], padding_mode="border"),
        ]
    )


def test_affine_grid(check_shapes):
    cases = []
    for space, align, kind in [((4, 5), 0, Const), ((4, 5), 1, Input), ((2, 3, 4), 0, Input)]:
        rank = len(space)
        theta = sample(np.float32, 2, rank, rank + 1)
        lines = [np.linspace(-1, 1, n) * (1 if align else 1 - 1 / n) for n in space]
        base = np.stack([*np.meshgrid(*lines, indexing="ij")[::-1], np.ones(space)], -1)
        y = np.einsum("nij,...j->n...i", theta, base).astype(np.float32)
        size = kind(np.array([2, 3, *space]))
        cases.append(node("AffineGrid", [theta, size], y, SAMPLED, align_corners=align))
    check_shapes(cases)


def deform_conv(x, kernel, group, offset_group, masked, stride=1, dilation=1, pad=0):
    rank, channels = len(kernel), x.shape[1]
    room = np.array(x.shape[2:]) + 2 * pad - (np.array(kernel) - 1) * dilation - 1
    space = tuple(room // stride + 1)
    w, b = sample(x.dtype, 4, channels // group, *kernel), sample(x.dtype, 4)
    offset = sample(x.dtype, len(x), offset_group, *kernel, rank, *space)
    mask = sample(x.dtype, len(x), offset_group, *kernel, *space)
    y = np.zeros((len(x), 4, *space)) + widen(b).reshape(-1, *[1] * rank)
    for n, tap, at in product(range(len(x)), np.ndindex(*kernel), np.ndindex(space)):
        point = np.multiply(at, stride) + np.multiply(tap, dilation) - pad
        read = [
            interpolate(part, point + widen(offset)[n, g, *tap, :, *at])
            * (widen(mask)[n, g, *tap, *at] if masked else 1)
            for g, part in enumerate(np.split(widen(x)[n], offset_group))
        ]
        weights = widen(w)[:, :, *tap].reshape(group, 4 // group, -1)
        y[n, :, *at] += (weights @ np.reshape(read, (group, -1, 1))).ravel()
    offset, mask = (array.reshape(len(x), -1, *space) for array in (offset, mask))
    return node(
        "DeformConv",
        [x, Const(w), offset, Const(b), mask if masked else None],
        narrow(y, x.dtype),
        SAMPLED,
        group=group,
        offset_group=offset_group,
        strides=[stride] * rank,
        dilations=[dilation] * rank,
        pads=[pad] * 2 * rank,
    )


@pytest.mark.products
def test_deform_conv(check_shapes):
    check_shapes(
        [
            deform_conv(IMAGE, [3, 2], 2, 5, True, stride=2, pad=1),
            deform_conv(narrow(IMAGE[:, :, 0], HALVES[1]), [3], 1, 1, False, dilation=2),
            deform_conv(sample(np.float64, 1, 2, 3, 2, 3), [2, 2, 2], 1, 2, True),
        ]
    )


# Within the image, across its edges, far round it, beside it, and of no size.
BOXES = np.float32(
    [[1, 2, 9, 7], [-7, -5, 5, 16], [-90, -70, 99, 61], [40, 1, 50, 8], [3, 3, 3, 3]]
)
BATCHES = np.array([1, 0, 1, 0, 1])


def roi_align(x, mode, ratio, shift):
    def samples(start, end, bins, size):
        length = (end - start if shift else max(end - start, 1)) / bins
        count = ratio or math.ceil(length)
        points = start + (np.arange(bins)[:, None] + (np.arange(count) + 0.5) / count) * length
        return [
            [
                (min(k, size - 1), weight if -1 <= at <= size else 0)
                for at in row
                for k, weight in taps(np.clip(at, 0, size - 1), "linear")
            ]
            for row in points
        ]

    y = np.zeros((len(BOXES), x.shape[1], 2, 3))
    for box, (left, top, right, bottom) in enumerate(widen(BOXES) * 0.5 - shift):
        image = widen(x)[BATCHES[box]]
        rows, columns = samples(top, bottom, 2, x.shape[2]), samples(left, right, 3, x.shape[3])
        for i, j in np.ndindex(2, 3):
            terms = [image[:, h, w] * u * v for (h, u), (w, v) in product(rows[i], columns[j])]
            if terms:
                y[box, :, i, j] = np.max(terms, 0) if mode == "max" else 4 * np.mean(terms, 0)
    return node(
        "RoiAlign",
        [x, narrow(BOXES, x.dtype), BATCHES],
        narrow(y, x.dtype),
        SAMPLED,
        mode=mode,
        sampling_ratio=ratio,
        spatial_scale=0.5,
        output_height=2,
        output_width=3,
        coordinate_transformation_mode="half_pixel" if shift else "output_half_pixel",
    )


def test_roi_align(check_shapes):
    check_shapes(
        [
            roi_align(IMAGE, "avg", 2, 0.5),
            roi_align(IMAGE, "max", 3, 0),
            roi_align(IMAGE, "avg", 0, 0),
            roi_align(narrow(IMAGE, HALVES[0]), "avg", 0, 0.5),
            roi_align(-abs(widen(IMAGE)), "max", 0, 0.5),
        ]
    )


def test_max_roi_pool(check_shapes):
    y = np.zeros((len(BOXES), 10, 2, 4), np.float32)
    corners = (np.sign(BOXES) * np.floor(abs(BOXES) * 0.5 + 0.5)).astype(int)
    for (box, (left, top, right, bottom)), i, j in product(enumerate(corners), range(2), range(4)):
        cuts = [
            slice(max(start + k * n // bins, 0), max(start + math.ceil((k + 1) * n / bins), 0))
            for start, n, k, bins in [(top, bottom - top + 1, i, 2), (left, right - left + 1, j, 4)]
        ]
        pixels = IMAGE[BATCHES[box], :, *cuts]
        y[box, :, i, j] = pixels.max((1, 2)) if pixels.size else 0
    rois = np.column_stack([BATCHES, BOXES]).astype(np.float32)
    check_shapes([node("MaxRoiPool", [IMAGE, rois], y, pooled_shape=[2, 4], spatial_scale=0.5)])


def test_wild_regions_end_the_run(back_end):
    library = back_end.load("""
        g (float[2, 10, 5, 7] x, float[n, 4] boxes, int64[n] batches) => (float[] y, float[] z) {
          [adaptive] y = RoiAlign (x, boxes, batches)
          [fixed] z = RoiAlign <sampling_ratio = 2> (x, boxes, batches)
        }""")
    boxes = np.float32([[-1e30, -1e12, 1e30, 1e12], [0, 0, np.inf, np.nan], [9, 9, -1e9, -1e9]])
    for y in library.run([IMAGE, boxes, BATCHES[:3]]):
        assert abs(y[[0, 2]]).max() < 1e-9
    with pytest.raises(LapidaryError, match="adaptive"):
        library.run([IMAGE, BOXES, BATCHES + 1])
