"""Random graphs. LAPIDARY_SEEDS=100:2000 runs that range of seeds in place of the first few."""

import os

import pytest

from e2e.tuned import compare
from e2e.tuned.random_graphs import random_graph
from support.targets import CPU_LEVELS, NATIVE

SEEDS = range(*map(int, os.environ.get("LAPIDARY_SEEDS", "0:18").split(":")))


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.products
def test_random_graph(seed, back_end):
    target = CPU_LEVELS[seed % len(CPU_LEVELS)] if back_end is NATIVE else back_end
    compare.check(random_graph(seed), target, dynamic=seed % 2 == 1)
