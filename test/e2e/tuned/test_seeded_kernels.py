"""Each kind of CPU kernel on seeded odd shapes, against the model compiled with --no-optimize."""

import numpy as np
import pytest

from e2e.tuned import compare
from e2e.tuned.graphs import RUNS, Graph
from e2e.tuned.layers import conv, linear, same_conv
from support.guarded import fence
from support.numerics import describe_difference
from support.targets import CPU_LEVELS


def odd(g, low, high):
    return int(g.rng.integers(low, high)) | 1


def varying(g, low, high):
    """A size that is odd in the first run, and anything up to that in the others."""
    first = odd(g, low, high)
    return (first, *map(int, g.rng.integers(1, first, RUNS - 1)))


def products(g):
    """Slices of the depth, tiles of each width, and lone tiles that fetch ahead."""
    for rows in varying(g, 150, 200), odd(g, 1, 6):
        g.output(g.Relu(linear(g, g.input(rows, odd(g, 3300, 4000)), odd(g, 65, 160))))
    x = g.input(1, odd(g, 400, 500), 9, varying(g, 9, 14))
    g.output(same_conv(g, x, odd(g, 65, 100), strides=[2, 2]))


def windows(g):
    channels = odd(g, 17, 50)
    x = conv(g, g.input(2, 3, varying(g, 5, 12), varying(g, 58, 130)), channels, [1, 1])
    for size, stride in (3, 1), (5, 2), (7, 1):
        g.output(same_conv(g, x, channels, size, group=channels, strides=[stride] * 2))
    g.output(g.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2]))


def rows(g):
    x = g.input(varying(g, 3, 9), varying(g, 65, 200))
    g.output(g.Softmax(g.Mul(x, 9.0)), g.LogSoftmax(x))
    g.output(g.Concat(g.Softmax(g.Add(x, g.input(x.sizes[1]))), x, axis=1))
    image = conv(g, g.input(1, 3, odd(g, 3, 9), odd(g, 3, 9)), odd(g, 17, 40), [1, 1])
    g.output(g.Resize(image, None, np.array([1.0, 1, 2, 3]), mode="linear"))


def winograd_in_bands(g):
    channels = odd(g, 33, 48)
    x = g.input(1, channels, odd(g, 81, 100), odd(g, 81, 100))
    g.output(g.Relu(same_conv(g, g.Relu(same_conv(g, x, channels)), odd(g, 33, 80))))


@pytest.mark.parametrize("cpu", CPU_LEVELS, ids=str)
@pytest.mark.parametrize("build", [products, windows, rows, winograd_in_bands])
@pytest.mark.parametrize(
    "seed", [0, 1, *(pytest.param(seed, marks=pytest.mark.sweep) for seed in range(2, 12))]
)
def test_against_the_plain_lowering(seed, build, cpu):
    g = Graph(seed * len(CPU_LEVELS) + CPU_LEVELS.index(cpu))
    build(g)
    dynamic = seed % 2 == 1
    model = g.model(dynamic=dynamic)
    tuned, plain = cpu.load(model), CPU_LEVELS[0].load(model, "--no-optimize")
    for run in range(RUNS if dynamic else 1):
        inputs = [fence(x, at_end=True) for x in g.data(run, np.float32)]
        for y, actual, expected in zip(
            g.outputs, tuned.run(inputs, threads=2), plain.run(inputs), strict=True
        ):
            tolerance = compare.tolerance_for(expected, np.float32)
            assert not describe_difference(actual, expected, tolerance), g.describe(y)
