"""Random graphs. LAPIDARY_SEEDS=100:2000 runs that range of seeds in place of the first few."""

import os

import pytest

from harness import LEVELS
from tuned import compare
from tuned.random_graphs import random_graph

SEEDS = range(*map(int, os.environ.get("LAPIDARY_SEEDS", "0:18").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed):
    compare.check(random_graph(seed), LEVELS[seed % len(LEVELS)], dynamic=seed % 2 == 1)
