"""The layers that models are made of, with random weights."""

import math


def conv(g, x, features, kernel, *, group=1, bias=True, constant=True, **attributes):
    shape = (features, x.sizes[1] // group, *kernel)
    w = g.weights(*shape, depth=math.prod(shape[1:])) if constant else g.input(*shape)
    return g.Conv(x, w, *([g.weights(features)] if bias else []), group=group, **attributes)


def same_conv(g, x, features, size=3, **options):
    """A convolution that is padded to keep the size of the image."""
    axes = x.rank - 2
    return conv(g, x, features, [size] * axes, pads=[size // 2] * 2 * axes, **options)


def batch_norm(g, x):
    channels = x.sizes[1]
    variance = g.constant(g.rng.uniform(0.5, 2, channels))
    return g.BatchNormalization(x, *(g.weights(channels) for _ in range(3)), variance)


def linear(g, x, features):
    depth = x.sizes[-1]
    return g.Add(g.MatMul(x, g.weights(depth, features, depth=depth)), g.weights(features))


def layer_norm(g, x, axis=-1):
    """Its epsilon is large, so that nearly equal values do not magnify rounding errors."""
    shape = [size if isinstance(size, int) else 1 for size in x.sizes[axis:]]
    make = g.weights if tuple(shape) == x.sizes[axis:] else lambda *_: g.input(*x.sizes[axis:])
    return g.LayerNormalization(x, make(*shape), make(*shape), axis=axis, epsilon=0.125)


def silu(g, x):
    return g.Mul(x, g.Sigmoid(x))


def gelu(g, x):
    """GELU as exporters spell it before opset 20."""
    return g.Mul(g.Mul(x, g.Add(g.Erf(g.Div(x, math.sqrt(2))), 1.0)), 0.5)


def split_heads(g, x, heads):
    """Turns [batch, length, heads * depth] into [batch, heads, length, depth]."""
    depth = x.sizes[2] // heads
    x = g.Reshape(x, [0, 0, heads, depth], sizes=(*x.sizes[:2], heads, depth))
    return g.Transpose(x, perm=[0, 2, 1, 3])


def attend(g, q, k, v, mask=lambda scores: scores, after=lambda weights: weights):
    """Attends with split heads. `mask` changes the scores, and `after` their softmax."""
    scores = g.Mul(g.MatMul(q, g.Transpose(k, perm=[0, 1, 3, 2])), q.sizes[3] ** -0.5)
    return g.MatMul(after(g.Softmax(mask(scores))), v)


def attention(g, q, k, v, mask=lambda scores: scores):
    """Attends with split heads, and joins them."""
    batch, heads, length, _ = q.sizes
    mixed = g.Transpose(attend(g, q, k, v, mask), perm=[0, 2, 1, 3])
    width = heads * v.sizes[3]
    return g.Reshape(mixed, [0, 0, width], sizes=(batch, length, width))
