"""Random graphs in narrow arithmetic. LAPIDARY_SEEDS=100:2000 runs that range of seeds."""

import os

import numpy as np
import pytest

from e2e.precision.networks import save_samples
from e2e.tuned.compare import make_oracle
from e2e.tuned.random_graphs import random_graph
from support.targets import NATIVE

SEEDS = range(*map(int, os.environ.get("LAPIDARY_SEEDS", "0:8").split(":")))
# A graph may amplify an error, so these only tell a rounding from a wrong formula.
MODES = [("bf16", False, 0.05), ("int8", False, 0.15), ("int8", True, 0.15), ("int4", False, 0.5)]


@pytest.mark.parametrize("seed", SEEDS)
def test_random_graph(seed, tmp_path):
    graph = random_graph(seed)
    precision, calibrates, most = MODES[seed // 2 % len(MODES)]
    inputs = graph.data(0)
    save_samples(tmp_path, [{x.name: array for x, array in zip(graph.inputs, inputs, strict=True)}])
    options = "--precision", precision, *["--calibrate", tmp_path] * calibrates
    outputs = NATIVE.run(graph.model(dynamic=seed % 2 == 1), inputs, *options)
    oracle = make_oracle(graph, np.float32)
    for y, actual, expected in zip(graph.outputs, outputs, oracle(inputs), strict=True):
        error = np.linalg.norm(actual.astype(float) - expected)
        assert error <= most * np.linalg.norm(expected) + 1e-4, graph.describe(y)
