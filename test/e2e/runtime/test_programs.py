"""C programs that link compiled models. Their checks are in programs/."""

import re
import shutil
from itertools import permutations

import numpy as np
import pytest

from e2e.runtime.apps import PROGRAMS, WRAP, compile_library, disguise_release, execute, link
from e2e.runtime.machines import LAYERS, hide, layers
from e2e.runtime.samples import CACHE, DIVIDE, STATES, STEPS, with_metadata
from support.harness import ROOT
from support.targets import STANDIN, STANDIN_ENVIRONMENT

CUDA = ("--target", "cuda")


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    directory = tmp_path_factory.mktemp("libraries")
    for emit in ("static", "shared"):
        compile_library(CACHE, directory, "cache", emit)
        compile_library(DIVIDE, directory, "divide", emit)
    return directory


def test_feedback_allocates_nothing_at_shapes_already_seen(libraries, tmp_path):
    execute(link(tmp_path, PROGRAMS / "feedback.c", libraries / "libcache.a", WRAP))


def test_feedback_on_emulated_cuda(tmp_path):
    library = compile_library(CACHE, tmp_path, "cache", "static", *CUDA)
    execute(link(tmp_path, PROGRAMS / "feedback.c", library, WRAP), **STANDIN_ENVIRONMENT)


@pytest.mark.parametrize("program", ["float_state.c", "concurrent.c", "older_model.c"])
def test_program(libraries, tmp_path, program):
    execute(link(tmp_path, PROGRAMS / program, libraries / "libdivide.a"))


@pytest.mark.parametrize(
    "names",
    [
        *permutations(["libcache.a", "libdivide.a"]),
        *permutations(["libcache.so", "libdivide.so"]),
        *permutations(["libcache.a", "libdivide.so"]),
    ],
    ids=" ".join,
)
def test_two_models_in_any_order(libraries, tmp_path, names):
    files = [libraries / name for name in names]
    for program in ("two_models.c", "shared_threads.c"):
        execute(link(tmp_path, PROGRAMS / program, *files, f"-Wl,-rpath,{libraries}"))


def test_two_releases_in_any_order(libraries, tmp_path):
    other = shutil.copyfile(libraries / "libcache.a", tmp_path / "libcache.a")
    disguise_release(other)
    for name in ("libdivide.a", "libdivide.so"):
        for files in permutations([other, libraries / name]):
            execute(link(tmp_path, PROGRAMS / "two_models.c", *files, f"-Wl,-rpath,{libraries}"))


def test_the_cpp_wrapper(tmp_path):
    library = compile_library(
        with_metadata(CACHE), tmp_path, "cache", "static", "--bindings", "cpp"
    )
    execute(
        link(tmp_path, "-std=c++17", "-pedantic", PROGRAMS / "wrapper.cpp", library, "-lstdc++")
    )


def test_state_in_the_cpp_wrapper_and_the_models_header(tmp_path):
    library = compile_library(STEPS, tmp_path, "steps", "static", "--bindings", "cpp", *STATES)
    header = (tmp_path / "steps.h").read_text()
    assert 'state 0 "past": float32[2, n], grows along axis 1\n' in header
    assert 'state 1 "count": int64[1]\n' in header
    source = PROGRAMS / "wrapper_state.cpp"
    execute(link(tmp_path, "-std=c++17", "-pedantic", source, library, "-lstdc++"))


def test_two_libraries_linked_whole_without_pie(libraries, tmp_path):
    whole = ["-Wl,--whole-archive", *sorted(libraries.glob("*.a")), "-Wl,--no-whole-archive"]
    execute(link(tmp_path, PROGRAMS / "two_models.c", *whole, "-no-pie", "-Wl,--fatal-warnings"))


@pytest.fixture(scope="module")
def cuda_library(tmp_path_factory):
    return compile_library(DIVIDE, tmp_path_factory.mktemp("cuda"), "divide", "static", *CUDA)


@pytest.mark.parametrize("program", ["float_state.c", "concurrent.c"])
def test_program_on_emulated_cuda(cuda_library, tmp_path, program):
    execute(link(tmp_path, "-DEMULATED", PROGRAMS / program, cuda_library), **STANDIN_ENVIRONMENT)


@pytest.mark.parametrize("name", ["libcache.a", "libcache.so"])
def test_models_of_both_targets_in_any_order(libraries, cuda_library, tmp_path, name):
    for files in permutations([libraries / name, cuda_library]):
        program = link(tmp_path, PROGRAMS / "two_models.c", *files, f"-Wl,-rpath,{libraries}")
        execute(program, **STANDIN_ENVIRONMENT)


def test_models_of_both_targets_share_one_runtime(libraries, cuda_library, tmp_path):
    program = link(tmp_path, PROGRAMS / "two_models.c", libraries / "libcache.a", cuda_library)
    assert program.read_bytes().count(b"out of memory for a session") == 1


@pytest.mark.parametrize(("cublas", "loaded"), [("auto", 2), ("off", 1)])
def test_a_program_loads_only_what_it_needs_and_starts_without_it(tmp_path, cublas, loaded):
    gpu = compile_library(LAYERS, tmp_path, "gpu", "static", *CUDA, "--cublas", cublas)
    program = link(tmp_path, PROGRAMS / "fallback.c", gpu, compile_library(LAYERS, tmp_path, "cpu"))
    answer = layers(np.float32([1, 2, 3, 4]))[0]
    lines = execute(program, LD_LIBRARY_PATH=str(STANDIN)).splitlines()
    assert lines[0] == f"device 0 gives {answer:g}"
    assert lines[1:] == ["loaded libcuda.so.1", "loaded libcublasLt.so.13"][:loaded]

    program.write_bytes(hide(program.read_bytes(), "libcuda.so.1"))
    assert execute(program) == f"device -1 gives {answer:g}\n"


def test_thread_pool(tmp_path):
    names = "arch/x86/float_state arch/x86/relax cpu/counter cpu/pool cpu/workers os/lock"
    names += " os/linux/clock os/linux/cores os/linux/memory os/linux/sleep os/linux/threads"
    sources = [ROOT / "runtime" / f"{name}.c" for name in names.split()]
    execute(link(tmp_path, f"-I{ROOT}", PROGRAMS / "pool.c", *sources))


def test_demo(tmp_path):
    example = ROOT / "examples" / "digits"
    library = compile_library(example / "digits.onnx", tmp_path, "digits")
    predictions = execute(link(tmp_path, example / "main.c", library)).splitlines()[-1]
    assert re.findall(r"(\d) \(", predictions) == list("204758")
