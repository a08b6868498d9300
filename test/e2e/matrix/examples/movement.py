"""Operators that move, pick or count elements, and do no arithmetic on them."""

import numpy as np

from e2e.matrix.example import Example, const, samples
from support.cases import Input
from support.numerics import BOOL, narrow, sample
from support.values import STRING, type_code

SHAPE = (3, 4, 5)


def of_one(t, *rest, shape=SHAPE, **attributes):
    return Example([sample(t, *shape), *rest], **attributes)


def zeros(dtype, *shape):
    return np.full(shape, "" if dtype == STRING else 0, dtype)


def center_crop_pad(t, tind):
    x, y = sample(t, 5, 3), zeros(t, 2, 6)
    y[:, 1:4] = x[1:3]
    return Example([x, const(tind, [2, 6])], y)


def col2im(t):
    """The blocks overlap if the type can be summed."""
    if t not in (STRING, BOOL):
        return Example([narrow(sample(np.dtype("uint8"), 2, 12, 6), t), [3, 4], [2, 2]])
    x = sample(t, 2, 12, 6)
    image = x.reshape(2, 3, 2, 2, 2, 3).transpose(0, 1, 4, 2, 5, 3).reshape(2, 3, 4, 6)
    return Example([x, [4, 6], [2, 2]], image, strides=[2, 2])


def constant_of_shape(t2):
    value = narrow([1], t2)
    return Example([[3, 5]], np.tile(value, (3, 5)), value=value)


def non_zero(t):
    x = np.where(sample(BOOL, *SHAPE), sample(t, *SHAPE, seed=1), zeros(t))
    return Example([x], np.argwhere(x != zeros(t)).T)


def one_hot(t1, t2, t3):
    indices = np.array([[0, 3, 1], [2, 2, 7]])
    values = sample(t3, 2) if t3 != BOOL else np.array([False, True])
    expected = values[(indices[..., None] == np.arange(4)).astype(int)]
    return Example([narrow(indices, t1), const(t2, 4), values], expected)


def pad(t, tind):
    x, value = samples(t, (3, 5), ())
    y = np.tile(value, (3, 8))
    y[:, 1:6] = x
    return Example([x, [1, 2], value, const(tind, [-1])], y)


def scatter(t, tind):
    data, updates = samples(t, (3, 5), (3, 2))
    indices, y = np.array([[0, 4], [2, 1], [-2, 0]], tind), data.copy()
    np.put_along_axis(y, indices, updates, axis=1)
    return Example([data, indices, updates], y, axis=1)


def scatter_nd(t, tind):
    data, updates = samples(t, SHAPE, (2, 5))
    return Example([data, np.array([[2, 0], [1, -1]], tind), updates])


def top_k(t):
    x = sample(t, 3, 19)
    order = np.argsort(-x.astype(np.float64), axis=1, stable=True)[:, :4]
    return Example([x, [4]], [np.take_along_axis(x, order, axis=1), order])


def trilu(t):
    x = sample(t, *SHAPE)
    return Example([x, const(np.int64, 1)], np.where(np.tri(4, 5, dtype=bool), zeros(t), x))


def unique(t):
    x = sample(t, 6)[[4, 0, 4, 2, 1, 0, 5, 4]]
    return Example([x], [*np.unique(x, return_index=True, return_inverse=True, return_counts=True)])


def ranged(t):
    return Example([const(t, -3), const(t, 20), const(t, 4)], np.arange(-3, 20, 4))


def sliced(t, tind):
    return of_one(t, *(const(tind, values) for values in ([1, -1], [3, 0], [0, 2], [1, -2])))


EXAMPLES = {
    "CenterCropPad": center_crop_pad,
    "Col2Im": col2im,
    "Compress": lambda t: of_one(t, np.array([True, False, True, True]), axis=1),
    "Concat": lambda t: Example(samples(t, (3, 5), (3, 2)), axis=1),
    "Constant": lambda t: Example([], sample(t, 3, 5), value=sample(t, 3, 5)),
    "ConstantOfShape": constant_of_shape,
    "DepthToSpace": lambda t: of_one(t, shape=(1, 8, 3, 5), blocksize=2),
    "Expand": lambda t: of_one(t, [2, 3, 5], shape=(3, 1)),
    "EyeLike": lambda t1, t2: Example(
        [sample(t1, 3, 5)], np.eye(3, 5, 1), k=1, dtype=type_code(t2)
    ),
    "Flatten": lambda t: of_one(t, axis=2),
    "Gather": lambda t, tind: of_one(t, np.array([[3, 0], [-1, 1]], tind), axis=1),
    "GatherElements": lambda t, tind: of_one(
        t, np.array([[4, 0], [1, 1], [-2, 2]], tind), shape=(3, 5), axis=1
    ),
    "GatherND": lambda t, tind: of_one(t, Input(np.array([[2, 0], [1, -1], [0, 3]], tind), (0,))),
    "NonZero": non_zero,
    "OneHot": one_hot,
    "Pad": pad,
    "Range": ranged,
    "Reshape": lambda t: of_one(t, [0, -1, 2]),
    "ReverseSequence": lambda t: of_one(t, np.array([4, 1, 3]), batch_axis=0, time_axis=1),
    "Scatter": scatter,
    "ScatterElements": scatter,
    "ScatterND": scatter_nd,
    "Shape": lambda t: of_one(t, start=1),
    "Size": of_one,
    "Slice": sliced,
    "SpaceToDepth": lambda t: of_one(t, shape=(1, 3, 4, 6), blocksize=2),
    "Split": lambda t: of_one(t, [2, 3], axis=2, outputs=2),
    "Squeeze": lambda t: of_one(t, [1], shape=(3, 1, 5)),
    "TensorScatter": lambda t: Example([*samples(t, (2, 5, 3), (2, 2, 3)), np.array([3, 1])]),
    "Tile": lambda t: of_one(t, [1, 2, 3]),
    "TopK": top_k,
    "Transpose": lambda t: of_one(t, perm=[2, 0, 1]),
    "Trilu": trilu,
    "Unique": unique,
    "Unsqueeze": lambda t: of_one(t, [0, -1]),
    "Where": lambda t: Example([sample(BOOL, 3, 19), *samples(t, (3, 19), (19,))]),
}
