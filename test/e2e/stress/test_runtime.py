"""The runtime through errors, failed allocations, threads and long lives, under sanitizers too."""

from pathlib import Path

import pytest

from e2e.runtime import apps
from e2e.runtime.apps import WRAP, compile_library, execute
from e2e.runtime.samples import CACHE, DIVIDE
from e2e.stress.sanitizers import SANITIZERS, SanitizedRuntime
from support.harness import ROOT
from support.targets import STANDIN_ENVIRONMENT

PROGRAMS = Path(__file__).with_name("programs")
CUDA = "--target", "cuda"

BUSY = """g (float[n] x, int64 i, string[1] s, seq(float[m]) items)
    => (stacked, picked, joined, seq(float[k]) longer) <int64 three = {3}, bool yes = {1}> {
    last, stacked = Loop<body = b (int64 j, bool go, float[n] a) => (bool on, t, u) {
        on = Identity(go)  t = Add(a, a)  u = Identity(t)
    }>(three, yes, x)
    picked = Gather(x, i)
    joined = StringConcat(s, s)
    longer = SequenceInsert(items, last)
}"""

ENDLESS = """g (int64 steps, float[1] x) => (float[1] y) <bool yes = {1}> {
    y = Loop<body = b (int64 i, bool go, float[1] a) => (bool on, float[1] t) { %s }>(steps, yes, x)
}"""
BODIES = {
    "idle": "on = Identity(go)  t = Identity(a)",
    "counted": "on = Identity(go)  t = Mul(a, a)",
    "tested": "t = Mul(a, a)  on = Equal(t, a)",
}


def link_as_shipped(folder, *inputs):
    return apps.link(folder, f"-I{ROOT}", *inputs)


@pytest.fixture(scope="module", params=["shipped", *SANITIZERS])
def link(request, tmp_path_factory):
    if request.param == "shipped":
        return link_as_shipped
    return SanitizedRuntime(request.param, tmp_path_factory.mktemp("runtime")).link


def test_errors_and_failed_allocations(link, tmp_path):
    program = link(tmp_path, PROGRAMS / "trials.c", compile_library(BUSY, tmp_path, "busy"), WRAP)
    execute(program, "errors")
    assert int(execute(program, "allocations")) > 20


def test_errors_and_failed_allocations_on_emulated_cuda(tmp_path):
    library = compile_library(BUSY, tmp_path, "busy", "static", *CUDA)
    program = link_as_shipped(tmp_path, PROGRAMS / "trials.c", library, WRAP)
    execute(program, "errors", **STANDIN_ENVIRONMENT)
    assert int(execute(program, "allocations", "300", **STANDIN_ENVIRONMENT)) > 20


def test_a_long_life_takes_no_more_memory(tmp_path):
    library = compile_library(BUSY, tmp_path, "busy")
    execute(link_as_shipped(tmp_path, PROGRAMS / "trials.c", library, WRAP), "endurance")


@pytest.mark.parametrize("program", ["concurrent.c", "feedback.c", "two_models.c"])
def test_the_programs_of_the_api(link, tmp_path, program):
    libraries = (
        compile_library(CACHE, tmp_path, "cache"),
        compile_library(DIVIDE, tmp_path, "divide"),
    )
    wrap = [WRAP] * (program == "feedback.c")
    execute(link(tmp_path, apps.PROGRAMS / program, *libraries, *wrap))


@pytest.mark.parametrize("body", BODIES)
def test_an_endless_loop_is_cancelled(link, tmp_path, body):
    library = compile_library(ENDLESS % BODIES[body], tmp_path, "endless")
    execute(link(tmp_path, PROGRAMS / "cancel.c", library))


@pytest.mark.parametrize("body", BODIES)
def test_an_endless_loop_is_cancelled_on_emulated_cuda(tmp_path, body):
    library = compile_library(ENDLESS % BODIES[body], tmp_path, "endless", "static", *CUDA)
    execute(link_as_shipped(tmp_path, PROGRAMS / "cancel.c", library), **STANDIN_ENVIRONMENT)


def test_a_library_is_unloaded(tmp_path):
    library = compile_library(DIVIDE, tmp_path, "divide", "shared")
    execute(link_as_shipped(tmp_path, PROGRAMS / "unload.c"), library)
