"""The C programs of e2e/runtime, cross-compiled and run under QEMU, and what the commands say."""

import json

import pytest

from e2e.runtime.apps import LIBRARIES, PROGRAMS, WARNINGS, WRAP, compile_library, execute
from e2e.runtime.samples import CACHE, DIVIDE
from support import aarch64
from support.harness import ROOT, lapidary, save


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    directory = tmp_path_factory.mktemp("libraries")
    for emit in ("static", "shared"):
        compile_library(CACHE, directory, "cache", emit, *aarch64.OPTIONS)
        compile_library(DIVIDE, directory, "divide", emit, *aarch64.OPTIONS)
    return directory


def link_and_run(arm, folder, *inputs):
    flags = *WARNINGS, "-O1", f"-I{ROOT}/runtime/include", "-Wl,--fatal-warnings"
    execute(aarch64.CC, *flags, *inputs, *LIBRARIES, "-o", folder / "app")
    execute(*arm.machine.launcher, folder / "app")


@pytest.mark.parametrize("program", ["float_state.c", "concurrent.c", "older_model.c"])
def test_program(arm, libraries, tmp_path, program):
    link_and_run(arm, tmp_path, PROGRAMS / program, libraries / "libdivide.a")


def test_feedback_allocates_nothing_at_shapes_already_seen(arm, libraries, tmp_path):
    link_and_run(arm, tmp_path, PROGRAMS / "feedback.c", libraries / "libcache.a", WRAP)


@pytest.mark.parametrize(
    ("cache", "divide", "flag"),
    [("a", "a", "-static"), ("a", "a", "-no-pie"), ("a", "so", "-pie"), ("so", "so", "-pie")],
)
def test_two_models_in_one_program(arm, libraries, tmp_path, cache, divide, flag):
    files = libraries / f"libcache.{cache}", libraries / f"libdivide.{divide}"
    link_and_run(arm, tmp_path, PROGRAMS / "two_models.c", *files, flag, f"-Wl,-rpath,{libraries}")


def test_check_names_what_the_shared_library_needs(libraries, tmp_path):
    report = lapidary("check", save(DIVIDE, tmp_path), "--json", *aarch64.OPTIONS).stdout
    needs = json.loads(report)["needs"]
    assert (needs["system"], needs["cpu"]) == ("glibc 2.28", "neon")
    listing = execute("llvm-readelf", "--needed-libs", libraries / "libdivide.so").split()
    assert {*listing[2:-1]} <= {name for each in needs["libraries"] for name in each["names"]}
    assert "libc.so.6" in listing


@pytest.mark.parametrize("command", ["run", "bench", "verify"])
def test_this_machine_cannot_run_it(command, tmp_path):
    options = [*aarch64.OPTIONS, *["--outputs", tmp_path] * (command == "run")]
    process = lapidary(command, save(DIVIDE, tmp_path), *options, status=1)
    assert "this machine cannot run code for --target aarch64" in process.stderr
