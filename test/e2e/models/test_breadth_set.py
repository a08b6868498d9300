"""Each model of the breadth set compiles as it is, and agrees with its oracle."""

import pytest

import models
from breadth import oracle
from support import harness


def marked(model):
    is_small = model.name.startswith(("silero", "sklearn"))
    return pytest.param(model, marks=[] if is_small else [pytest.mark.full_size], id=str(model))


@pytest.mark.parametrize("model", [*map(marked, models.select(models.BREADTH_SET))])
def test_agrees_with_its_oracle(model, back_end, scratch):
    files = model.fetch().path, "--inputs", model.data_set, "--outputs", scratch
    harness.lapidary("run", *files, *back_end.run_options, environment=back_end.environment)
    proto = harness.load(model.path)
    actual, expected = (oracle.load_outputs(proto.graph, x) for x in (scratch, model.data_set))
    assert oracle.mismatches(model.name, proto, actual, expected) == []
