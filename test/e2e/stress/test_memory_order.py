"""The pool under C11's memory order, which is weaker than Arm's. QEMU would run it under x86's.

programs/checker/ tries each interleaving, and each store that a load may read. That it finds a
fault in each weakened copy of the pool shows that it can.
"""

import subprocess
from pathlib import Path

import pytest

from e2e.runtime.apps import execute
from e2e.stress.sanitizers import SanitizedRuntime
from support.harness import ROOT

PROGRAMS = Path(__file__).with_name("programs")
SOURCES = "cpu/counter.c", "cpu/pool.c", "cpu/workers.c", "os/lock.c"
FLAGS = "-O1", "-g", f"-I{ROOT}", f"-I{ROOT}/runtime/include"

# Each spin would be one more choice, and would reach no other state.
NO_SPINNING = [
    ("cpu/counter.c", "SpinNanoseconds = 1000000", "SpinNanoseconds = 0"),
    ("cpu/counter.c", "SpinsPerYield = 1024", "SpinsPerYield = 1"),
]

# Each is a scenario, the fault that must be found, and the edit that causes it.
WEAKENINGS = {
    "a job is published without a release": (
        ("chain", "data race"),
        ("cpu/pool.c", "memory_order_release", "memory_order_relaxed"),
    ),
    "results are read without an acquire": (
        ("chain", "data race"),
        (
            "cpu/counter.c",
            "value = atomic_load(&counter->value)",
            "value = atomic_load_explicit(&counter->value, memory_order_relaxed)",
        ),
    ),
    "a waker only releases": (
        ("chain", "deadlock"),
        (
            "cpu/counter.c",
            "atomic_fetch_add(&counter->value, amount)",
            "atomic_fetch_add_explicit(&counter->value, amount, memory_order_acq_rel)",
        ),
    ),
    "a visit is looked for with only an acquire": (
        ("chain", "use after free|data race"),
        (
            "cpu/workers.c",
            "worker->visiting == employer",
            "atomic_load_explicit(&worker->visiting, memory_order_acquire) == employer",
        ),
    ),
}

# How often a thread that could go on is stopped, at most.
PREEMPTIONS = {"chain": 3, "trio": 2, "rivals": 2}


def build_checker(folder, *edits):
    texts = {name: (ROOT / "runtime" / name).read_text() for name in SOURCES}
    for name, old, new in *NO_SPINNING, *edits:
        assert texts[name].count(old) == 1, old
        texts[name] = texts[name].replace(old, new)
    copies = [folder / Path(name).name for name in texts]
    for copy, text in zip(copies, texts.values(), strict=True):
        copy.write_text(text)
    instrumented = "-fsanitize=thread", "-DCHECKED", *copies, PROGRAMS / "handover.c"
    subprocess.run(["clang", *FLAGS, "-c", *instrumented], cwd=folder, check=True)
    inputs = *folder.glob("*.o"), *PROGRAMS.glob("checker/*.c")
    execute("clang", *FLAGS, "-fuse-ld=lld", *inputs, "-o", folder / "checker")
    return folder / "checker"


@pytest.fixture(scope="module")
def checker(tmp_path_factory):
    return build_checker(tmp_path_factory.mktemp("checker"))


@pytest.mark.parametrize("scenario", PREEMPTIONS)
def test_no_execution_has_a_fault(checker, scenario):
    executions = int(execute(checker, scenario, str(PREEMPTIONS[scenario])))
    assert executions > 10_000


@pytest.mark.parametrize("weakening", WEAKENINGS)
def test_a_weaker_order_is_found(weakening, tmp_path):
    (scenario, fault), edit = WEAKENINGS[weakening]
    with pytest.raises(AssertionError, match=fault):
        execute(build_checker(tmp_path, edit), scenario, str(PREEMPTIONS[scenario]))


def test_real_threads_under_thread_sanitizer(tmp_path):
    runtime = SanitizedRuntime("thread", tmp_path)
    program = tmp_path / "handover"
    inputs = PROGRAMS / "handover.c", *runtime.objects
    execute("clang", *runtime.flags, "-fuse-ld=lld", *inputs, "-lm", "-o", program)
    for scenario in PREEMPTIONS:
        execute(program, scenario, "300")
