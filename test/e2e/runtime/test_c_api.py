"""Each function of the C API, and each error that it can return."""

import os
from ctypes import POINTER, byref, c_char_p, c_float, c_int32, c_int64, c_void_p

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from e2e.runtime.machines import Machine
from e2e.runtime.sessions import FLOAT, LOOKUP, MODEL, SCALE, SHIFT, X, Y, assert_fails
from support.binding import (
    ARGUMENT,
    DATA,
    MEMORY,
    OPTION,
    STATE,
    TENSOR,
    UNSUPPORTED,
    Session,
    address,
    sizes,
)
from support.harness import LEVELS, Library


@pytest.fixture(scope="module", params=["x86", "cuda-emulated"])
def load(request):
    """Compiles a model for each target, and loads it."""
    return Library if request.param == "x86" else Machine().install


@pytest.fixture(scope="module")
def library(load):
    return load(MODEL)


@pytest.fixture(scope="module")
def cpu_library():
    return Library(MODEL)


@pytest.fixture
def session(library):
    with Session(library) as session:
        session.set_inputs(X, SHIFT)
        yield session


def describe(library, side, index):
    name, dtype, shape, rank = c_char_p(), c_int32(), POINTER(c_int64)(), c_int32()
    library.call(f"{side}_info", library.model, index, *map(byref, (name, dtype, shape, rank)))
    return name.value.decode(), dtype.value, shape[: rank.value]


def test_ports_are_described_with_required_inputs_first(library):
    assert library.api.lapidary_input_count(library.model) == 3
    assert library.api.lapidary_required_input_count(library.model) == 2
    assert library.api.lapidary_output_count(library.model) == 2
    assert [describe(library, "input", index) for index in range(3)] == [
        ("x", FLOAT, [-1, 4]),
        ("shift", FLOAT, [-1, 1]),
        ("scale", FLOAT, [4]),
    ]
    assert describe(library, "output", 1) == ("negated", FLOAT, [-1, 4])
    assert_fails(ARGUMENT, "no output 2; the model has 0 'y'", describe, library, "output", 2)
    assert_fails(ARGUMENT, "no input -1", describe, library, "input", -1)


@pytest.mark.parametrize("function", ["input_dim_name", "output_dim_name"])
def test_dimension_names(library, function):
    name = c_char_p()
    for axis, expected in enumerate([b"batch", b""]):
        library.call(function, library.model, 0, axis, byref(name))
        assert name.value == expected
    assert_fails(ARGUMENT, "no axis 2", library.call, function, library.model, 0, 2, byref(name))


def test_lookup_by_name(library):
    def find(side, name):
        index = c_int32()
        library.call(f"find_{side}", library.model, name, byref(index))
        return index.value

    assert find("input", b"scale") == 2
    assert find("output", b"negated") == 1
    assert_fails(ARGUMENT, "no input 'y'; the model has 0 'x', 1 'shift'", find, "input", b"y")
    assert_fails(ARGUMENT, "NULL", find, "input", None)


def test_a_long_message_is_cut_between_characters(library):
    name = ("x" + "\N{EURO SIGN}" * 1000).encode()
    library.api.lapidary_find_input(library.model, name, byref(c_int32()))
    assert library.api.lapidary_last_error().decode().startswith("there is no input")


def test_null_handles(library):
    assert_fails(ARGUMENT, "NULL", library.call, "run", None)
    assert_fails(ARGUMENT, "NULL", library.call, "session_create", None, None, byref(c_void_p()))
    assert_fails(ARGUMENT, "NULL", library.call, "session_create", library.model, None, None)
    assert library.api.lapidary_input_count(None) == -1
    library.api.lapidary_session_destroy(None)


def test_inputs_are_borrowed_and_stay_set(session):
    x = X.copy()
    session.set_input(0, x)
    assert_array_equal(session.compute(), Y)
    x[:] = 0
    assert_array_equal(session.compute(), np.broadcast_to(SHIFT, (2, 4)))


def test_an_optional_input_overrides_its_default_until_it_is_reset(session):
    ones = np.ones(4, np.float32)
    session.set_input(2, ones)
    assert_array_equal(session.compute(), X + SHIFT)
    session.call("reset_input", 2)
    assert_array_equal(session.compute(), Y)


def test_input_buffer(session):
    data = POINTER(c_float)()
    session.call("input_buffer", 0, FLOAT, sizes(2, 4), 2, byref(data))
    np.ctypeslib.as_array(data, (2, 4))[:] = -X
    assert_array_equal(session.compute(), SHIFT - X * SCALE)

    huge = (0, FLOAT, sizes(1 << 56, 4), 2, byref(data))
    assert_fails(MEMORY, "input 'x'", session.call, "input_buffer", *huge)


def test_an_empty_input_needs_no_data(session):
    session.call("set_input", 0, FLOAT, sizes(0, 4), 2, None, c_int64(0))
    session.call("set_input", 1, FLOAT, sizes(0, 1), 2, None, c_int64(0))
    assert session.compute().shape == (0, 4)


def test_buffers_need_only_their_elements_alignment(session):
    x, y = (np.zeros(9, np.float32)[1:].reshape(2, 4) for _ in range(2))
    x[:] = X
    session.set_input(0, x)
    session.set_output(0, y)
    session.run()
    assert_array_equal(y, Y)


@pytest.mark.parametrize(
    ("dtype", "shape", "data", "size", "status", "text"),
    [
        (7, (2, 4), 64, 64, TENSOR, "'x' is int64[2, 4], but the model takes float32[batch, 4]"),
        (-5, (2, 4), 64, 32, TENSOR, "(dtype -5)"),
        (FLOAT, (8,), 64, 32, TENSOR, "'x' has rank 1, but the model takes rank 2"),
        (FLOAT, (2, 5), 64, 40, TENSOR, "fixed when the model was compiled"),
        (FLOAT, (-1, 4), 64, 32, TENSOR, "actual size"),
        (FLOAT, (1 << 62, 4), 64, 0, TENSOR, "overflows"),
        (FLOAT, (2, 4), 64, 8, TENSOR, "'x' has 8 bytes, but float32[2, 4] takes 32"),
        (FLOAT, (2, 4), 66, 32, TENSOR, "not aligned to 4 bytes"),
        (FLOAT, (2, 4), None, 32, ARGUMENT, "NULL"),
    ],
)
def test_a_wrong_input_changes_nothing(session, dtype, shape, data, size, status, text):
    arguments = (0, dtype, sizes(*shape), len(shape), c_void_p(data), c_int64(size))
    assert_fails(status, text, session.call, "set_input", *arguments)
    assert_array_equal(session.compute(), Y)


def test_sizes_of_one_name_must_agree_only_as_the_nodes_need(session):
    session.set_input(1, np.tile(SHIFT, (2, 1)))
    assert_fails(TENSOR, "do not broadcast", session.run)
    session.set_input(1, SHIFT[:1])
    session.set_input(0, X[:1])
    assert_array_equal(session.compute(), Y[:1])


def test_calls_that_come_too_early(session):
    assert_fails(STATE, "until lapidary_run() succeeds", session.output, 0)
    session.run()
    session.call("reset_input", 1)
    assert_fails(STATE, "input 'shift' is not set", session.run)
    assert_fails(STATE, "until lapidary_run() succeeds", session.output, 0)


def test_an_index_out_of_range_in_the_data(load):
    library = load(LOOKUP)
    x = np.float32([1, 2, 3])
    assert_array_equal(library.run([x, np.int64([-1, 0])])[0], [3, 1])
    assert_fails(DATA, "lookup", library.run, [x, np.int64([0] * 100000 + [3])])


def test_sizes_that_do_not_broadcast(load):
    library = load("g (float[a] x, float[b] y) => (float[c] z) { [sum] z = Add(x, y) }")
    assert_fails(TENSOR, "sum", library.run, [np.zeros(2, np.float32), np.zeros(3, np.float32)])


def test_outputs_into_the_callers_buffers(session):
    y = np.zeros_like(Y)
    session.set_output(0, y)
    assert np.shares_memory(session.compute(), y)
    assert_array_equal(y, Y)
    session.call("set_output", 0, None, c_int64(0))
    assert not np.shares_memory(session.compute(), y)


def test_an_output_in_place_of_an_input(session):
    x = X.copy()
    session.set_input(0, x)
    session.set_output(0, x)
    session.run()
    assert_array_equal(x, Y)
    assert_array_equal(session.output(1), -X)


def test_wrong_output_buffers(session):
    y = np.zeros_like(Y)
    assert_fails(TENSOR, "not aligned", session.call, "set_output", 0, c_void_p(66), c_int64(32))
    assert_fails(ARGUMENT, "negative", session.call, "set_output", 0, address(y), c_int64(-1))
    session.set_output(0, y[:1])
    assert_fails(TENSOR, "'y' has 16 bytes, but float32[2, 4] takes 32", session.run)
    assert not y.any()
    session.set_output(0, y)
    session.set_output(1, y)
    assert_fails(TENSOR, "overlap", session.run)


def test_an_output_as_the_next_input(session):
    expected = X
    for _ in range(4):
        session.set_input(0, session.compute())
        assert_array_equal(session.output(1), -expected)
        expected = expected * SCALE + SHIFT
        assert_array_equal(session.output(0), expected)


@pytest.mark.parametrize(
    "options",
    [b"threads=3", b'threads="3"', b' ; profile = 0 ;threads= "3" ;', b"threads=1;threads=3"],
)
def test_option_syntax(cpu_library, options):
    with Session(cpu_library, options) as session:
        assert session.query("threads") == 3


@pytest.mark.parametrize(
    ("options", "text"),
    [
        (b"thread=2", "unknown option 'thread'; write key=value;key=value with the keys threads"),
        (b"threads", "malformed option 'threads'"),
        (b'threads="2', "malformed"),
        (b'threads="2"x', "malformed"),
        (b'threads="2;3"', "'threads' is '2;3'"),
        (b"threads=", "1 to 1024"),
        (b"threads=0", "1 to 1024"),
        (b"threads=-1", "1 to 1024"),
        (b"threads=4294967298", "1 to 1024"),
        (b"cpu=avx2", "x86-64-v2, x86-64-v3 or x86-64-v4"),
        (b"cpu=x86-64-v3-bf16", "may end in -plain or -vnni"),
        (b"profile=yes", "0 or 1"),
        (b"device=-1", "from 0"),
        (b"device=cuda:0", "from 0"),
        (b"graphs=off", "0 or 1"),
        (b"memory_limit=0", "K, M or G"),
        (b"memory_limit=G", "K, M or G"),
        (b"memory_limit=1.5G", "K, M or G"),
        (b"memory_limit=8589934592G", "K, M or G"),
    ],
)
def test_wrong_options(library, options, text):
    assert_fails(OPTION, text, Session, library, options)


def test_the_seed_decides_a_sessions_draws():
    library = Library("g () => (float[8] y) { y = RandomUniform<shape = [8]>() }")

    def draw(options):
        with Session(library, options) as session:
            return [session.compute().tolist() for _ in range(2)]

    first, second = draw(None)
    assert first != second
    assert draw(b"seed=0") == [first, second] != draw(b"seed=1")
    assert_fails(OPTION, "0 to 2^48 - 1", Session, library, b"seed=281474976710656")


def test_threads_default_to_the_cores_that_the_process_may_use(cpu_library):
    allowed = os.sched_getaffinity(0)
    os.sched_setaffinity(0, {min(allowed)})
    try:
        with Session(cpu_library) as session:
            assert session.query("threads") == 1
    finally:
        os.sched_setaffinity(0, allowed)


def test_the_best_level_under_the_cap_is_picked(cpu_library):
    best = 1 + sum(not level.emulated for level in LEVELS)
    for cap in (2, 3, 4):
        with Session(cpu_library, f"cpu=x86-64-v{cap}".encode()) as session:
            assert session.query("cpu_level") == min(cap, best)


@pytest.mark.parametrize(
    "option", [b"device=0", b"gpu=sm_80", b"memory_limit=1G", b"graphs=0", b"cublas=0"]
)
def test_a_cpu_model_refuses_the_options_of_a_gpu(cpu_library, option):
    assert_fails(OPTION, "--target cuda", Session, cpu_library, option)


def test_a_cpu_model_refuses_the_functions_of_a_gpu(cpu_library):
    calls = {
        "describe_device": [None],
        "set_device_input": [0, FLOAT, sizes(0, 4), 2, None, c_int64(0)],
        "set_device_output": [0, None, c_int64(0)],
        "get_device_output": [0, None, None, None],
        "set_stream": [None],
        "reset_stream": [],
        "synchronize": [],
    }
    with Session(cpu_library) as session:
        assert session.query("device") == -1
        for function, arguments in calls.items():
            assert_fails(UNSUPPORTED, "--target cuda", session.call, function, *arguments)


def test_no_variant_fits():
    library = Library(MODEL, "--cpu", "x86-64-v4")
    assert_fails(UNSUPPORTED, "the model needs x86-64-v4", Session, library, b"cpu=x86-64-v3")


def test_profile(library, session):
    nodes, nanoseconds, moved = c_char_p(), c_int64(), c_int64()
    fields = (byref(nodes), byref(nanoseconds), None, byref(moved))
    assert_fails(STATE, "profile=1", session.call, "get_step_profile", 0, *fields)

    count = library.api.lapidary_step_count(library.model)
    with Session(library, b"profile=1") as profiled:
        profiled.set_inputs(X, SHIFT)
        profiled.run()
        names = b""
        for step in range(count):
            profiled.call("get_step_profile", step, *fields)
            assert (nanoseconds.value > 0) == (moved.value > 0)
            names += nodes.value * (moved.value > 0)
        # The steps of the version for unequal batches have not run.
        assert names.count(b"multiply") == 1
        assert_fails(ARGUMENT, "no step", profiled.call, "get_step_profile", count, *fields)
