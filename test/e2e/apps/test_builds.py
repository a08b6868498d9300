"""lapidary_add_model and --depfile rebuild when they must, and only then."""

import re
import shutil
import time
from contextlib import nullcontext

import numpy as np
import onnx
import pytest

from e2e.apps.networks import PROGRAMS, check_evaluation
from e2e.examples import cmake, configure
from e2e.runtime.apps import execute
from e2e.runtime.samples import STEPS, perceptron
from support import aarch64
from support.harness import LAPIDARY, lapidary, parse, save

PROJECT = f"""
cmake_minimum_required(VERSION 3.20)
project(App C)
add_subdirectory(tools)
add_subdirectory(models)
add_executable(app "{PROGRAMS}/evaluate.c")
target_link_libraries(app PRIVATE net)
"""


def save_with_data(model, path, location):
    data = path.parent / location
    data.unlink(missing_ok=True)
    copy = onnx.ModelProto.FromString(model.SerializeToString())
    onnx.save(copy, path, save_as_external_data=True, location=location)
    return data


def touch(path):
    time.sleep(0.02)
    path.touch()


def make_project(folder, arguments):
    (folder / "models").mkdir(parents=True)
    (folder / "tools").mkdir()
    (folder / "tools/CMakeLists.txt").write_text("find_package(Lapidary 0.1 REQUIRED)")
    (folder / "CMakeLists.txt").write_text(PROJECT)
    (folder / "models/CMakeLists.txt").write_text(f"lapidary_add_model(net {arguments})")
    return folder / "models/net.onnx"


# In CMake's Makefiles, no dependency of any kind with a % in its path may be deleted.
@pytest.mark.parametrize(("generator", "name"), [("Ninja", "a%2F b"), ("Unix Makefiles", "a b")])
def test_a_model_is_rebuilt_when_it_changes(prefix, tmp_path, generator, name):
    source, build = tmp_path / name, tmp_path / "the 100% build"
    path = make_project(source, "MODEL net.onnx OPTIONS --cpu ${CPU}")
    data = save_with_data(perceptron(), path, "first data.bin")
    configure(source, build, prefix, "-DCPU=x86-64-v2", generator=generator)

    def compiles():
        return cmake("--build", build, "--parallel", "4").count("Compiling ONNX model")

    def is_compiled_once():
        return [compiles(), compiles()] == [1, 0]

    assert is_compiled_once()
    for file in (path, data, prefix / "bin/lapidary"):
        touch(file)
        assert is_compiled_once(), file
    touch(source / "models/CMakeLists.txt")
    assert compiles() == 0
    cmake(build, "-DCPU=native")
    assert is_compiled_once()

    other = perceptron((32, 48, 4))
    save_with_data(other, path, "second.bin")
    data.unlink()
    assert is_compiled_once()
    check_evaluation(other, tmp_path, lambda *files: execute(build / "app", "", *files))


def test_a_shared_model_finds_its_weights(prefix, tmp_path):
    path = make_project(tmp_path, "MODEL net.onnx WEIGHTS external BINDINGS python,csharp cpp")
    onnx.save(perceptron(), path)
    configure(tmp_path, tmp_path / "build", prefix)
    cmake("--build", tmp_path / "build")
    assert "no work to do" in cmake("--build", tmp_path / "build")
    check_evaluation(
        perceptron(), tmp_path, lambda *files: execute(tmp_path / "build/app", "", *files)
    )


def test_a_rust_module_is_an_output_beside_a_static_library(prefix, tmp_path):
    onnx.save(perceptron(), make_project(tmp_path, "MODEL net.onnx BINDINGS rust"))
    configure(tmp_path, tmp_path / "build", prefix)
    cmake("--build", tmp_path / "build", "--target", "models/lapidary/net/net.rs")
    assert (tmp_path / "build/models/lapidary/net/libnet.a").exists()


def test_sizes_and_state(prefix, tmp_path):
    arguments = "DIM n=0..99 TYPICAL n=7 STATE pas*=presen* count=next OPTIONS --dump-dir stages"
    onnx.save(parse(STEPS), make_project(tmp_path, f"MODEL net.onnx {arguments}"))
    configure(tmp_path, tmp_path / "build", prefix)
    cmake("--build", tmp_path / "build", "--target", "net")
    folder = tmp_path / "build/models"
    assert "<max 99, typical 7>" in (folder / "stages/1-legalize.mlir").read_text()
    header = (folder / "lapidary/net/net.h").read_text()
    assert 'state 0 "past"' in header and 'state 1 "count"' in header


@pytest.mark.parametrize("generator", ["Ninja", "Unix Makefiles"])
def test_a_model_is_rebuilt_when_its_samples_change(prefix, tmp_path, generator):
    arguments = "PRECISION auto CALIBRATE samples TOLERANCE 0.0625 OPTIONS --cpu native"
    model, samples = perceptron(), tmp_path / "models/samples"
    onnx.save(model, make_project(tmp_path, f"MODEL net.onnx {arguments}"))
    samples.mkdir()
    random = np.random.default_rng(0)

    def save_sample(index):
        time.sleep(0.02)
        feed = {model.graph.input[0].name: random.normal(size=(1, 32)).astype(np.float32)}
        np.savez(samples / f"{index}.npz", **feed)

    def build():
        return cmake("--build", tmp_path / "build", "--target", "net")

    def is_compiled_once():
        return ["Compiling ONNX model" in build() for _ in range(2)] == [True, False]

    for index in range(4):
        save_sample(index)
    configure(tmp_path, tmp_path / "build", prefix, generator=generator)
    assert re.search(r"0\.0625|6\.25%", build())
    for changed_or_added in (0, 4):
        save_sample(changed_or_added)
        assert is_compiled_once()
    (samples / "1.npz").unlink()
    assert is_compiled_once()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("net.onnx", "give MODEL"),
        ("MODEL net.onnx OPTIONS --emit shared", "--emit changes"),
        ("MODEL net.onnx TARGET aarch64", "TARGET\\s+'aarch64'"),
    ],
)
def test_wrong_arguments_are_named(prefix, tmp_path, arguments, message):
    make_project(tmp_path, arguments)
    with pytest.raises(AssertionError, match=message):
        configure(tmp_path, tmp_path / "build", prefix)


@pytest.mark.parametrize(
    ("system", "processor", "is_served"),
    [
        ("Linux", "arm64", True),
        ("Windows", "ARM64", False),
        ("Linux", "armv7l", False),
        ("Linux", "i686", False),
        ("FreeBSD", "amd64", False),
        ("Linux", "AMD64", True),
        ("Linux", "", True),
    ],
)
def test_a_project_for_another_machine(prefix, tmp_path, system, processor, is_served):
    make_project(tmp_path, "MODEL net.onnx")
    options = [f"-DCMAKE_SYSTEM_NAME={system}", f"-DCMAKE_SYSTEM_PROCESSOR={processor}"]
    # This machine's compiler cannot link for every one of them.
    options.append("-DCMAKE_TRY_COMPILE_TARGET_TYPE=STATIC_LIBRARY")
    with nullcontext() if is_served else pytest.raises(AssertionError, match="64-bit x86 on"):
        configure(tmp_path, tmp_path / "build", prefix, *options)


@pytest.mark.parametrize("kind", ["", "SHARED WEIGHTS external"])
def test_a_toolchain_file_for_aarch64(prefix, tmp_path, kind):
    onnx.save(perceptron(), make_project(tmp_path, f"MODEL net.onnx {kind}"))
    toolchain = tmp_path / "arm.cmake"
    toolchain.write_text(
        "set(CMAKE_SYSTEM_NAME Linux)\nset(CMAKE_SYSTEM_PROCESSOR aarch64)\n"
        f"set(CMAKE_C_COMPILER {aarch64.CC})\n"
    )
    configure(tmp_path, tmp_path / "build", prefix, f"-DCMAKE_TOOLCHAIN_FILE={toolchain}")
    cmake("--build", tmp_path / "build")
    app = *aarch64.MACHINES[0].launcher, tmp_path / "build/app"
    check_evaluation(perceptron(), tmp_path, lambda *files: execute(*app, "", *files))


RULES = {
    "make": ("Makefile", "out/libnet.a:\n\t{command}\n-include net.d\n"),
    "ninja": (
        "build.ninja",
        "rule onnx\n  command = {command}\n  depfile = net.d\nbuild out/libnet.a: onnx\n",
    ),
}


@pytest.mark.parametrize("tool", RULES)
@pytest.mark.parametrize("location", ["a b#c$(d).bin", "epoch=3:50%.bin"])
def test_a_depfile_with_odd_names(tmp_path, tool, location):
    data = save_with_data(perceptron(), tmp_path / "net.onnx", location)
    file, text = RULES[tool]
    command = f"'{LAPIDARY}' compile net.onnx -o out --depfile net.d --cpu native"
    (tmp_path / file).write_text(text.format(command=command))

    def compiles():
        return "compile net.onnx" in execute(shutil.which(tool), "-C", tmp_path)

    assert [compiles(), compiles()] == [True, False]
    touch(data)
    assert [compiles(), compiles()] == [True, False]


@pytest.mark.parametrize("location", ["w;touch x", "w\nall:"])
def test_a_name_that_a_depfile_would_run_is_refused(tmp_path, location):
    save_with_data(perceptron(), save(perceptron(), tmp_path), location)
    options = ["-o", tmp_path / "out", "--depfile", tmp_path / "net.d"]
    assert "cannot name" in lapidary("compile", tmp_path / "model.onnx", *options, status=2).stderr
    assert not (tmp_path / "out").exists() and not (tmp_path / "net.d").exists()
