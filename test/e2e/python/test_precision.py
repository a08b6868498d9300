"""The options precision, calibrate and tolerance, and what the cache makes of samples."""

import shutil

import numpy as np
import onnx
import pytest

import lapidary_onnx as ort
from lapidary_onnx import _cache, errors
from support import harness

# Of a convolution, whose inputs int8 scales by the samples.
CHANNELS, SIDE = 64, 16
RANDOM = np.random.default_rng(0)
WEIGHTS = RANDOM.uniform(-1, 1, (CHANNELS, CHANNELS, 1, 1)).astype(np.float32)
X, *SAMPLES = RANDOM.uniform(-1, 1, (7, 1, CHANNELS, SIDE, SIDE)).astype(np.float32)
Y = np.einsum("nchw,mc->nmhw", X, WEIGHTS[..., 0, 0])
# The input has the name of the first argument of np.savez.
FEEDS = [{"file": sample} for sample in SAMPLES]


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def model(tmp_path):
    """With external data, which the compiler announces as it does samples."""
    image = f"float[1, {CHANNELS}, {SIDE}, {SIDE}]"
    proto = harness.parse(f"g ({image} file) => ({image} y) {{ y = Conv (file, w) }}")
    proto.graph.initializer.append(onnx.numpy_helper.from_array(WEIGHTS, "w"))
    path = tmp_path / "model" / "m.onnx"
    path.parent.mkdir()
    onnx.save(proto, path, save_as_external_data=True, location="weights")
    return path


def save_sample(folder, index, sample):
    data_set = folder / f"test_data_set_{index}"
    data_set.mkdir(parents=True, exist_ok=True)
    onnx.save_tensor(onnx.numpy_helper.from_array(sample, "file"), data_set / "input_0.pb")


def evaluate(session):
    return session.run(None, {"file": X})[0]


def error_of(session):
    return np.linalg.norm(evaluate(session) - Y) / np.linalg.norm(Y)


def open_session(model, **options):
    return ort.InferenceSession(model, ort.SessionOptions(**options))


def in_int8(model, samples):
    return open_session(model, precision="int8", calibrate=samples)


def test_the_default_is_exact_and_has_no_report(model):
    session = open_session(model)
    assert error_of(session) < 1e-6
    assert session.get_precision_report() == ""


def test_int8_needs_no_samples(model):
    assert 1e-4 < error_of(open_session(model, precision="int8")) < 0.02


def test_the_report_comes_from_the_cache_too(model, compiles):
    first, second = (open_session(model, precision="auto", calibrate=FEEDS) for _ in range(2))
    assert "Conv" in first.get_precision_report()
    assert (second.get_precision_report(), len(compiles)) == (first.get_precision_report(), 1)


@pytest.mark.parametrize("tolerance", [1e-6, 0.05])
def test_auto_keeps_the_tolerance(model, tolerance):
    session = open_session(model, precision="auto", calibrate=FEEDS, tolerance=tolerance)
    assert error_of(session) < 1.5 * tolerance


def test_feeds_calibrate_as_a_folder_does(model, tmp_path):
    for index, sample in enumerate(SAMPLES):
        save_sample(tmp_path / "samples", index, sample)
    session = in_int8(model, FEEDS)
    assert 1e-4 < error_of(session) < 0.02
    assert np.array_equal(evaluate(session), evaluate(in_int8(model, tmp_path / "samples")))


def test_the_content_of_feeds_is_the_key(model, compiles):
    def refilling():
        buffer = np.empty_like(X)
        for sample in SAMPLES:
            buffer[:] = sample
            yield {"file": buffer}

    session = in_int8(model, refilling())
    session.set_providers()
    in_int8(model, FEEDS)
    in_int8(model, [{"file": ort.OrtValue.ortvalue_from_numpy(x)} for x in SAMPLES])
    assert len(compiles) == 1
    # Inputs outside the samples' range saturate.
    assert error_of(in_int8(model, [{"file": sample / 4} for sample in SAMPLES])) > 0.1


def test_the_content_of_a_folder_is_the_key(model, tmp_path, compiles):
    """The samples lie beside the model and its data, as in ONNX's model zoo."""
    folder = model.parent

    def saturates(samples=folder):
        return error_of(in_int8(model, samples)) > 0.1

    save_sample(folder, 0, SAMPLES[0] / 4)
    assert saturates() and saturates(shutil.copytree(folder, tmp_path / "copy"))
    assert len(compiles) == 1
    save_sample(folder, 1, SAMPLES[1])
    assert not saturates()
    shutil.rmtree(folder / "test_data_set_1")
    assert saturates()
    save_sample(folder, 0, SAMPLES[0])
    assert not saturates()
    assert len(compiles) == 3
    (folder / "weights").write_bytes((-WEIGHTS).tobytes())
    assert error_of(in_int8(model, folder)) > 1.9


def test_a_sample_that_is_added_during_a_compile_leaves_no_entry(model, cache, monkeypatch):
    original = _cache.run_compiler

    def add_and_compile(*arguments):
        save_sample(model.parent, 1, SAMPLES[1])
        return original(*arguments)

    save_sample(model.parent, 0, SAMPLES[0])
    monkeypatch.setattr(_cache, "run_compiler", add_and_compile)
    assert error_of(in_int8(model, model.parent)) < 0.02
    assert list(cache.glob("*/*.entry")) == []


def test_compile_and_load(model, tmp_path):
    options = ort.SessionOptions(precision="int8", calibrate=[{"file": X / 4}])
    assert error_of(ort.load(ort.compile(model, tmp_path / "int8", options))) > 0.1
    options, reports = ort.SessionOptions(precision="auto", calibrate=FEEDS), []
    library = ort.compile(model, tmp_path / "out", options, on_report=reports.append)
    assert error_of(ort.load(library)) < 0.015
    [report] = reports
    assert "Conv" in report
    with pytest.raises(errors.NotImplemented, match="give it to compile"):
        ort.load(library, ort.SessionOptions(calibrate=FEEDS))


@pytest.mark.parametrize(
    ("options", "kind", "message"),
    [
        ({"precision": "int3"}, errors.InvalidArgument, "int3"),
        ({"precision": "auto"}, errors.InvalidArgument, "calibrate"),
        ({"calibrate": FEEDS}, errors.InvalidArgument, "calibrate"),
        ({"precision": "int8", "tolerance": 0.1}, errors.InvalidArgument, "tolerance"),
        ({"precision": "int8", "calibrate": "nowhere"}, errors.NoSuchFile, "nowhere"),
        ({"precision": "int8", "calibrate": FEEDS[0]}, TypeError, "is a dict"),
        ({"precision": "int8", "calibrate": SAMPLES}, TypeError, "holds a ndarray"),
        ({"precision": "int8", "calibrate": [{"file": X[0]}]}, errors.LapidaryError, "file"),
        ({"compiler_flags": ["--calibrate", "."]}, errors.NotImplemented, "Options.calibrate"),
    ],
)
def test_wrong_options_are_named(model, options, kind, message):
    with pytest.raises(kind, match=message):
        open_session(model, **options)
