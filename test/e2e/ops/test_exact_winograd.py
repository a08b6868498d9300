"""Convolutions of bytes by Winograd's algorithm, whose int16 and int32 must lose nothing."""

import numpy as np
import pytest

from e2e.ops.test_byte_products import I8, U8, centred, codes
from support import cases, harness, variants
from support.cases import Const, Input, node
from support.convolution import convolve

MOST_CHANNELS = 1827


def convolution(x, w, zero, pads, weight_zero=0):
    window = {"group": 1, "dilations": [1, 1], "strides": [1, 1], "pads": pads}
    point = zero.array if isinstance(zero, Const) else zero
    expected = convolve(centred(x, point), centred(w, weight_zero), **window)
    operands = [Input(x, (0, 2, 3)), Const(w), zero, Const(w.dtype.type(weight_zero))]
    return node("ConvInteger", operands, expected, **window)


def count_layers(model, folder, *options):
    harness.lapidary("check", harness.save(model, folder), "--dump-dir", folder / "ir", *options)
    [optimized] = folder.glob("ir/*optimize*")
    return optimized.read_text().count("Winograd products")


def signs_and_zero_points(batch, height, width):
    for dtype, zero, weights, weight_zero, pads in [
        (U8, Const(U8(0)), I8, 0, [1, 1, 1, 1]),
        (I8, Const(I8(-7)), I8, 0, [2, 0, 0, 3]),
        (U8, U8(200), U8, 131, [0, 1, 2, 1]),
        (I8, I8(9), I8, 0, [0, 0, 0, 0]),
    ]:
        x, w = codes(dtype, batch, 95, height, width), codes(weights, 110, 95, 3, 3)
        yield convolution(x, w, zero, pads, weight_zero)


@pytest.mark.parametrize(
    "sizes", [[(1, 30, 31)], [(2, 13, 18), (1, 3, 3), (1, 8, 5)]], ids=["static", "dynamic"]
)
def test_signs_and_zero_points(sizes, guard, tmp_path):
    runs = [list(signs_and_zero_points(*size)) for size in sizes]
    model = cases.join(runs[0], dynamic=len(runs) > 1)
    assert count_layers(model, tmp_path) == len(runs[0])
    assert count_layers(model, tmp_path, "--no-winograd") == 0
    variants.check(runs, guard)


def test_extremes_fit_in_int16(guard, tmp_path):
    """Each pair of the transforms' rows meets the pixels and the taps that drive it furthest."""
    of_pixels = [
        [1, 1, -1, -1, 1, 0],
        [0, -1, -1, -1, 1, 0],
        [0, 1, 1, -1, 1, 0],
        [0, -1, -1, 1, 1, 0],
        [0, 1, -1, -1, 1, 0],
        [0, 1, 1, -1, -1, 1],
    ]
    of_taps = [[1, 1, 1], [1, -1, 1]]

    def list_squares(rows):
        return np.array([sign * np.outer(a, b) > 0 for sign in (1, -1) for a in rows for b in rows])

    x = codes(U8, 1, 72, 34, 34)
    x[0, :, :6, :6] = list_squares(of_pixels) * 255
    w = np.where(list_squares(of_taps), 127, -128).astype(I8)[:, None]
    case = convolution(x, np.tile(w, (16, 72, 1, 1)), Const(U8(0)), [0] * 4)
    assert count_layers(cases.join([case], dynamic=False), tmp_path) == 1
    variants.check([[case]], guard)


@pytest.mark.parametrize("channels", [MOST_CHANNELS, MOST_CHANNELS + 1])
def test_largest_sums(channels, guard, tmp_path):
    x, w = np.full((1, channels, 34, 34), 255, U8), np.full((96, channels, 3, 3), -128, I8)
    w[1::2] = 127
    case = convolution(x, w, Const(U8(0)), [0] * 4)
    layers = count_layers(cases.join([case], dynamic=False), tmp_path)
    assert layers == (channels <= MOST_CHANNELS)
    variants.check([[case]], guard)
