"""C programs that link compiled models. Their checks are in programs/."""

import re
from itertools import permutations

import pytest

from harness import ROOT
from runtime.apps import CACHE, DIVIDE, PROGRAMS, compile_library, execute, link


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    directory = tmp_path_factory.mktemp("libraries")
    for emit in ("static", "shared"):
        compile_library(CACHE, directory, "cache", emit)
        compile_library(DIVIDE, directory, "divide", emit)
    return directory


def test_feedback_allocates_nothing_at_shapes_already_seen(libraries, tmp_path):
    wrap = "-Wl,--wrap=posix_memalign"
    execute(link(tmp_path, PROGRAMS / "feedback.c", libraries / "libcache.a", wrap))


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
    execute(link(tmp_path, PROGRAMS / "two_models.c", *files, f"-Wl,-rpath,{libraries}"))


def test_two_libraries_linked_whole_without_pie(libraries, tmp_path):
    whole = ["-Wl,--whole-archive", *sorted(libraries.glob("*.a")), "-Wl,--no-whole-archive"]
    execute(link(tmp_path, PROGRAMS / "two_models.c", *whole, "-no-pie", "-Wl,--fatal-warnings"))


def test_thread_pool(tmp_path):
    names = ("float_state.c", "os_linux_memory.c", "os_linux_threads.c", "x86/pool.c")
    sources = [ROOT / "runtime" / name for name in names]
    execute(link(tmp_path, f"-I{ROOT}", PROGRAMS / "pool.c", *sources))


def test_demo(tmp_path):
    example = ROOT / "examples" / "digits"
    library = compile_library(example / "digits.onnx", tmp_path, "digits")
    predictions = execute(link(tmp_path, example / "main.c", library)).splitlines()[-1]
    assert re.findall(r"(\d) \(", predictions) == list("204758")
