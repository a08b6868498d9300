"""Random operators, whose results must be distributed as numpy's are."""

from functools import partial

import numpy as np

from e2e.matrix.example import Example, const
from support.cases import Input
from support.numerics import narrow, sample
from support.tolerance import Tolerance
from support.values import type_code

SHAPE = (50, 100)
# Two samples of that size and of one distribution are further apart once in 10^10 times.
DISTANCE = 0.07


class SameDistribution(Tolerance):
    """The test of Kolmogorov and Smirnov."""

    def accepts(self, actual, expected):
        ours, theirs = (
            np.sort(array.astype(np.float64), axis=None) for array in (actual, expected)
        )
        points = np.concatenate([ours, theirs])
        gaps = abs(ours.searchsorted(points, "right") - theirs.searchsorted(points, "right"))
        return np.full(actual.shape, gaps.max() <= DISTANCE * ours.size)


def drawn(operands, expected, seed=5.0, **attributes):
    return Example(operands, expected, SameDistribution(), seed=seed, **attributes)


def generator():
    return np.random.default_rng(0)


def normal(operands, dtype, **attributes):
    y = generator().normal(3, 2, SHAPE)
    return drawn(operands, y, mean=3.0, scale=2.0, dtype=type_code(dtype), **attributes)


def uniform(operands, dtype, **attributes):
    y = generator().uniform(-2, 6, SHAPE)
    return drawn(operands, y, low=-2.0, high=6.0, dtype=type_code(dtype), **attributes)


def of_shape(distribution, t):
    return distribution([], t, shape=SHAPE)


def like(distribution, t1, t2):
    return distribution([sample(t1, *SHAPE)], t2)


def bernoulli(t1, t2):
    y = generator().random(SHAPE) < 0.25
    return drawn([np.full(SHAPE, 0.25, t1)], y, dtype=type_code(t2))


def dropout(t, t1):
    x, kept = sample(t, *SHAPE), generator().random(SHAPE) >= 0.75
    y = narrow(x.astype(np.float64) * kept * 4, t)
    return drawn([x, const(t1, 0.75), const(bool, True)], [y, kept], seed=5)


def multinomial(t1, t2):
    weights = np.array([0.125, 0.5, 0.125, 0.25])
    logits = Input(narrow(np.tile(np.log(weights) + 1, (SHAPE[0], 1)), t1), (0, 1))
    y = generator().choice(4, SHAPE, p=weights)
    return drawn([logits], y, sample_size=SHAPE[1], dtype=type_code(t2))


EXAMPLES = {
    "Bernoulli": bernoulli,
    "Dropout": dropout,
    "Multinomial": multinomial,
    "RandomNormal": partial(of_shape, normal),
    "RandomNormalLike": partial(like, normal),
    "RandomUniform": partial(of_shape, uniform),
    "RandomUniformLike": partial(like, uniform),
}
