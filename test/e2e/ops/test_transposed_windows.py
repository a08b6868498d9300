"""ConvTranspose and Col2Im, against adding each tap's share to the image."""

import numpy as np
import pytest

from support.cases import Const, Input, check, node
from support.numerics import BOOL, COMPLEX, HALVES, SUMMED, narrow, sample, widen


def overlap(blocks, image, before, strides, dilations):
    """Adds up `blocks`, which are [N, C, taps..., positions...]."""
    rank = len(image)
    y = np.zeros((*blocks.shape[:2], *image), blocks.dtype)
    for at in np.ndindex(blocks.shape[2:]):
        pixel = np.multiply(at[:rank], dilations) + np.multiply(at[rank:], strides) - before
        if ((pixel >= 0) & (pixel < image)).all():
            y[:, :, *pixel] += blocks[:, :, *at]
    return y


def conv_transpose(x, width, kernel, group=1, kind=Const, **attributes):
    rank, space = len(kernel), np.array(x.shape[2:])
    w, b = sample(x.dtype, x.shape[1], width, *kernel, seed=1), sample(x.dtype, width * group)
    strides, dilations = (attributes.get(name, [1] * rank) for name in ("strides", "dilations"))
    pads, mode = attributes.get("pads", [0] * 2 * rank), attributes.get("auto_pad", "")
    whole = (space - 1) * strides + (np.array(kernel) - 1) * dilations + 1
    whole += attributes.get("output_padding", 0)
    before, image = pads[:rank], whole - pads[:rank] - pads[rank:]
    if mode.startswith("SAME") or "output_shape" in attributes:
        image = attributes.get("output_shape", space * strides)
        before = np.maximum(whole - image + (mode != "SAME_UPPER"), 0) // 2

    inputs = widen(x).reshape(len(x), group, x.shape[1] // group, space.prod())
    weights = widen(w).reshape(group, x.shape[1] // group, width, -1)
    blocks = np.einsum("ngcp,gcmk->ngmkp", inputs, weights)
    blocks = blocks.reshape(len(x), group * width, *kernel, *space)
    y = overlap(blocks, image, before, strides, dilations) + widen(b).reshape(-1, *[1] * rank)
    operands = [Input(x, (0, *range(2, x.ndim))), kind(w), kind(b)]
    return node("ConvTranspose", operands, narrow(y, x.dtype), SUMMED, group=group, **attributes)


LINE, PLANE = sample(np.float32, 2, 18, 7), sample(np.float32, 1, 6, 4, 5)


@pytest.mark.products
def test_kernels_that_the_stride_divides(check_shapes):
    check_shapes(
        [
            conv_transpose(LINE, 17, [8], strides=[4], pads=[2, 2]),
            conv_transpose(LINE, 1, [6], strides=[3], pads=[4, 0], output_padding=[2]),
            conv_transpose(LINE, 1, [4], group=18, strides=[2], auto_pad="SAME_UPPER"),
            conv_transpose(PLANE, 3, [2, 2], strides=[2, 2], kind=Input),
            conv_transpose(
                PLANE, 2, [4, 3], group=3, strides=[2, 1], dilations=[1, 2], pads=[1] * 4
            ),
            conv_transpose(PLANE, 2, [3, 2], strides=[3, 2], output_shape=[9, 11]),
            conv_transpose(LINE[:0], 2, [3]),
        ]
    )


@pytest.mark.products
def test_other_kernels(check_shapes):
    volume = sample(np.float32, 1, 2, 2, 3, 4)
    check_shapes(
        [
            conv_transpose(PLANE, 17, [3, 3], strides=[2, 2], pads=[1] * 4, output_padding=[1, 1]),
            conv_transpose(PLANE, 2, [3, 4], group=2, strides=[4, 5], dilations=[6, 3], kind=Input),
            conv_transpose(LINE, 1, [3], group=18, strides=[2], auto_pad="SAME_LOWER"),
            conv_transpose(LINE, 2, [1], strides=[3], output_shape=[21]),
            conv_transpose(volume, 3, [3, 1, 2], strides=[2, 1, 3], pads=[0, 1, 0, 1, 0, 1]),
        ]
    )


@pytest.mark.products
def test_conv_transpose_types(back_end):
    lines = [narrow(LINE, dtype) for dtype in (*HALVES, np.float64)]
    check([conv_transpose(x, 3, [taps], strides=[2]) for x in lines for taps in (3, 4)], back_end)


@pytest.mark.products
def test_an_infinity_reaches_only_its_window(back_end):
    x = LINE.copy()
    x[0, 0, 3] = np.inf
    check([conv_transpose(x, 3, [taps], strides=[2]) for taps in (3, 4)], back_end)


def col2im(dtype, image, kernel, pads, strides, dilations, kind=Const):
    rank = len(image)
    room = np.add(image, pads[:rank]) + pads[rank:] - (np.array(kernel) - 1) * dilations - 1
    blocks = sample(np.dtype(dtype), 2, 3, *kernel, *(room // strides + 1))
    y = overlap(blocks, image, pads[:rank], strides, dilations)
    x = blocks.reshape(2, 3 * np.prod(kernel), -1)
    operands = [x, kind(np.array(image)), kind(np.array(kernel))]
    return node("Col2Im", operands, y, SUMMED, pads=pads, strides=strides, dilations=dilations)


def test_col2im(check_shapes):
    geometry = [7, 11], [3, 2], [1, 0, 2, 1], [2, 3], [1, 2]
    cases = [col2im(dtype, *geometry) for dtype in (np.float32, np.int8, BOOL, *COMPLEX)]
    cases.append(col2im(np.float32, *geometry, kind=Input))
    cases.append(col2im(np.float64, [3, 4, 5], [2, 2, 3], [0] * 6, [1, 2, 1], [1, 2, 1]))
    check_shapes(cases)
