"""Products whose weights have decayed to subnormal numbers still count each term."""

import re

import numpy as np
import pytest

from e2e.tuned.graphs import Graph
from support import harness
from support.convolution import convolve
from support.targets import CPU_LEVELS, NATIVE

CHANNELS, FEATURES = 48, 70
DEAD = np.arange(CHANNELS) % 3 == 1


def decayed(rng, depth, taps):
    """Filters that have given up on some channels. Some are tiny throughout, or have no weights."""
    w = rng.standard_normal((FEATURES if depth > 1 else CHANNELS, depth, taps, taps))
    w[:, DEAD[:depth]] *= 1e-39
    for feature, scale in enumerate([0, 1e-44, 1e-40, 1e-37, 1e-30, 1e-14, 1e-9]):
        w[feature] = rng.standard_normal(w.shape[1:]) * scale
    w[8] = abs(w[8]) * 1e-39
    return np.float32(w)


def images(rng, shape):
    dead = DEAD[:, None, None]
    spot = np.zeros(shape, bool)
    spot[0, :, -1, 2] = True

    def noise():
        return rng.standard_normal(shape)

    yield "noise", noise()
    yield "zeros", np.zeros(shape)
    yield "subnormal in the dead channels", noise() * np.where(dead, 1e-40, 1)
    yield "the dead channels alone", noise() * dead * 1e8
    yield "the dead channels alone in one pixel", noise() * np.where(spot, dead * 1e8, 1)
    for size in 1e9, 1e20, 1e36:
        yield f"{size} in the dead channels", noise() * np.where(dead, size, 1e-3)
    for value in 3e38, np.inf, np.nan:
        yield f"{value} in one place", np.where(spot & dead, value, noise() * 1e-3)
    yield "infinite throughout one pixel", np.where(spot, np.inf, noise())


def convolve_padded(x, w):
    """In float64, and padded to keep the size. A filter of one channel is depthwise."""
    group = x.shape[1] // w.shape[1]
    return convolve(np.float64(x), np.float64(w), group, pads=w.shape[-1] // 2)


def convolution(g, x, w):
    return g.Conv(x, g.constant(w), pads=[w.shape[-1] // 2] * 4, group=CHANNELS // w.shape[1])


def weights_last(g, x, w):
    y = g.MatMul(g.Transpose(x, perm=[0, 2, 3, 1]), g.constant(w[:, :, 0, 0].T))
    return g.Transpose(y, perm=[0, 3, 1, 2])


def weights_first(g, x, w):
    y = g.MatMul(g.constant(w[:, :, 0, 0]), g.Transpose(x, perm=[0, 2, 1, 3]))
    return g.Transpose(y, perm=[0, 2, 1, 3])


LAYERS = {
    "pointwise": (convolution, CHANNELS, 1),
    "3x3": (convolution, CHANNELS, 3),
    "depthwise": (convolution, 1, 3),
    "weights last": (weights_last, CHANNELS, 1),
    "weights first": (weights_first, CHANNELS, 1),
}


def make(name, height):
    layer, depth, taps = LAYERS[name]
    w = decayed(np.random.default_rng(0), depth, taps)
    g = Graph()
    g.output(layer(g, g.input(1, CHANNELS, height, 21), w))
    return g.model(), w


@pytest.mark.parametrize("level", CPU_LEVELS, ids=str)
@pytest.mark.parametrize("height", [18, (18, 1, 5)], ids=["fixed", "open"])
@pytest.mark.parametrize("name", LAYERS)
def test_each_term_counts(name, height, level):
    model, w = make(name, height)
    library = level.load(model)
    for case, image in images(np.random.default_rng(1), (1, CHANNELS, 18, 21)):
        x = np.float32(image)
        [y] = library.run([x])
        with np.errstate(invalid="ignore", over="ignore"):
            right, magnitudes = convolve_padded(x, w), convolve_padded(abs(x), abs(w))
            is_lost = ~np.isfinite(np.float32(right))
            np.testing.assert_array_equal(y[is_lost], np.float32(right[is_lost]), case)
            # Each term may round to a multiple of the least subnormal.
            allowed = 1e-5 * magnitudes + w[0].size * 2.0**-150
            assert (abs(y - right) <= allowed)[~is_lost].all(), case


@pytest.mark.parametrize("name", LAYERS)
def test_the_layers_are_rewritten(name, tmp_path):
    path = harness.save(make(name, 18)[0], tmp_path)
    harness.lapidary("check", path, "--target=x86-64", "--dump-dir", tmp_path / "ir")
    [optimized] = tmp_path.glob("ir/*optimize*")
    assert ("nn.if" in optimized.read_text()) == (name != "depthwise")
    assert "nn.reduce max" in optimized.read_text()


def test_a_chain_keeps_its_bands(tmp_path):
    """Each band has its own check: here only one of them fails it."""
    rng = np.random.default_rng(0)
    first, last = np.float32(np.eye(CHANNELS, 3) + 1), np.float32(np.eye(3, FEATURES, 20))
    first[DEAD, 1:], first[~DEAD, 0] = 0, 0
    layers = [first[..., None, None], decayed(rng, CHANNELS, 1), last[..., None, None]]
    g = Graph()
    y = g.input(1, 3, 300, 200)
    for w in layers:
        y = g.Conv(y, g.constant(w))
    g.output(y)
    path = harness.save(g.model(), tmp_path)
    harness.lapidary("check", path, "--target=x86-64", "--dump-dir", tmp_path / "ir")
    [optimized] = tmp_path.glob("ir/*optimize*")
    assert "<[1, 300, 200, 70], f32>" not in optimized.read_text()
    assert re.search(r"nn.loop .*nn.if", optimized.read_text(), re.DOTALL)

    x = np.float32(rng.standard_normal((1, 3, 300, 200)))
    x[0, :, 150, 7] = 1e37, 0, 0
    right, magnitudes = x, abs(x)
    for w in layers:
        right, magnitudes = convolve_padded(right, w), convolve_padded(magnitudes, abs(w))
    [y] = NATIVE.load(g.model()).run([x])
    assert (abs(y - right) <= 3e-5 * magnitudes).all()


@pytest.mark.parametrize(
    ("weight", "scale", "size"), [(1e-22, 1e-21, 1e20), (1e22, 1e21, 1e-20), (1, 2.0**-141, 1e20)]
)
def test_a_norm_takes_no_weight_out_of_range(weight, scale, size):
    rng = np.random.default_rng(0)
    w = np.float32(rng.standard_normal((4, 8, 1, 1)) * weight)
    x = np.float32(rng.standard_normal((1, 8, 5, 5)) * size)
    g = Graph()
    parameters = (g.constant(np.full(4, value)) for value in (scale, 0.0, 0.0, 8.0))
    y = g.Conv(g.input(*x.shape), g.constant(w))
    g.output(g.BatchNormalization(y, *parameters, epsilon=1.0))
    [y] = NATIVE.load(g.model()).run([x])
    errors = abs(y - convolve_padded(x, w) * scale / 3)
    assert (errors <= 1e-5 * convolve_padded(abs(x), abs(w)) * scale / 3).all()
