"""What a session does for a program that repeats its steps."""

from ctypes import byref, c_int64

import numpy as np
import pytest

from support.binding import Session
from support.harness import Library

HISTORY = """
g (int64 count, float[n] x) => (float[m, n] history) {
    last, history = Loop(count, "", x) <body = step (int64 i, bool more, float[n] sum)
        => (bool still, float[n] next, float[n] seen) {
        still = Identity(more)
        [add] next = Add(sum, x)
        seen = Neg(next)
    }>
}"""
X = np.arange(100, dtype=np.float32)


def run_history(session, count):
    session.set_inputs(np.array(count, np.int64), X)
    np.testing.assert_array_equal(session.compute(), -np.outer(np.arange(count) + 2, X))


@pytest.mark.parametrize("options", [None, b"graphs=0", b"memory_limit=1M"])
def test_an_arena_keeps_its_contents_as_it_grows_on_emulated_cuda(machine, options):
    with Session(machine.install(HISTORY), options) as session:
        [allocations] = machine.changes(lambda: run_history(session, 200), "cuMemAlloc")
        assert 0 < allocations < 30
        for count in (3, 3, 3, 0, 200):
            assert machine.changes(lambda n=count: run_history(session, n), "cuMemAlloc") == [0]


def count_flops(library, count):
    with Session(library, b"profile=1") as session:
        run_history(session, count)
        total, flops = 0, c_int64()
        for step in range(library.api.lapidary_step_count(library.model)):
            session.call("get_step_profile", step, None, None, byref(flops), None)
            total += flops.value
        return total


def test_the_profile_sums_the_steps_of_a_loop(machine):
    for library in (Library(HISTORY), machine.install(HISTORY)):
        ten, twenty, thirty = (count_flops(library, count) for count in (10, 20, 30))
        assert thirty - twenty == twenty - ten >= 10 * X.size
