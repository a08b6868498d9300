"""Winograd's tiles multiply a layer's weights, which a large model allows only for a clear gain."""

import json

import numpy as np
import pytest

from e2e.tuned.graphs import Graph
from e2e.tuned.layers import same_conv
from support import harness

CHANNELS = 256
FILTER_BYTES = 4 * 9 * CHANNELS**2


def count_copies(folder, side, table_rows):
    """How many times a filter's size it takes in the library, in a model that has a table too."""
    g = Graph()
    g.output(same_conv(g, g.input((1, 2, 3), CHANNELS, side, side), CHANNELS))
    g.output(g.Add(g.input(1024), g.constant(np.ones((table_rows, 1024), np.float32))))
    model = harness.save(g.model(dynamic=True), folder)
    report = json.loads(harness.lapidary("check", model, "--json").stdout)
    return round((report["weight_bytes"] - 4096 * table_rows) / FILTER_BYTES)


@pytest.mark.parametrize(
    ("side", "table_rows", "copies"), [(7, 1, 5), (7, 33_000, 1), (28, 33_000, 5)]
)
def test_a_large_model_grows_only_where_one_image_gains(side, table_rows, copies, tmp_path):
    assert count_copies(tmp_path, side, table_rows) == copies
