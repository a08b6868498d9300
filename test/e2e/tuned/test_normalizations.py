"""Softmax and the norms, whose statistics fuse along one axis and not along the others."""

from e2e.tuned.graphs import Graph
from e2e.tuned.layers import layer_norm

SIZES = (3, 1, 5), (9, 2, 17), (67, 1, 15)


def test_softmax_on_each_axis(check):
    g = Graph()
    x = g.input(*SIZES)
    g.output(g.Softmax(x, axis=0), g.LogSoftmax(x, axis=1), g.Softmax(g.Mul(x, 30.0), axis=2))
    check(g)


def test_layer_norm_from_each_axis(check):
    g = Graph()
    x = g.input(*SIZES)
    g.output(layer_norm(g, x, 0), layer_norm(g, x, 1), layer_norm(g, g.Add(x, g.input(*SIZES))))
    g.output(layer_norm(g, g.Transpose(x, perm=[0, 2, 1])))
    check(g)
