"""The shorter formulas that Erf, Tanh and Sigmoid have after an approximate product."""

import math

import numpy as np
import pytest
from ml_dtypes import bfloat16

from e2e.tuned.graphs import Graph
from support import harness, variants

erf = np.vectorize(math.erf)


def sigmoid(x):
    return (1 + np.tanh(x / 2)) / 2


# Each with its limits, and its largest error.
FUNCTIONS = {
    "erf": (lambda g, x: g.Erf(x), erf, (-1, 1), 1.4e-4),
    "erf_of_quotient": (lambda g, x: g.Erf(g.Div(x, 1.5)), lambda x: erf(x / 1.5), (-1, 1), 1.4e-4),
    "erf_of_product": (lambda g, x: g.Erf(g.Mul(x, 30.0)), lambda x: erf(x * 30), (-1, 1), 1.4e-4),
    "tanh": (lambda g, x: g.Tanh(x), np.tanh, (-1, 1), 1.3e-4),
    "sigmoid": (lambda g, x: g.Sigmoid(x), sigmoid, (0, 1), 3e-5),
    "gate": (lambda g, x: g.Mul(g.Sigmoid(x), 2.0), lambda x: 2 * sigmoid(x), (0, 2), 1.3e-4),
}


@pytest.mark.parametrize("name", FUNCTIONS)
def test_error_and_limits(name):
    """The product is exact: it is of each bfloat16 that is not tiny, and 16 factors near 1."""
    build, function, limits, error = FUNCTIONS[name]
    x = np.arange(1 << 16, dtype=np.uint16).view(bfloat16).astype(np.float32)
    x = x[~((abs(x) < 1e-30) & (x != 0))]
    factors = np.arange(16, 32) / 32
    g = Graph()
    g.output(build(g, g.MatMul(g.input(len(x), 2), g.constant([factors, factors]))))
    library = harness.Library(g.model(), "--precision", "bf16")
    with np.errstate(invalid="ignore"):
        products = x[:, None] * factors
        expected = function(products)
    for variant in variants.PRESENT:
        [y] = library.run([np.stack([x, np.zeros_like(x)], axis=1)], cpu=variant)
        np.testing.assert_allclose(y, expected, rtol=0, atol=error)
        assert np.all(y[products < -80] == limits[0])
        assert np.all(y[products > 80] == limits[1])
        assert np.all(y[products == 0] == function(0.0))
