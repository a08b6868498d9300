"""The module that --bindings python writes."""

import importlib.util
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import onnxruntime
import pytest
from onnx import TensorProto, helper

from e2e.python.states import check_state
from e2e.runtime.samples import DIVIDE, METADATA_FIELDS, ODD_NAMES, STATES, STEPS, with_metadata
from support.binding import CANCELLED
from support.harness import lapidary, make_model, parse, save

CONTAINERS = """<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
g (float[n, 2] x, seq(int64[]) list, map(string, float) counts, optional(float[1]) maybe,
   string[k] texts, float[1] bias)
    => (seq(map(int64, float)) named, seq(int64[]) longer, float[1, 2] vector, bool given,
        string[k] doubled) <float[1] bias = {0.5}> {
    shifted = Add(x, bias)
    named = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 9]>(shifted)
    shape = Shape(x)
    longer = SequenceInsert(list, shape)
    vector = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(counts)
    given = OptionalHasElement(maybe)
    doubled = StringConcat(texts, texts)
}"""


@pytest.fixture
def load(tmp_path, monkeypatch):
    def load(model, *flags):
        options = ["-o", tmp_path, "--bindings", "python", "--cpu", "native", *flags]
        lapidary("compile", save(model, tmp_path, "net"), *options)
        spec = importlib.util.spec_from_file_location("net", tmp_path / "net.py")
        monkeypatch.setitem(sys.modules, "net", importlib.util.module_from_spec(spec))
        spec.loader.exec_module(sys.modules["net"])
        return sys.modules["net"]

    return load


def identities(ports):
    return make_model(helper.make_graph([], "g", ports, ports), 25)


def test_it_takes_and_gives_what_onnxruntime_does(load):
    ours = load(CONTAINERS).InferenceSession()
    theirs = onnxruntime.InferenceSession(parse(CONTAINERS).SerializeToString())
    for ports in ("get_inputs", "get_outputs", "get_overridable_initializers"):
        mine, other = (getattr(session, ports)() for session in (ours, theirs))
        assert [(p.name, p.type) for p in mine] == [(p.name, p.type) for p in other]
    assert ours.get_inputs()[0].shape == ["n", 2]
    mine, other = ours.get_modelmeta(), theirs.get_modelmeta()
    for field in (name for name in dir(other) if not name.startswith("_")):
        assert getattr(mine, field) == getattr(other, field)

    feed = {"x": np.float32([[1, 2], [3, 4]]), "list": [np.int64([5]), np.int64([6, 7])]}
    feed |= {"counts": {"b": 2.0, "c": 3.0}, "texts": np.array(["é", ""], object)}
    for extra in ({"maybe": np.float32([1]), "bias": np.float32([8])}, {}):
        np.testing.assert_equal(ours.run(None, feed | extra), theirs.run(None, feed | extra))
    assert ours.run(["doubled", "given"], feed | {"texts": ["a\0"]})[0].tolist() == ["a\0a\0"]


def test_metadata(load):
    model = with_metadata(DIVIDE)
    assert vars(load(model).Session().get_modelmeta()) == {
        **METADATA_FIELDS,
        "custom_metadata_map": {"labels": "cat\ndog", "raw\0key": "a\0\udcffz", "": ""},
    }


def test_every_dtype_comes_back_the_same(load):
    codes = [code for code in range(1, 27) if code != TensorProto.STRING]
    session = load(
        identities([helper.make_tensor_value_info(f"t{c}", c, [1, "n"]) for c in codes])
    ).Session()
    for values in ([1, 0, -1, 1, 2], []):
        feed = {
            f"t{c}": np.int8([values]).astype(helper.tensor_dtype_to_np_dtype(c)) for c in codes
        }
        for given, taken in zip(feed.values(), session.run(None, feed), strict=True):
            assert (taken.dtype, taken.shape) == (given.dtype, given.shape)
            np.testing.assert_equal(taken.astype(np.complex128), given.astype(np.complex128))


def test_arrays_in_any_layout_and_outputs_that_last(load):
    with load(DIVIDE).Session(threads=2, profile=True) as session:
        x = np.arange(8, dtype=np.float32)
        [first] = session.run(None, {"x": x[::-2], "y": np.full(4, 2, ">f4")})
        unaligned = np.frombuffer(b"\0" + x.tobytes(), np.float32, offset=1)
        [second] = session.run(["z"], {"x": unaligned, "y": [1] * 8})
    assert first.tolist() == [3.5, 2.5, 1.5, 0.5] and second.tolist() == x.tolist()


def test_threads_take_turns(load):
    session = load(DIVIDE).Session()

    def is_right(size):
        x = np.full(size, size, np.float32)
        return np.array_equal(session.run(None, {"x": x, "y": np.ones_like(x)})[0], x)

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(is_right, range(1000, 200_000, 1000)))


def test_mistakes_are_named(load):
    module = load(DIVIDE)
    session, x = module.Session("seed=1", threads=np.int64(1), profile=True), np.float32([1])
    session.run(None, {"x": x, "y": x})
    for error, message, call in [
        (module.LapidaryError, r"unknown option 'speed'.*threads", lambda: module.Session(speed=1)),
        (module.LapidaryError, "must be 1 to 1024", lambda: module.Session(threads="many")),
        (module.LapidaryError, "unknown option 'providers'", lambda: module.Session(providers=[])),
        (module.LapidaryError, "'y'", lambda: session.run(None, {"x": x})),
        (TypeError, "'y' is float64", lambda: session.run(None, {"x": x, "y": np.ones(1)})),
        (ValueError, r"'w'.*\['x', 'y'\]", lambda: session.run(None, {"w": x})),
        (ValueError, r"'w'.*\['z'\]", lambda: session.run(["w"], {"x": x, "y": x})),
    ]:
        with pytest.raises(error, match=message):
            call()
    session.close()
    session.close()
    with pytest.raises(ValueError, match="closed"):
        session.run(None, {"x": x, "y": x})


def test_names_stay_text(load):
    ports = [helper.make_tensor_value_info(name, TensorProto.FLOAT, []) for name in ODD_NAMES]
    feed = {name: np.float32(i) for i, name in enumerate(ODD_NAMES)}
    assert load(identities(ports)).Session().run(ODD_NAMES, feed) == list(feed.values())


@pytest.mark.parametrize("name", ["class", "random"])
def test_a_name_that_python_has_taken_is_refused(tmp_path, name):
    command = "compile", save(DIVIDE, tmp_path, name), "-o", tmp_path, "--bindings", "python"
    assert "--name" in lapidary(*command, status=2).stderr


def test_another_thread_cancels_a_run(load):
    net = load("""g (int64 steps, float[1] x) => (float[1] y) <bool yes = {1}> {
        y = Loop<body = b (int64 i, bool go, float[1] a) => (bool on, float[1] t) {
            on = Identity(go)  t = Neg(a)
        }>(steps, yes, x)
    }""")
    with net.Session() as session, ThreadPoolExecutor(1) as thread:
        run = thread.submit(session.run, None, {"steps": 2**47, "x": [1]})
        with pytest.raises(TimeoutError):
            run.result(timeout=0.05)
        session.cancel()
        assert run.exception().code == CANCELLED
        session.resume()
        assert session.run(None, {"steps": 3, "x": [1]}) == [-1]
    session.cancel()


def test_state(load):
    net = load(STEPS, *STATES)
    with net.Session() as session:
        check_state(session, net.Session(), (net.LapidaryError, TypeError, ValueError))
    with pytest.raises(ValueError, match="closed"):
        session.reset_state()
