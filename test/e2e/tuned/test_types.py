"""The tuned schedules in the types whose storage or vectors differ from those of float32."""

import ml_dtypes
import numpy as np
import pytest

from e2e.tuned import compare
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, layer_norm, linear, same_conv


@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
@pytest.mark.products
def test_products_windows_and_rows(dtype, target):
    g = Graph()
    x = g.Relu(conv(g, g.input(1, 3, 4, (11, 1, 20)), 19, [2, 3], pads=[1, 1, 0, 1]))
    g.output(same_conv(g, x, 19, group=19))
    rows = g.input((7, 1, 13), 21)
    g.output(layer_norm(g, g.Add(linear(g, rows, 21), rows)))
    compare.check(g, target, dynamic=True, dtype=dtype)
