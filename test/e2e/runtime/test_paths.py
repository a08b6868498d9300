"""Folders, files, inputs and sizes may have any name."""

import json
import os
import re
import subprocess
from pathlib import Path

import numpy as np
import onnx
import pytest
from onnx import numpy_helper

from e2e.runtime.apps import CC, execute, link
from e2e.runtime.samples import DIVIDE
from support.harness import lapidary, parse, save

FOLDERS = ["feature%2Fx", "-a b,c=d@e#$f'\"(g);*\\ \u6a21", os.fsdecode(b"\xff\n")]


@pytest.fixture(params=FOLDERS, ids=["percent", "punctuation", "bytes"])
def folder(request, tmp_path, monkeypatch):
    """The working directory and TMPDIR, which holds model.onnx."""
    folder = tmp_path / request.param
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setenv("TMPDIR", str(folder))
    save(DIVIDE, folder)
    return folder


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


@pytest.mark.parametrize(
    "options",
    [
        "--weights external",
        "--emit shared",
        "--emit shared --os windows",
        "--target cuda --gpu sm_80",
    ],
)
def test_compile_in_any_folder(folder, options, tmp_path):
    options = ["compile", folder / "model.onnx", *options.split()]
    lapidary(*options, "-o", "out%", "--dump-dir", "dump%")
    lapidary(*options, "-o", tmp_path / "plain", environment={"TMPDIR": str(tmp_path)})
    assert contents(folder / "out%") == contents(tmp_path / "plain")
    assert {file.name for file in folder.iterdir()} == {"model.onnx", "out%", "dump%"}


def test_run_in_any_folder(folder):
    np.save("x.npy", np.float32([6]))
    inputs = [f"--input={name}={folder}/x.npy" for name in "xy"]
    lapidary("run", "model.onnx", *inputs, "--weights", "external", "--outputs", folder)
    assert numpy_helper.to_array(onnx.load_tensor("output_0.pb")).tolist() == [1]


def test_a_depfile_in_any_folder(folder):
    lapidary("compile", "model.onnx", "-o", "out", "--depfile", folder / "%.d")
    rule = Path("%.d").read_text()
    assert rule.startswith("out/libmodel.a:")
    assert lapidary("compile", "model.onnx", "-o", "out", "--depfile", "-").stdout == rule


def test_names_with_an_equals_sign(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    model = parse('g (float[n] "a=b", float[m] a) => (float[n] y) { y = Sub ("a=b", a) }')
    model.graph.input[1].type.tensor_type.shape.dim[0].dim_param = "=k=1"
    path = save(model, tmp_path)
    report = lapidary("check", path, "--json", "--shape", "a=b=2", "--dim", "=k=1=1").stdout
    assert [port["shape"] for port in json.loads(report)["inputs"]] == [[2], [1]]

    np.save("a=b.npy", np.float32([5, 7]))
    np.save("c=d.npy", np.float32([1, 2]))
    lapidary("run", path, "--input", "a=b=a=b.npy", "--input", "a=c=d.npy", "--outputs", ".")
    assert numpy_helper.to_array(onnx.load_tensor("output_0.pb")).tolist() == [4, 5]


def default_name(stem, folder):
    path = save(DIVIDE, folder, stem)
    report = lapidary("check", path, "--json", "--weights", "external").stdout
    [file] = json.loads(report)["needs"]["files"]
    return file.removesuffix(".weights")


def test_names_beyond_ascii_stay_apart(tmp_path):
    stems = ["\u68c0\u6d4b", "\u8bc6\u522b", os.fsdecode(b"\xbc\xec"), os.fsdecode(b"\xca\xff")]
    stems += ["\u6a21" * 80 + last for last in "ab"]
    for stem in stems:
        lapidary("compile", save(DIVIDE, tmp_path, stem), "-o", tmp_path, "--cpu", "x86-64-v2")
    libraries = sorted(tmp_path.glob("*.a"))
    names = [library.stem.removeprefix("lib") for library in libraries]
    assert len(names) == len(stems) and "u68c0u6d4b" in names
    source = tmp_path / "main.c"
    calls = " || ".join(f"!{name}_model()" for name in names)
    includes = "".join(f'#include "{name}.h"\n' for name in names)
    source.write_text(f"{includes}int main(void) {{ return {calls}; }}")
    execute(link(tmp_path, source, *libraries))


def test_a_default_name_hides_no_header_that_others_include(tmp_path):
    headers = "pthread stdlib string sys/types sys/socket sys/wait sys/syscall threads wchar"
    source = "".join(f"#include <{name}.h>\n" for name in headers.split())
    command = [CC, "-D_GNU_SOURCE", "-xc", "-M", "-"]
    listing = subprocess.run(command, input=source, text=True, capture_output=True, check=True)
    included = set(re.findall(r"/include/(\w+)\.h", listing.stdout))
    assert "sched" in included
    for stem in included | {"poll", "Winsock2", "immintrin", "aux"}:
        assert default_name(stem, tmp_path) == f"model_{stem}"


def test_a_chosen_name_may_be_that_of_a_header_that_no_other_includes(tmp_path):
    path = save(DIVIDE, tmp_path)
    lapidary("check", path, "--name", "search")
    assert "such as 'model_sched'" in lapidary("check", path, "--name", "sched", status=2).stderr


def test_a_default_name_hides_no_module_of_pythons(tmp_path):
    arguments = "compile", save(DIVIDE, tmp_path, "wave"), "-o", tmp_path, "--bindings", "python"
    assert "choose another name with --name" in lapidary(*arguments, status=2).stderr
    lapidary(*arguments, "--name", "wave")
