"""Convolutions that are large enough for Winograd's tiles, with tiles that the image cuts short.

Whatever else a tile holds, each result must be what its own window makes it.
"""

import re

import numpy as np
import pytest

from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, same_conv, silu
from support import harness
from support.convolution import convolve
from support.targets import CPU_LEVELS, NATIVE


def large_tiles():
    g = Graph()
    x = conv(g, g.input((2, 1, 1), 3, (23, 1, 8), (30, 6, 13)), 70, [1, 1])
    y = g.Relu(g.Add(same_conv(g, x, 70), x))
    # The second part of the concatenation is written with gaps between its pixels.
    g.output(g.Concat(x, silu(g, conv(g, y, 53, [3, 3], pads=[2, 0, 0, 2], bias=False)), axis=1))
    g.output(conv(g, g.input(1, 49, (26, 3, 9), (21, 3, 10)), 81, [3, 3]))
    return g


def small_tiles():
    g = Graph()
    g.output(same_conv(g, g.input(1, 200, 7, 9), 137))
    return g


def frames():
    g = Graph()
    x = g.input(1, 40, (3, 1, 2), (14, 5, 9), (17, 9, 4))
    g.output(g.Relu(same_conv(g, x, 56)), conv(g, x, 56, [2, 3, 3], pads=[0, 1, 1, 1, 1, 1]))
    return g


def test_frames(check):
    check(frames())


def test_float16(check):
    check(small_tiles(), dtype=np.float16)


def test_large_tiles(check):
    check(large_tiles())


def test_small_tiles(check):
    check(small_tiles())


def count_layers(model, planes, folder, *options):
    """How many are batches of so many products: those of a tile, and the two of its check."""
    harness.lapidary("check", harness.save(model, folder), "--dump-dir", folder / "ir", *options)
    [optimized] = folder.glob("ir/*optimize*")
    pattern = rf"nn.map <\[([^]]+, )+{planes + 2}, \d+\], f32> {{\n.* nn.reduce dot"
    return len(re.findall(pattern, optimized.read_text()))


def test_the_graphs_get_those_tiles(tmp_path):
    assert count_layers(large_tiles().model(dynamic=False), 36, tmp_path) == 3
    assert count_layers(small_tiles().model(dynamic=False), 16, tmp_path) == 1
    assert count_layers(small_tiles().model(np.float16, dynamic=False), 16, tmp_path) == 1
    assert count_layers(frames().model(dynamic=False), 36, tmp_path) == 2
    assert count_layers(large_tiles().model(), 36, tmp_path, "--no-winograd") == 0


def convolve_padded(x, w):
    """In float64, with a pixel of padding."""
    return convolve(np.float64(x), np.float64(w), pads=1)


def filters(rng, count, depth):
    """Features of each kind, side by side in one layer."""
    w = rng.standard_normal((count, depth, 3, 3)).astype(np.float32)
    w[1] = abs(w[1])
    w[2] = 1 / 9
    w[3] = rng.integers(-3, 4, w[3].shape)
    w[4] = rng.integers(1, 200, w[4].shape) / 16
    w[5] *= 1e-25
    w[6] = 0
    # Some read only one channel, or one tap, or are whole in just the first channels.
    w[7, 1:] = 0
    w[8] *= [[0, 0, 0], [0, 1, 0], [0, 0, 0]]
    w[9, :4] = rng.integers(1, 4, w[9, :4].shape)
    w[10, 0, 0, 0] = np.inf
    w[11] = 1
    return w


def images(rng, shape):
    def noise():
        return rng.standard_normal(shape)

    def spots(share, channels):
        return rng.random((1, channels, *shape[2:])) < share

    yield "noise", noise()
    for value in (np.nan, np.inf, -np.inf, 5e36):
        yield f"spots of {value}", np.where(spots(0.02 / shape[1], shape[1]), value, noise())
    for size in 10.0 ** np.arange(1, 9):
        yield f"outliers of {size}", np.where(spots(0.02 / shape[1], shape[1]), size, noise())
        yield f"pixels of {size}", abs(noise()) * np.where(spots(0.02, 1), size, 1)
        bright = np.where(rng.random((1, shape[1], 1, 1)) < 2 / shape[1], size, 1)
        yield f"channels of {size}", noise() * bright
    for size in (1e-10, 1e-12, 1e20):
        yield f"sparse, times {size}", abs(noise()) * spots(0.1, 1) * size
    yield "sparse channels", abs(noise()) * spots(0.05, shape[1])
    yield "grey", np.exp(1.5 * noise()[:, :1]).repeat(shape[1], 1)
    yield "a ramp", noise() * np.logspace(-12, 12, shape[3])
    yield "zeros", np.zeros(shape)
    whole = rng.integers(0, 9, shape)
    yield "whole", whole
    yield "whole, in four channels", whole * (np.arange(shape[1]) < 4)[:, None, None]


@pytest.mark.parametrize("level", CPU_LEVELS, ids=str)
@pytest.mark.parametrize(
    ("planes", "features", "shape"), [(36, 70, (1, 40, 23, 30)), (16, 137, (1, 200, 7, 9))]
)
def test_a_result_depends_on_its_own_window(planes, features, shape, level, tmp_path):
    rng = np.random.default_rng(0)
    w = filters(rng, features, shape[1])
    bias = np.float32(rng.integers(-1, 2, features)) * (np.arange(features) > 11)
    g = Graph()
    g.output(g.Conv(g.input(*shape), g.constant(w), g.constant(bias), pads=[1] * 4))
    assert count_layers(g.model(), planes, tmp_path) == 1
    library = level.load(g.model())
    bias = bias[:, None, None]
    for name, image in images(rng, shape):
        x = np.float32(image)
        [y] = library.run([x])
        right, magnitudes = convolve_padded(x, w) + bias, convolve_padded(abs(x), abs(w))
        is_lost = ~np.isfinite(right)
        np.testing.assert_array_equal(y[is_lost], right[is_lost], name)
        with np.errstate(invalid="ignore"):
            errors = abs(y - right) - 2**-24 * abs(right) - 1e-42
            assert (errors <= 1e-4 * magnitudes)[~is_lost].all(), name
            assert (errors <= 1e-5 * magnitudes)[~is_lost].mean() > 0.999, name
        assert (y == bias)[magnitudes == 0].all(), name
        if name.startswith("whole"):
            exact = [3, 4, 11, *[9] * ("four" in name)]
            assert np.array_equal(y[:, exact], right[:, exact]), name


def test_ordinary_tiles_keep_winograds_results():
    """A check that always failed would be right too, but slow."""
    g = Graph()
    g.output(same_conv(g, g.input(1, 64, 40, 40), 64))
    library, [x] = NATIVE.load(g.model()), g.data(0)
    [before] = library.run([x])
    x[:, :, 4::8, 4::8] += 1
    [after] = library.run([x])
    # These windows share a tile with a changed pixel, which shows in Winograd's last bits alone.
    assert (before != after)[:, :, 6::8, 6::8].mean() > 0.5


def test_a_box_filter_behind_a_norm_keeps_its_zeros():
    g = Graph()
    scale, zeros = g.constant(g.rng.uniform(0.5, 2, 32)), g.constant(np.zeros(32))
    counts = g.Conv(g.input(1, 32, 40, 40), g.constant(np.ones((32, 32, 3, 3))), pads=[1] * 4)
    g.output(g.BatchNormalization(counts, scale, zeros, zeros, scale))
    # Some zeros come of terms that cancel.
    mask = (g.rng.random((1, 32, 40, 40)) < 0.01) * g.rng.integers(-3, 4, (1, 32, 40, 40))
    [y] = NATIVE.load(g.model()).run([np.float32(mask)])
    assert np.array_equal(y == 0, convolve_padded(mask, np.ones((32, 32, 3, 3))) == 0)
