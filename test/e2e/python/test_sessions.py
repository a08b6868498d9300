"""Sessions, beside ONNX Runtime's where a program could tell the difference."""

import gc
import re
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from queue import SimpleQueue
from types import MappingProxyType

import numpy as np
import onnx
import onnxruntime
import pytest

import lapidary_onnx as ort
from e2e.python.samples import AFFINE, COUNT, X, Y, finish, open_session, serialize, start_program
from lapidary_onnx import errors
from support import harness

PORTS = """
<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
g (float[batch, ?, 2] x, seq(int64[?]) list, optional(float[2]) maybe, map(string, float) table,
   float[n, 2] scores, string text)
  => (float[rows, columns, 2] y, seq(int64[?]) same, bool has, float[1, 2] row,
      seq(map(int64, float)) maps, string echo) {
    y = Neg (x)
    same = Identity (list)
    has = OptionalHasElement (maybe)
    row = ai.onnx.ml.DictVectorizer <string_vocabulary = ["a", "b"]> (table)
    maps = ai.onnx.ml.ZipMap <classlabels_int64s = [7, 9]> (scores)
    echo = Identity (text)
}
"""


def describe(arguments):
    return [(argument.name, argument.type, argument.shape) for argument in arguments]


@pytest.mark.parametrize("text", [AFFINE, PORTS], ids=["affine", "ports"])
def test_describes_a_model_as_the_peer_does(text):
    ours, theirs = (module.InferenceSession(serialize(text)) for module in (ort, onnxruntime))
    for getter in ("get_inputs", "get_outputs", "get_overridable_initializers"):
        assert describe(getattr(ours, getter)()) == describe(getattr(theirs, getter)())
    assert ours.get_providers() == theirs.get_providers()
    assert ours.get_provider_options() == theirs.get_provider_options()


def spell_out(value):
    if isinstance(value, np.ndarray):
        return value.dtype, value.shape, value.tolist()
    return list(map(spell_out, value)) if isinstance(value, list) else repr(value)


def test_every_kind_of_value_is_the_peers():
    feed = {
        "x": np.ones((2, 1, 2), np.float32),
        "list": [np.int64([1, 2]), np.int64([])],
        "table": {"b": 2.5},
        "scores": [[0.25, 0.75], [1, 0]],
        "text": np.array("naïve"),
    }
    ours, theirs = (
        m.InferenceSession(serialize(PORTS)).run(None, feed) for m in (ort, onnxruntime)
    )
    assert list(map(spell_out, ours)) == list(map(spell_out, theirs))


def test_metadata_is_the_peers():
    model = harness.parse(AFFINE)
    model.producer_name, model.domain, model.model_version = "maker", "org.example", 1 << 40
    model.doc_string, model.graph.doc_string = "of the model", "of the graph"
    onnx.helper.set_model_props(model, {"character": "你\n好\0!", "": "empty"})
    ours, theirs = (
        module.InferenceSession(model.SerializeToString()).get_modelmeta()
        for module in (ort, onnxruntime)
    )
    names = [name for name in dir(theirs) if not name.startswith("_")]
    assert "custom_metadata_map" in names
    assert {name: getattr(ours, name) for name in names} == {
        name: getattr(theirs, name) for name in names
    }


def test_a_model_is_a_path_or_bytes(tmp_path, monkeypatch):
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE_SIZE", "0")
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE", str(tmp_path))
    path = harness.save(AFFINE, tmp_path, "-odd; näme")
    monkeypatch.chdir(tmp_path)
    for model in (path, str(path), path.name, path.read_bytes()):
        assert (ort.InferenceSession(model).run(["y"], {"x": X})[0] == Y).all()
    with pytest.raises(errors.NoSuchFile, match="missing"):
        ort.InferenceSession("missing.onnx")
    with pytest.raises(TypeError, match="a path or bytes"):
        ort.InferenceSession(harness.parse(AFFINE))


def test_outputs_come_as_they_are_named():
    session = open_session(AFFINE)
    twice, y = session.run(("twice", "y"), MappingProxyType({"x": X}))
    assert (twice.tolist(), y.tolist()) == ([2, 4, 6], Y.tolist())
    assert len(session.run([], {"x": X})) == 2


def test_a_default_comes_back_after_it_was_overridden():
    session = open_session(AFFINE)
    assert (session.run(None, {"x": X, "bias": np.zeros(3, np.float32)})[0] == X).all()
    assert (session.run(None, {"x": X})[0] == Y).all()


def test_results_outlive_later_runs_and_the_session():
    session = open_session(AFFINE)
    first = session.run(None, {"x": X})
    session.run(None, {"x": -X, "bias": X[1]})
    session.run(["y"], {"x": np.zeros((1000, 3), np.float32), "bias": X[0]})
    del session
    gc.collect()
    assert (first[0].tolist(), first[1].tolist()) == (Y.tolist(), [2, 4, 6])
    assert all(y.flags.owndata and y.flags.writeable for y in first)


def test_a_run_keeps_no_reference():
    session, x = open_session(AFFINE), X.copy()
    before = sys.getrefcount(x)
    [y, twice] = session.run(None, {"x": x})
    with pytest.raises(errors.InvalidArgument):
        session.run(None, {"x": x, "bias": X})
    assert (sys.getrefcount(x), sys.getrefcount(y), sys.getrefcount(twice)) == (before,) * 3


def test_an_input_is_not_copied(tmp_path):
    model = harness.save(
        "g (float[n] x) => (float y) { y = ReduceMax <keepdims = 0> (x) }", tmp_path
    )
    source = """
        from resource import RUSAGE_SELF, getrusage
        session, x = ort.InferenceSession(sys.argv[1]), np.ones(1 << 25, np.float32)
        before = getrusage(RUSAGE_SELF).ru_maxrss
        assert session.run(None, {"x": x}) == [1]
        print(1024 * (getrusage(RUSAGE_SELF).ru_maxrss - before) / x.nbytes)
    """
    assert float(finish(start_program(source, model))) < 0.1


@pytest.mark.parametrize(
    ("names", "feed", "error", "message"),
    [
        (None, {}, ValueError, r"\['x'\] are missing"),
        (None, {"x": X, "z": X}, errors.InvalidArgument, "no input is named 'z'"),
        (["z"], {"x": X}, errors.InvalidArgument, r"no output is named 'z'.*\['y', 'twice'\]"),
        ("y", {"x": X}, TypeError, "a list of names"),
        (None, [X], TypeError, "must map names to values"),
        (None, {"x": None}, errors.InvalidArgument, "'x': it is None"),
        (
            None,
            {"x": X.astype(float)},
            errors.InvalidArgument,
            r"tensor\(double\).*tensor\(float\)",
        ),
        (None, {"x": X.T}, errors.InvalidArgument, "'x'"),
        (None, {"x": [[1, 2, 3], [4]]}, errors.InvalidArgument, "input 'x'"),
        (None, {"x": object()}, errors.InvalidArgument, "input 'x'"),
    ],
)
def test_a_bad_call_raises_and_does_no_harm(names, feed, error, message):
    session = open_session(AFFINE)
    with pytest.raises(error, match=message) as caught:
        session.run(names, feed)
    assert "lapidary_" not in str(caught.value)
    assert (session.run(None, {"x": X})[0] == Y).all()


def test_a_scalar_may_have_the_shape_of_one_element():
    assert open_session(COUNT).run(None, {"n": np.int64([3])}) == [3]


def test_what_has_a_type_of_its_own_is_not_converted():
    class Column:
        def __array__(self, dtype=None, copy=None):
            return np.array(2.9, dtype)

    with pytest.raises(errors.InvalidArgument, match=r"tensor\(double\)"):
        open_session(COUNT).run(None, {"n": Column()})


def test_an_index_out_of_range_names_its_node():
    session = open_session("g (float[3] x, int64 i) => (float y) { [pick] y = Gather (x, i) }")
    with pytest.raises(errors.InvalidArgument, match="pick"):
        session.run(None, {"x": X[0], "i": 3})


def test_each_phrase_for_c_that_is_translated_is_the_runtimes():
    text = "".join(path.read_text() for path in (harness.ROOT / "runtime").rglob("*.c"))
    joined = re.sub(r'"\s+"', "", text)
    assert [phrase for phrase in ort._marshal._PHRASES if phrase not in joined] == []


def test_a_rejection_has_the_compilers_message():
    with pytest.raises(
        ort.CompileError, match=r"the model: error: node 'odd'.*Frobnicate"
    ) as caught:
        open_session("g (float x) => (float y) { [odd] y = Frobnicate (x) }")
    assert all(isinstance(caught.value, kind) for kind in (errors.Fail, errors.InvalidGraph))
    with pytest.raises(errors.InvalidProtobuf):
        ort.InferenceSession(b"\xff no model")


def test_threads_get_their_own_results():
    session = open_session(AFFINE)

    def work(rows):
        x = np.full((rows, 3), rows, np.float32)
        return all((session.run(None, {"x": x})[0] == x + Y[0] - X[0]).all() for _ in range(50))

    with ThreadPoolExecutor(8) as pool:
        assert all(pool.map(work, range(1, 40_000, 2_500)))


def test_a_run_lets_others_run_and_can_be_terminated():
    session, options = open_session(COUNT), ort.RunOptions()
    with ThreadPoolExecutor(2) as pool:
        endless = [pool.submit(session.run, None, {"n": 1 << 62}, options) for _ in range(2)]
        while not all(run.running() for run in endless):
            time.sleep(0.01)
        assert session.run(None, {"n": 5}) == [5]
        options.terminate = True
        for run in endless:
            with pytest.raises(errors.Fail, match=r"RunOptions\.terminate"):
                run.result()
    with pytest.raises(errors.Fail):
        session.run(None, {"n": 5}, options)
    assert session.run(None, {"n": 6}) == [6]
    options.terminate = False
    assert session.run(None, {"n": 7}, options) == [7]


def test_run_async_calls_back():
    session, answers = open_session(COUNT), SimpleQueue()

    def note(*answer):
        answers.put((*answer, threading.current_thread() is threading.main_thread()))

    session.run_async(None, {"n": 3}, note, "mine")
    assert answers.get() == ([3], "mine", "", False)
    session.run_async(None, {}, note, None)
    assert "missing" in answers.get()[2]


def test_a_forked_child_and_an_exit_during_a_run(tmp_path):
    source = """
        import os, threading, warnings
        warnings.simplefilter("ignore", DeprecationWarning)
        session, x = ort.InferenceSession(sys.argv[1]), np.ones((1 << 18, 3), np.float32)
        def work():
            while True:
                session.run(None, {"x": x})
        threading.Thread(target=work, daemon=True).start()
        expected = session.run(None, {"x": x})[0]
        if os.fork() == 0:
            os._exit(not (session.run(None, {"x": x})[0] == expected).all())
        print(os.wait()[1])
    """
    assert finish(start_program(source, harness.save(AFFINE, tmp_path))) == "0\n"


def test_random_numbers_differ_unless_they_are_seeded(monkeypatch):
    def draw():
        text = "g () => (float[8] y) { y = RandomUniform <shape = [8]> () }"
        return open_session(text).run(None, {})[0].tolist()

    assert draw() != draw()
    monkeypatch.setattr(ort._options._defaults, "seed", None)
    ort.set_seed(-5)
    assert draw() == draw()


REPLACED = """
    import onnxruntime
    from onnxruntime.capi.onnxruntime_inference_collection import InferenceSession
    assert onnxruntime.InferenceSession is InferenceSession
    from onnxruntime.capi.onnxruntime_pybind11_state import InvalidArgument
    assert (InferenceSession, InvalidArgument) == (ort.InferenceSession, ort.errors.InvalidArgument)
"""


def test_it_replaces_the_peers_sessions_and_keeps_its_tools():
    source = f"""
    ort.replace_onnxruntime()
    {REPLACED}
    from onnxruntime.quantization import quantize_dynamic
    """
    finish(start_program(source))


def test_it_stands_in_for_a_peer_that_is_not_installed():
    source = f"""
    sys.path[:] = [path for path in sys.path if "site-packages" not in path]
    ort.replace_onnxruntime()
    {REPLACED}
    from onnxruntime.transformers.io_binding_helper import TypeHelper
    assert TypeHelper.ort_type_to_numpy_type("tensor(float16)") is np.float16
    """
    finish(start_program(source))
