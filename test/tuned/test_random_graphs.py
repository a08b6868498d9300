"""Random graphs. LAPIDARY_SEEDS=100:2000 runs that range of seeds in place of the first few."""

import os

import pytest

from targets import CPU_LEVELS, NATIVE
from tuned import compare
from tuned.random_graphs import random_graph

SEEDS = range(*map(int, os.environ.get("LAPIDARY_SEEDS", "0:18").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.products
def test_random_graph(seed, back_end):
    target = CPU_LEVELS[seed % len(CPU_LEVELS)] if back_end is NATIVE else back_end
    compare.check(random_graph(seed), target, dynamic=seed % 2 == 1)
