"""Convolutions of seeded geometry whose channels go in pairs or quads, on each variant.

With a few channels a group is all of them, and the steps of a sum are then the window's taps,
which may be dilated or padded. The factors are integers, so every order gives the same bits.
"""

import numpy as np
import pytest
from ml_dtypes import bfloat16

from e2e.ops.test_byte_products import I8, U8, centred, codes
from support import variants
from support.cases import Const, Input, node
from support.convolution import convolve


def draw_geometry(random):
    """The shapes of an input and its weights, and the attributes of their convolution."""
    rank, groups = random.choice([1, 2, 2, 3]), int(random.choice([1, 1, 2, 3, 18]))
    channels = random.choice([1, 1, 2, 2, 3, 4, 4, 6, 8, 34] if groups < 4 else [1, 1, 2])
    filters = random.choice([1, 3, 16, 21] if groups < 4 else [1, 1, 2])
    taps = random.choice([1, 2, 3, 5] if rank < 3 else [1, 2, 3], rank)
    dilations = random.choice([1, 1, 2, 3], rank)
    sizes = (taps - 1) * dilations + random.choice([1, 2, 7, 40 // rank], rank)
    window = {
        "group": groups,
        "dilations": dilations.tolist(),
        "strides": random.choice([1, 1, 2, 3], rank).tolist(),
        "pads": random.choice([0, 0, 1, 4], 2 * rank).tolist(),
    }
    batch = random.choice([1, 3])
    return (batch, groups * channels, *sizes), (groups * filters, channels, *taps), window


def of_pairs(random, image, weights, window):
    x, w = random.integers(-3, 4, image), random.integers(-3, 4, weights)
    expected = convolve(x, w, **window).astype(bfloat16)
    return node("Conv", [Input(x.astype(bfloat16)), Const(w.astype(bfloat16))], expected, **window)


def of_quads(random, image, weights, window):
    zero = [U8(0), U8(201), I8(-128), I8(5)][random.integers(4)]
    x, w = codes(zero.dtype, *image), codes(I8, *weights) // int(random.choice([1, 2]))
    expected = convolve(centred(x, zero), centred(w, 0), **window)
    return node("ConvInteger", [Input(x), Const(w), Const(zero)], expected, **window)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("make", [of_pairs, of_quads])
def test_seeded_geometry(make, seed, guard):
    random = np.random.default_rng(seed)
    variants.check([[make(random, *draw_geometry(random)) for _ in range(10)]], guard)


def test_pairs_of_taps_that_lie_apart(guard):
    random = np.random.default_rng(0)
    window = {"group": 2, "dilations": [2], "strides": [1], "pads": [4, 0]}
    cases = [of_pairs(random, (2, 2 * c, 46), (6, c, 5), window) for c in (1, 2)]
    variants.check([cases], guard)
