"""The C API for state."""

import math
from concurrent.futures import ThreadPoolExecutor, wait
from ctypes import POINTER, byref, c_char_p, c_float, c_int32, c_int64, c_void_p, cast

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from e2e.runtime.machines import NON_BLOCKING, Machine
from e2e.runtime.sessions import MODEL, assert_fails
from e2e.state.models import (
    CONCAT,
    DECODERS,
    FLAG,
    GROUP_QUERY,
    HEADER,
    JOINED_HEADS,
    RECURRENT,
    SCATTER,
)
from support.binding import ARGUMENT, CANCELLED, DATA, MEMORY, TENSOR, address, describe_tensor
from support.numerics import real


def get_state(session, index):
    shape, rank, data = POINTER(c_int64)(), c_int32(), c_void_p()
    session.call("get_state", index, byref(shape), byref(rank), byref(data))
    sizes = shape[: rank.value]
    return np.float32(cast(data, POINTER(c_float))[: math.prod(sizes)]).reshape(sizes)


def get_states(session):
    return [get_state(session, index) for index in range(session.library.count("state"))]


def set_state(session, index, array):
    session.call("set_state", index, *describe_tensor(array, address(array)))


def get_length(session):
    length = c_int64()
    session.call("get_state_length", byref(length))
    return length.value


def describe_state(library, index):
    name, shape = c_char_p(), POINTER(c_int64)()
    dtype, rank, axis = c_int32(), c_int32(), c_int32()
    library.call("state_info", library.model, index, *map(byref, (name, dtype, shape, rank, axis)))
    return name.value.decode(), dtype.value, shape[: rank.value], axis.value


def assert_near(actual, expected):
    for array, wanted in zip(actual, expected, strict=True):
        assert_allclose(array, wanted, atol=2e-5, strict=True)


def test_what_a_model_says_of_its_states(load):
    library = load(CONCAT.model, *FLAG)
    assert [library.count(noun) for noun in ("input", "output", "state")] == [1, 1, 2]
    assert describe_state(library, 0) == ("past_key", 1, [-1, 2, -1, 8], 2)
    assert describe_state(load(RECURRENT.model, *FLAG), 0) == ("past_h", 1, [1, -1, 2], -1)
    index = c_int32()
    library.call("find_state", library.model, b"past_value", byref(index))
    assert index.value == 1
    find = library.call, "find_state", library.model, b"x", byref(index)
    assert_fails(ARGUMENT, "no state 'x'; the model has 0 'past_key', 1 'past_value'", *find)
    assert_fails(ARGUMENT, "there is no state 2", describe_state, library, 2)


def test_a_model_with_no_state(load):
    library = load(MODEL)
    assert library.count("state") == 0
    with library.session() as session:
        session.call("reset_state")
        session.call("truncate_state", c_int64(3))
        assert get_length(session) == 0
        assert_fails(ARGUMENT, "no --state was given", get_state, session, 0)


@pytest.mark.parametrize("name", DECODERS)
def test_a_state_is_read_and_set_in_the_models_layout(name, load):
    """Each step is also taken by a new session, from what the peer had before it."""
    decoder = DECODERS[name]
    library, before = load(decoder.model, *FLAG), []
    with library.session() as session:
        for step, (outputs, states) in zip(decoder.steps, decoder.feed_by_hand(), strict=True):
            session.evaluate(step)
            assert_near(get_states(session), states)
            with library.session() as other:
                for index, state in enumerate(before):
                    set_state(other, index, state)
                assert_near(other.evaluate(step), outputs)
            before = states


def test_a_state_that_does_not_suit_is_not_set(load):
    with load(CONCAT.model, *FLAG).session() as session:
        assert get_state(session, 0).shape == (0, 2, 0, 8)
        set_state(session, 0, kept := real(2, 2, 3, 8))
        for wrong in real(2, 2, 3, 4), real(2, 3, 8), np.float64(kept):
            assert_fails(TENSOR, "'past_key'", set_state, session, 0, wrong)
        assert_array_equal(get_state(session, 0), kept)
        assert get_length(session) == 3


@pytest.mark.parametrize("name", ["concat", "padded", "roomy", "recurrent"])
def test_a_reset_starts_again(name, load):
    decoder = DECODERS[name]
    with load(decoder.model, *FLAG).session() as session:
        first = [session.evaluate(step) for step in decoder.steps[:3]]
        session.call("reset_state")
        assert get_length(session) == 0
        assert not any(state.any() for state in get_states(session))
        for step, outputs in zip(decoder.steps, first, strict=False):
            assert_array_equal(session.evaluate(step)[0], outputs[0])


@pytest.mark.parametrize("decoder", [CONCAT, GROUP_QUERY], ids=["concat", "group_query"])
def test_truncating_takes_steps_back(decoder, load):
    expected = decoder.feed_by_hand()
    with load(decoder.model, *FLAG).session() as session:
        for step in decoder.steps[:4]:
            session.evaluate(step)
        length = get_length(session)
        session.call("truncate_state", c_int64(length + 1))
        assert get_length(session) == length == expected[3][1][0].shape[2]
        assert_fails(ARGUMENT, "negative", session.call, "truncate_state", c_int64(-1))
        session.call("truncate_state", c_int64(6))
        assert_near(get_states(session), expected[1][1])
        assert_near(session.evaluate(decoder.steps[2]), expected[2][0])


def test_truncating_leaves_a_state_of_fixed_size(load):
    model = """g (float[n] x, float[m] past_all, float past_sum)
              => (float[k] present_all, float present_sum) {
        present_all = Concat<axis = 0>(past_all, x)
        sum = ReduceSum<keepdims = 0>(x)
        present_sum = Add(past_sum, sum)
    }"""
    with load(model, *FLAG).session() as session:
        session.evaluate([np.float32([1, 2, 3])])
        session.call("truncate_state", c_int64(1))
        session.evaluate([np.float32([4])])
        assert [state.tolist() for state in get_states(session)] == [[1, 4], 10]


def test_a_batch_changes_only_after_a_reset(load):
    with load(CONCAT.model, *FLAG).session() as session:
        session.evaluate([real(2, 3, 16)])
        cause = "size 2 on axis 0, but these inputs call for 1; call lapidary_reset_state()"
        assert_fails(TENSOR, cause, session.evaluate, [real(1, 3, 16)])
        session.call("reset_state")
        session.evaluate([real(1, 3, 16)])
        assert get_state(session, 1).shape == (1, 2, 3, 8)


def test_an_output_that_the_next_run_could_not_take(load):
    model = "g (float[n] x, float[2] past_x) => (float[n] present_x) { present_x = Neg(x) }"
    with load(model, *FLAG).session() as session:
        session.evaluate([np.float32([1, 2])])
        cause = "is float32[2], but these inputs make output 'present_x' float32[3]"
        assert_fails(TENSOR, cause, session.evaluate, [real(3)])
        assert get_state(session, 0).tolist() == [-1, -2]


@pytest.mark.parametrize("kept", ["Constant<value = float[0, 1] {}>()", "Identity(past_x)"])
def test_a_branch_that_has_nothing_new_for_a_state(kept, load):
    """Optimum's merged decoders give such an empty placeholder for the encoder's keys."""
    model = f"""g (float[batch, 3] x, bool again, float[batch, 3] past_x)
               => (float[batch, 3] y, float[?, ?] present_x) {{
        y = Add(x, past_x)
        present_x = If(again) <then_branch = t () => (float[?, ?] a) {{ a = {kept} }},
                               else_branch = e () => (float[?, ?] b) {{ b = Neg(x) }}>
    }}"""
    first, later = real(2, 3), real(2, 3, seed=1)
    with load(model, *FLAG).session() as session:
        assert_array_equal(session.evaluate([first, np.array(False)])[0], first)
        for _ in range(2):
            assert_array_equal(session.evaluate([later, np.array(True)])[0], later - first)


@pytest.mark.parametrize("name", ["group_query", "padded", "roomy", "scatter", "ring", "merged"])
def test_a_run_that_fails_leaves_the_state(name, load):
    """Each step first fails at its last node, with other numbers for the cache."""
    decoder = DECODERS[name]
    with load(decoder.model, *FLAG).session() as session:
        for step, (outputs, _) in zip(decoder.steps, decoder.feed_by_hand(), strict=True):
            before = get_states(session)
            wrong = [step[0] + 1, *step[1:-1], np.array(9)]
            assert_fails(DATA, "out of range", session.evaluate, wrong)
            for state, old in zip(get_states(session), before, strict=True):
                assert_array_equal(state, old, strict=True)
            assert_near(session.evaluate(step), outputs)


@pytest.mark.parametrize(("decoder", "wrong"), [(SCATTER, 11), (SCATTER, -5), (GROUP_QUERY, 50)])
def test_a_wrong_position_leaves_the_state(decoder, wrong, load):
    with load(decoder.model, *FLAG).session() as session:
        session.evaluate(decoder.steps[0])
        before = get_states(session)
        x, positions, *rest = decoder.steps[2]
        step = [x, np.full_like(positions, wrong), *rest]
        assert_fails(DATA, "out of range", session.evaluate, step)
        for state, old in zip(get_states(session), before, strict=True):
            assert_array_equal(state, old, strict=True)


def test_a_run_that_is_cancelled_leaves_the_state(load):
    """The loop follows one state's update in place, and the other's in its spare buffer."""
    model = f"""{HEADER} g (float[1, 2] x, int64 steps, float[1, 3] past_a, float[1, 2] past_b)
                => (float[1, 3] y, float[1, 3] present_a, float[1, 2] present_b) {{
        present_a = TensorScatter<axis = 1>(past_a, x)
        present_b = Add(past_b, x)
        y = Loop<body = b (int64 i, bool go, float[1, 3] a) => (bool on, float[1, 3] t) {{
            on = Identity(go)  t = Neg(a)
        }}>(steps, , present_a)
    }}"""
    with load(model, *FLAG).session() as session, ThreadPoolExecutor(1) as thread:
        session.evaluate([np.float32([[1, 2]]), np.array(1)])
        run = thread.submit(session.evaluate, [np.float32([[7, 8]]), np.array(2**47)])
        wait([run], timeout=0.05)
        session.call("cancel")
        assert run.exception().status == CANCELLED
        assert [state.tolist() for state in get_states(session)] == [[[1, 2, 0]], [[1, 2]]]


def test_a_run_that_the_device_has_no_room_for_leaves_the_state():
    machine = Machine()
    with machine.install(CONCAT.model, *FLAG).session(memory_limit="64K", cublas=0) as session:
        session.evaluate(CONCAT.steps[0])
        assert_fails(MEMORY, "memory_limit", session.evaluate, [real(2, 200, 16)])
        assert_near(session.evaluate(CONCAT.steps[1]), CONCAT.feed_by_hand()[1][0])
    assert machine.count("objects") == machine.count("violations") == 0


def test_a_run_on_the_callers_stream_waits_to_know_that_it_succeeded():
    machine = Machine()
    with machine.install(SCATTER.model, *FLAG).session() as session:
        machine.activate()
        session.set_stream(machine.get("cuStreamCreate", NON_BLOCKING))
        session.set_device_output(0)
        session.set_inputs(*SCATTER.steps[0][:-1], np.array(9))
        assert_fails(DATA, "out of range", session.run)
        assert not get_state(session, 0).any()
    assert machine.count("violations") == 0


def test_a_cache_is_read_where_it_lies(load):
    with load(JOINED_HEADS.model, *FLAG).session(profile=1) as session:
        session.evaluate([real(2, 2, 100, 8)])
        (y,) = session.evaluate([x := real(2, 2, 1, 8)])
        total = sum(step.bytes for step in session.steps())
        assert total < 2 * get_state(session, 0).nbytes
        assert_array_equal(y[:, -1, 0], x.max(-1).ravel())


@pytest.mark.parametrize("name", ["group_query", "scatter"])
def test_rows_are_written_into_the_state_itself(name, load):
    decoder = DECODERS[name]
    with load(decoder.model, *FLAG).session(profile=1) as session:
        session.evaluate(decoder.steps[0])
        session.evaluate(decoder.steps[1])
        steps = session.steps()
    assert not any("copy of the past" in step.nodes for step in steps)
    writes = [step.bytes for step in steps if "routine" in step.nodes and step.bytes]
    assert writes and max(writes) < decoder.steps[1][0].nbytes * 3


@pytest.mark.parametrize(
    ("inputs", "node"),
    [
        ("", "Concat<axis = 2>(past_k, x)"),
        (", float[batch, 2, past, 8] past_v", "Attention(x, x, x, , past_k, past_v)"),
    ],
)
def test_a_step_touches_only_the_new_rows(inputs, node, load):
    results = "y, present_k, present_v" if inputs else "present_k"
    outputs = ", ".join(f"float[?, 2, ?, 8] {name}" for name in results.split(", ")[bool(inputs) :])
    model = f"""{HEADER} g (float[batch, 2, new, 8] x, float[batch, 2, past, 8] past_k{inputs})
                => ({outputs}) {{ {results} = {node} }}"""
    with load(model, *FLAG).session(profile=1) as session:
        session.evaluate([real(2, 2, 100, 8)])
        session.evaluate([x := real(2, 2, 1, 8)])
        states = session.library.count("state")
        assert sum(step.bytes for step in session.steps()) == states * 2 * x.nbytes
