"""Without --state, a caller may bind a cache's past and present to one buffer."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from e2e.runtime.machines import Machine
from e2e.state.conftest import load_native
from e2e.state.models import GROUP_QUERY_TEXT, HEADER, PADDED_STEPS, RING, ROOMY, SCATTER, Decoder
from support.numerics import real

OPEN = Decoder(GROUP_QUERY_TEXT.format("past", -1), ROOMY.first, PADDED_STEPS)
DECODERS = {"open": OPEN, "fixed": ROOMY, "scatter": SCATTER, "ring": RING}


def count_copied(session):
    return sum(step.bytes for step in session.steps() if "copy of the past" in step.nodes)


@pytest.mark.parametrize("name", DECODERS)
def test_a_shared_cache_is_not_copied(name):
    decoder = DECODERS[name]
    expected = decoder.feed_by_hand()
    first = len(expected[0][0])
    caches = [np.zeros(decoder.first, np.float32) for _ in expected[0][1]]
    with load_native(decoder.model).session(profile=1) as session:
        session.evaluate([*decoder.steps[0], *caches])
        assert count_copied(session) > 0
        for index, cache in enumerate(caches):
            session.set_output(first + index, cache)
        for step, (outputs, states) in zip(decoder.steps, expected, strict=True):
            actual = session.evaluate([*step, *caches])[:first]
            assert count_copied(session) == 0
            for y, wanted in zip(actual + caches, outputs + states, strict=True):
                assert_allclose(y, wanted, atol=2e-5)


def test_a_shared_cache_on_the_device():
    machine = Machine()
    cache = np.zeros(SCATTER.first, np.float32)
    with machine.install(SCATTER.model).session(profile=1) as session:
        machine.activate()
        pointer = machine.upload(cache)
        session.set_device_input(3, pointer, cache)
        session.set_device_output(1, pointer, cache.nbytes)
        for step, (outputs, _) in zip(SCATTER.steps, SCATTER.feed_by_hand(), strict=True):
            session.set_inputs(*step)
            assert_allclose(session.compute(), outputs[0], atol=2e-5)
            assert count_copied(session) == 0
    assert machine.count("violations") == 0


def test_rows_beyond_those_in_use_are_left_alone():
    """NaN there reaches no result, and those that a shorter sequence lacks are cleared."""
    caches = [np.full(OPEN.first, np.nan, np.float32) for _ in range(2)]
    outputs, states = OPEN.feed_by_hand()[0]
    with load_native(OPEN.model).session() as session:
        session.set_output(2, caches[0])
        session.set_output(3, caches[1])
        assert_allclose(session.evaluate([*OPEN.steps[0], *caches])[1], outputs[1], atol=2e-5)
    assert_allclose(caches[0][:, :, :7], states[0][:, :, :7])
    assert np.isnan(caches[0][:, :, 7:]).all()


SCATTERED = f"""{HEADER} g (float[1, 4] past, float[1, 2] x, int64[1] start)
                => (float[1, 4] present, float[1, 4] y) {{{{
    present = TensorScatter<axis = 1>(past, x, start)
    y = Sub(present, {{}})
}}}}"""


def test_a_past_that_another_node_reads_is_kept_until_the_end():
    cache = np.float32([[1, 2, 3, 4]])
    with load_native(SCATTERED.format("past")).session() as session:
        session.set_output(0, cache)
        _, y = session.evaluate([cache, np.float32([[10, 20]]), np.int64([1])])
    assert (cache.tolist(), y.tolist()) == ([[1, 10, 20, 4]], [[0, 8, 17, 0]])


@pytest.mark.parametrize(("x", "present"), [(0, 0), (6, 1)], ids=["another_input", "shifted"])
def test_a_buffer_that_overlaps_otherwise(x, present):
    memory = real(1, 8)
    expected = np.concatenate([memory[:, :1], memory[:, x : x + 2], memory[:, 3:4]], 1)
    with load_native(SCATTERED.format("present")).session() as session:
        session.set_output(0, result := memory[:, present : present + 4])
        session.evaluate([memory[:, :4], memory[:, x : x + 2], np.int64([1])])
    assert_array_equal(result, expected)
