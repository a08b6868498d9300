"""Concatenations, splits, reshapes and transposes that are computed in place, or not at all."""

import numpy as np
import pytest

from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, linear
from support import harness
from support.binding import TENSOR
from support.targets import Cpu

BATCH, LENGTH = (2, 1, 3), (5, 1, 18)
# The exit status of `lapidary run`, which serves the CPU. A GPU goes through the C API.
REJECTED = 1


@pytest.mark.products
def test_dense_block_and_channel_shuffle(check):
    g = Graph()
    x = conv(g, g.input(BATCH, 3, LENGTH), 6, [1])
    kept, changed = g.Split(x, axis=1, num_outputs=2, results=2)
    x = g.Concat(kept, g.Relu(conv(g, changed, 7, [1])), axis=1)
    x = g.Concat(x, conv(g, x, 4, [1]), axis=1)
    shuffled = g.Transpose(g.reshape(x, range(1), 2, 7, range(2, 3)), perm=[0, 2, 1, 3])
    g.output(g.reshape(shuffled, range(1), 14, range(3, 4)))
    check(g)


def test_shared_values(check):
    g = Graph()
    x = g.input(BATCH, LENGTH, 3)
    y, z = g.Relu(x), g.Neg(x)
    inner = g.Concat(y, z, y, axis=2)
    g.output(g.Concat(inner, g.Concat(x, x, x, axis=2), axis=1), g.Concat(z, y, axis=0))
    g.output(y, g.Identity(y), g.Flatten(z), g.Flatten(x))
    check(g)


def test_part_is_read_under_other_shapes(check):
    g = Graph()
    part = g.Relu(g.input(2, 1, 6))
    g.output(g.Concat(part, g.input(2, 1, LENGTH), axis=2))
    g.output(g.Softmax(g.reshape(g.Transpose(part, perm=[1, 0, 2]), 3, 4)))
    check(g)


@pytest.mark.products
def test_constant_parts(check):
    g = Graph()
    folded = g.Concat(g.Tanh(g.weights(2, 9)), g.Transpose(g.weights(9, 3)), axis=0)
    g.output(g.Concat(folded, linear(g, g.input(LENGTH, 4), 9), axis=0), folded)
    check(g)


@pytest.mark.parametrize(
    "last", ["Reshape(r, s)", "Concat<axis = 0>(r, c)", "Squeeze(r, a)"], ids=lambda text: text[:6]
)
def test_wrong_size_is_refused_before_it_is_computed_in_place(last, back_end):
    model = f"""
        g (float[1, n] x) => (float[] y)
            <int64[1] s = {{2}}, int64[1] a = {{1}}, float[1, 2] c = {{1, 2}}> {{
            r = Relu(x)
            y = {last}
        }}"""
    with pytest.raises(harness.LapidaryError) as error:
        back_end.run(model, [np.ones((1, 1 << 21), np.float32)])
    assert error.value.status == (REJECTED if isinstance(back_end, Cpu) else TENSOR)
    assert "node 'y'" in error.value.message
