"""The forms of `--calibrate`, and the errors of the three options."""

import json

import numpy as np
import pytest
from onnx import numpy_helper

from e2e.precision import networks
from e2e.precision.networks import draw, save_samples
from support import harness

GRAPH = networks.perceptron()
(NAME,) = (x.name for x in GRAPH.inputs)
X = GRAPH.data(0)[0]


def fail(folder, *options, status=1):
    arguments = harness.save(GRAPH.model(), folder), "-o", folder / "out", "--cpu", "native"
    process = harness.lapidary("compile", *arguments, *options, status=status)
    assert not (folder / "out").exists()
    return process.stderr


def test_each_form_gives_the_same_library(tmp_path):
    def save_folder(path, x):
        path.mkdir()
        (path / "input_0.pb").write_bytes(numpy_helper.from_array(x).SerializeToString())

    forms = {
        "test_data_set_{}": save_folder,
        "{}.npz": lambda path, x: np.savez(path, **{NAME: x}),
        "packed{}.npz": lambda path, x: np.savez_compressed(path, np.asfortranarray(x)),
    }
    libraries = set()
    for number, (pattern, save) in enumerate(forms.items()):
        folder = tmp_path / str(number)
        folder.mkdir()
        (folder / "._0.npz").write_text("what an archiver leaves")
        for index, sample in enumerate(draw(GRAPH, 3)):
            save(folder / pattern.format(index), sample[NAME])
        options = "--cpu", "native", "--precision", "int8", "--calibrate", folder
        libraries.add(harness.compile_shared(GRAPH.model(), tmp_path, *options).read_bytes())
    assert len(libraries) == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--precision", "fp8"], "full, bf16, int8, int4"),
        (["--precision", "auto"], "needs sample inputs; add --calibrate DIR"),
        (["--calibrate", "."], "--precision int8, int4 or auto"),
        (["--precision", "int8", "--tolerance", "0.1"], "--precision auto"),
        (["--precision", "auto", "--calibrate", ".", "--tolerance", "-1"], "--tolerance"),
        (["--precision", "bf16", "--no-optimize"], "--precision full"),
        (["--precision", "int8", "--calibrate", "nowhere"], "'nowhere': No such file"),
    ],
)
def test_bad_options(options, message, tmp_path):
    assert message in fail(tmp_path, *options, status=2)


def test_too_few_samples(tmp_path):
    options = "--precision", "auto", "--calibrate", tmp_path
    assert "has no samples" in fail(tmp_path, *options)
    save_samples(tmp_path, draw(GRAPH, 3))
    assert "has 3 samples, but --precision auto needs at least 4" in fail(tmp_path, *options)


@pytest.mark.parametrize(
    ("sample", "message"),
    [
        ({NAME: X[:, :5]}, f"input '{NAME}'"),
        ({NAME: X.astype(float)}, "float64"),
        ({"other": X}, f"takes only '{NAME}'"),
        ({}, f"lacks input '{NAME}'"),
    ],
)
def test_a_misshapen_sample_is_named(sample, message, tmp_path):
    save_samples(tmp_path, [{NAME: X}, sample])
    error = fail(tmp_path, "--precision", "int8", "--calibrate", tmp_path)
    assert "1.npz" in error and message in error


@pytest.mark.parametrize("save", [np.savez, np.savez_compressed])
def test_a_damaged_archive_is_named(save, tmp_path):
    path = tmp_path / "0.npz"
    save(path, X)
    whole = path.read_bytes()
    for damaged in b"", whole[:-30], whole[:500] + b"\xff" * 9 + whole[509:], whole[100:]:
        path.write_bytes(damaged)
        assert "0.npz': it" in fail(tmp_path, "--precision", "int8", "--calibrate", tmp_path)


def verify(folder, x, *options, status=0):
    graph = networks.residual_network()
    np.save(folder / "x.npy", x(graph.data(0)[0]))
    options += "--calibrate", save_samples(folder, draw(graph, 8)), "--precision", "int8"
    arguments = harness.save(graph.model(dynamic=False), folder), "--cpu", "native", *options
    given = f"{graph.inputs[0].name}={folder / 'x.npy'}"
    return harness.lapidary("verify", *arguments, "--input", given, status=status).stdout


def test_verify_gives_each_layers_error(tmp_path):
    report = json.loads(verify(tmp_path, lambda x: x / 2, "--json"))
    assert report["ok"] and len(report["layers"]) == 6
    assert all(1e-3 < layer["error"] < 0.1 for layer in report["layers"])
    assert not any(layer["saturated"] for layer in report["layers"])
    assert "an output is beyond 0.1%" in verify(tmp_path, np.copy, "--tolerance=0.001", status=1)


def test_verify_shows_where_values_saturate(tmp_path):
    def spoil(x):
        x = x / 2
        x[0, 1, 2, :5] = 100
        return x

    report = json.loads(verify(tmp_path, spoil, "--json", status=1))
    assert report["layers"][0]["saturated"] == 5 and report["layers"][0]["error"] > 0.3
    assert "5 of 2268" in verify(tmp_path, spoil, status=1)
