"""Images of dynamic size, whose tiles run without guards where they are clear of the padding."""

import numpy as np
import pytest

from e2e.tuned import compare
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, same_conv
from support.targets import CPU_LEVELS

BATCH = (2, 1, 3)


def windows():
    """A line has no tile within its borders, just one, or many."""
    g = Graph()
    x = conv(g, g.input(BATCH, 3, (9, 5, 14), (8, 21, 131)), 19, [3, 2], pads=[1, 2, 0, 1])
    g.output(g.MaxPool(x, kernel_shape=[3, 3], strides=[2, 2], pads=[1] * 4))
    g.output(conv(g, x, 19, [2, 3], group=19, dilations=[1, 3], pads=[0, 4, 1, 2]))
    g.output(conv(g, x, 40, [3, 3], strides=[1, 2], pads=[1, 0, 1, 2]))
    g.output(same_conv(g, same_conv(g, x, 48), 32))
    return g


def skip_connection():
    """The parts of the concatenation have the same sizes, under different names."""
    g = Graph()
    x = conv(g, g.input(BATCH, 3, (6, 2, 20), (10, 4, 36)), 16, [1, 1])
    up = g.Resize(conv(g, x, 24, [2, 2], strides=[2, 2]), None, np.array([1.0, 1, 2, 2]))
    g.output(conv(g, g.Concat(up, x, axis=1), 5, [1, 1]))
    return g


@pytest.mark.parametrize("cpu", CPU_LEVELS, ids=str)
@pytest.mark.parametrize("make", [windows, skip_connection])
def test_results(make, cpu):
    compare.check(make(), cpu, dynamic=True)
