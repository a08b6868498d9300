"""What the importer makes of files that ONNX text cannot describe."""

import json
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import external_data_helper, helper, numpy_helper

from support.harness import lapidary, parse, rejection, run, save

WEIGHTS = np.arange(100, dtype=np.float32)


def add_model(*initializers):
    model = parse("g (float[100] x) => (float[100] y) { y = Add (x, w) }")
    model.graph.initializer.extend(initializers)
    return model


def external_model(folder, location, **place):
    tensor = numpy_helper.from_array(WEIGHTS, "w")
    external_data_helper.set_external_data(tensor, str(location), **place)
    tensor.ClearField("raw_data")
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "model.onnx").write_bytes(add_model(tensor).SerializeToString())
    return folder / "model.onnx"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "the file is empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS pointer"),
        (b"PK\x03\x04" + bytes(30), "zip archive"),
        (b"\x80\x02\x8a\x0a" + bytes(30), "PyTorch checkpoint"),
        (b'\x20\0\0\0\0\0\0\0{"w":{"dtype":"F32"}}', "safetensors"),
        (b"\x14\0\0\0ORTM" + bytes(30), "ONNX Runtime's own format"),
        (add_model().SerializeToString()[:-20], "cut short"),
        (b"\xff\xfe<\0i", "starts as UTF-16, but is cut short"),
        (b"<ir_version: 99999999999999999999999>", "invalid ONNX text"),
    ],
    ids=["empty", "lfs", "zip", "pickle", "safetensors", "ort", "truncated", "utf16", "overflow"],
)
def test_a_file_that_is_no_model(content, message, tmp_path):
    (tmp_path / "model.onnx").write_bytes(content)
    assert message in rejection(tmp_path / "model.onnx")


def test_a_missing_model_is_a_file_error(tmp_path):
    assert "absent.onnx" in lapidary("check", tmp_path / "absent.onnx", status=2).stderr


def test_data_that_disagrees_with_its_shape():
    tensor = numpy_helper.from_array(WEIGHTS, "w")
    tensor.raw_data = tensor.raw_data[:-1]
    message = "initializer 'w': its data has 399 bytes, but its shape and type need 400"
    assert message in rejection(add_model(tensor))


def test_a_sparse_index_out_of_range():
    model = add_model()
    values, indices = numpy_helper.from_array(WEIGHTS[:1], "w"), np.array([100])
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(indices), [100])
    model.graph.sparse_initializer.append(sparse)
    assert "its sparse index [100] is outside its shape [100]" in rejection(model)


@pytest.mark.parametrize(
    ("location", "place", "message"),
    [
        ("absent.bin", {}, "'absent.bin' cannot be opened"),
        ("w.bin", {"offset": 1}, "'w.bin' is too short"),
        ("w.bin", {"offset": 2**64 - 1}, "'w.bin' is too short"),
        ("w.bin", {"length": 396}, "has 396 bytes, but its shape and type need 400"),
        (".", {}, "not a regular file"),
    ],
)
def test_external_data_that_is_missing_or_short(location, place, message, tmp_path):
    WEIGHTS.tofile(tmp_path / "w.bin")
    assert message in rejection(external_model(tmp_path, location, **place))


@pytest.mark.parametrize("location", ["../model2/w.bin", "link.bin", "absolute"])
def test_external_data_outside_the_folder(location, tmp_path):
    outside = tmp_path / "model2" / "w.bin"
    outside.parent.mkdir()
    WEIGHTS.tofile(outside)
    model = external_model(tmp_path / "model", outside if location == "absolute" else location)
    (model.parent / "link.bin").symlink_to(outside)
    assert "outside the model's folder" in rejection(model)


def test_a_hugging_face_cache(tmp_path):
    blob = external_model(tmp_path / "blobs", "model.onnx_data").rename(tmp_path / "blobs" / "1")
    WEIGHTS.tofile(blob.with_name("2"))
    snapshot = tmp_path / "snapshots" / "revision" / "onnx"
    snapshot.mkdir(parents=True)
    (snapshot / "model.onnx").symlink_to("../../../blobs/1")
    (snapshot / "model.onnx_data").symlink_to("../../../blobs/2")
    lapidary("check", snapshot / "model.onnx")


def link_all(source, farm):
    for file in filter(Path.is_file, source.rglob("*")):
        link = farm / file.relative_to(source)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(file)
    return farm / "model.onnx"


@pytest.mark.parametrize("location", ["w.bin", "data/w.bin"])
def test_a_model_and_its_data_as_links(location, tmp_path):
    store = external_model(tmp_path / "store", location).parent
    (store / "data").mkdir()
    WEIGHTS.tofile(store / location)
    model = link_all(link_all(store, tmp_path / "root").parent, tmp_path / "sandbox")
    assert np.array_equal(run(model, [WEIGHTS])[0], 2 * WEIGHTS)


@pytest.mark.parametrize("folder", ["store", "sandbox"])
def test_a_linked_model_reaches_no_third_folder(folder, tmp_path):
    model = link_all(external_model(tmp_path / "store", "w.bin").parent, tmp_path / "sandbox")
    WEIGHTS.tofile(tmp_path / "store.bin")
    (tmp_path / folder / "w.bin").symlink_to(tmp_path / "store.bin")
    if folder == "store":
        (model.parent / "w.bin").symlink_to(tmp_path / "store/w.bin")
    assert "outside the model's folder" in rejection(model)


@pytest.mark.parametrize("name", ["model.onnx", "model.onnxtxt"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_text_as_windows_saves_it(name, encoding, tmp_path):
    text = '\ufeff# \u00e4\n<ir_version: 10, opset_import: ["" : 21]>\n'
    text += 'g (float[2] "\u00e4") => (float[2] y) {\n y = Neg ("\u00e4")\n}\n'
    (tmp_path / name).write_text(text, encoding, newline="\r\n")
    report = json.loads(lapidary("check", tmp_path / name, "--json").stdout)
    assert report["inputs"][0]["name"] == "\u00e4"


def test_a_name_stays_text(tmp_path):
    model = parse("g (float[4] x) => (float[4] y) { t = acme.Op (x)  y = acme.Op (t) }")
    model.graph.node[0].name = "ä\n\x1b[2J?"
    path = tmp_path / "model.onnx"
    path.write_bytes(model.SerializeToString().replace(b"[2J?", b"[2J\xff"))
    assert r"node 'ä\x0a\x1b[2J\xff' (acme.Op)" in rejection(path)

    (entry,) = json.loads(lapidary("check", path, "--json", status=1).stdout)["diagnostics"]
    assert entry["node"] == "ä\n\x1b[2J\ufffd"
    assert (entry["severity"], entry["op"], entry["more_nodes"]) == ("error", "acme.Op", ["y"])


def test_a_long_chain_in_reverse_order(tmp_path):
    model = parse("g (float[4] t0) => (float[4] t20000) {}")
    model.graph.node.extend(
        onnx.NodeProto(op_type="Identity", input=[f"t{i}"], output=[f"t{i + 1}"])
        for i in reversed(range(20_000))
    )
    lapidary("check", save(model, tmp_path))


@pytest.mark.parametrize("size", [1, 100])
def test_an_initializer_may_be_repeated(size):
    """The copies may be spelled differently, but must hold the same."""
    w = WEIGHTS[-size:]
    raw, listed = numpy_helper.from_array(w, "w"), helper.make_tensor("w", 1, [size], w.tolist())
    assert run(add_model(raw, listed, raw), [WEIGHTS])[0].tolist() == (WEIGHTS + w).tolist()
    for other in np.append(w[:-1], np.float32(7)), w[None]:
        assert "they differ" in rejection(add_model(raw, numpy_helper.from_array(other, "w")))
