"""State in a session, and a cache that is bound as both past and present."""

import tracemalloc

import numpy as np
import onnxruntime
import pytest

import lapidary_onnx as ort
from e2e.python.samples import open_session, serialize
from e2e.python.states import check_state, step
from e2e.runtime.samples import STEPS
from lapidary_onnx import errors

GROUPED = """<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
g (float[1, s, 32] q, float[1, s, 16] k, float[1, s, 16] v, float[1, 1, p, 16] past_key,
   float[1, 1, p, 16] past_value, int32[1] last, int32 total)
    => (float[1, s, 32] y, float[1, 1, t, 16] present_key, float[1, 1, t, 16] present_value) {
    y, present_key, present_value = com.microsoft.GroupQueryAttention<
        num_heads = 2, kv_num_heads = 1>(q, k, v, past_key, past_value, last, total)
}"""


def keeping(**state):
    return ort.SessionOptions(state=state or {"past": "present", "count": "next"})


def test_a_session_keeps_its_state():
    sessions = [open_session(STEPS, keeping()) for _ in range(2)]
    check_state(*sessions, errors.InvalidArgument)


def test_a_library_that_is_loaded_has_its_state(tmp_path):
    library = ort.compile(serialize(STEPS), tmp_path, keeping(), name="steps")
    check_state(ort.load(library), ort.load(library), errors.InvalidArgument)
    with pytest.raises(errors.NotImplemented, match="compile"):
        ort.load(library, keeping())


def test_the_cache_tells_states_apart():
    for options, kept in [(keeping(), 2), (keeping(count="next"), 1), (None, 0)]:
        session = open_session(STEPS, options)
        assert (len(session.get_states()), len(session.get_inputs())) == (kept, 3 - kept)


def test_a_model_with_no_state():
    session = open_session(STEPS)
    session.reset_state()
    session.truncate_state(0)
    assert session.get_state_length() == 0
    with pytest.raises(errors.InvalidArgument, match="no state is named 'past'"):
        session.get_state("past")


def test_wrong_options():
    with pytest.raises(errors.InvalidArgument, match="no output 'future'"):
        open_session(STEPS, keeping(past="future"))
    with pytest.raises(TypeError, match="must map inputs to outputs"):
        open_session(STEPS, ort.SessionOptions(state=["past=present"]))


def test_a_terminated_run_leaves_the_state():
    session, options = open_session(STEPS, keeping()), ort.RunOptions()
    step(session, 1, options)
    options.terminate = True
    with pytest.raises(errors.Fail, match="terminate"):
        step(session, 2, options)
    assert step(session, 4).tolist() == [5, 50]


def decode_in_one_buffer(engine, by_address):
    """Returns what attention gives in each step, the caches, and the most that a run allocated."""
    session = engine.InferenceSession(serialize(GROUPED))
    binding, random = session.io_binding(), np.random.default_rng(0)
    caches = {part: np.zeros((1, 1, 4096, 16), np.float32) for part in ("key", "value")}
    for part, cache in caches.items():
        if by_address:
            place = "cpu", 0, cache.dtype, cache.shape, cache.ctypes.data
            binding.bind_input(f"past_{part}", *place)
            binding.bind_output(f"present_{part}", *place)
        else:
            value = engine.OrtValue.ortvalue_from_numpy(cache)
            binding.bind_ortvalue_input(f"past_{part}", value)
            binding.bind_ortvalue_output(f"present_{part}", value)

    results, total, allocated = [], 0, 0
    for length in (3, 1, 1):
        total += length
        feed = {"last": np.int32([total - 1]), "total": np.array(total, np.int32)}
        for name, width in {"q": 32, "k": 16, "v": 16}.items():
            feed[name] = random.standard_normal((1, length, width), np.float32)
        for name, value in feed.items():
            binding.bind_cpu_input(name, value)
        binding.bind_output("y")
        tracemalloc.start()
        session.run_with_iobinding(binding)
        allocated = max(allocated, tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        results.append(binding.get_outputs()[-1].numpy().copy())
    return [*results, *caches.values()], allocated


@pytest.mark.parametrize("by_address", [False, True], ids=["value", "address"])
def test_past_and_present_in_one_buffer_are_not_copied(by_address):
    ours, allocated = decode_in_one_buffer(ort, by_address)
    theirs, _ = decode_in_one_buffer(onnxruntime, by_address)
    for actual, expected in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(actual, expected, rtol=1e-5, atol=1e-6)
    assert allocated < ours[-1].nbytes / 4
