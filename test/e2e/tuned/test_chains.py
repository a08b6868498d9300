"""Long chains, whose sizes and indices would double at each op if they were only composed."""

import pytest

from e2e.tuned import compare
from e2e.tuned.graphs import Graph

LINKS = {
    "slice": lambda g, x: g.Slice(x, [1], [-1], [0]),
    "reflect": lambda g, x: g.Pad(x, [1, 1], None, [0], mode="reflect"),
    "shared": lambda g, x: g.Add(g.Tanh(x), x),
}


@pytest.mark.parametrize("link", LINKS)
def test_chain(link, back_end):
    g = Graph()
    x = g.input((50, 49, 77), 5)
    for _ in range(24):
        x = LINKS[link](g, x)
    g.output(x)
    compare.check(g, back_end, dynamic=True)
