"""Empty tensors, and vectors that lie partly or wholly outside their tensor."""

import numpy as np
import pytest

from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, same_conv


@pytest.mark.products
def test_empty_axes(check):
    g = Graph()
    size = (0, 4, 1)
    x = g.input(3, size)
    g.output(g.Sub(x, g.Slice(x, [0], [1], [1])), g.ReduceSum(x, [1]), g.Tile(x, [2, 3]))
    g.output(g.Add(g.MatMul(x, g.input(size, 9)), 1.0))
    g.output(same_conv(g, g.Pad(g.Unsqueeze(x, [0]), [2, 2], None, [2]), 2))
    check(g)


@pytest.mark.products
def test_padding_wider_than_the_image(check):
    g = Graph()
    g.output(conv(g, g.input(1, 3, 2, (3, 1, 30)), 3, [2, 2], group=3, pads=[3, 15, 3, 15]))
    check(g)


@pytest.mark.products
def test_masked_vector_of_one_repeated_element(check):
    g = Graph()
    wide = g.Resize(
        g.input(1, 1, 2, (1, 2, 5)),
        None,
        np.array([1.0, 1, 1, 16]),
        coordinate_transformation_mode="asymmetric",
        nearest_mode="floor",
    )
    g.output(g.Add(wide, g.MatMul(g.weights(2, 2), g.Tanh(wide))))
    check(g)


@pytest.mark.products
@pytest.mark.parametrize("constant", [True, False], ids=["constant", "input"])
@pytest.mark.parametrize("group", [1, 32])
def test_padding_meets_an_infinite_weight(target, group, constant):
    """To Conv the padding is zeros, and so gives NaN. ConvTranspose has no such terms."""
    w = np.ones((32, 32 // group, 5, 5), np.float32)
    w[0, 0, 0, 0] = np.inf
    g = Graph()
    x, weights = g.input(1, 32, 6, 20), g.constant(w) if constant else g.input(*w.shape)
    # The same kernel runs with finite weights too.
    g.output(g.Conv(x, g.constant(np.ones(w.shape)), pads=[2] * 4, group=group))
    g.output(*(op(x, weights, pads=[2] * 4, group=group) for op in (g.Conv, g.ConvTranspose)))
    inputs = [np.ones(x.sizes, np.float32), w][: len(g.inputs)]
    finite, plain, transposed = target.load(g.model()).run(inputs)

    expected = finite.copy()
    expected[0, 0, :4, :18] = np.inf
    np.testing.assert_array_equal(transposed, expected)
    expected[0, 0] = np.nan
    expected[0, 0, 2:, 2:] = np.inf
    np.testing.assert_array_equal(plain, expected)
