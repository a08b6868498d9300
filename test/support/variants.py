"""Runs one portable library on each variant of x86-64 that this machine has."""

from pathlib import Path

from support import cases, guarded, harness
from support.numerics import describe_difference

# The flags in /proc/cpuinfo that each needs, by its name in the session option `cpu`.
V2, V3, V4 = (level.features for level in harness.LEVELS)
NEEDS = {
    "x86-64-v2": V2,
    "x86-64-v3-plain": V3,
    "x86-64-v3-vnni": V3 | {"avx_vnni"},
    "x86-64-v4-plain": V4,
    "x86-64-v4-vnni": V4 | {"avx512_vnni"},
    "x86-64-v4-bf16": V4 | {"avx512_vnni", "avx512_bf16"},
}
FLAGS = set(Path("/proc/cpuinfo").read_text().split())
PRESENT = [name for name, flags in NEEDS.items() if flags <= FLAGS]


def list_inputs(runs):
    return [[x.array for case in run for x in case.inputs] for run in runs]


def find_faults(runs, results):
    """Yields a line for each output in `results` that is not as its case in `runs` expects."""
    for run, outputs in zip(runs, results, strict=True):
        for case, actual in zip(run, outputs, strict=True):
            if fault := describe_difference(actual, *case.expected, case.tolerance):
                yield f"{case.label}: {fault}"


def check(runs, guard, *options):
    """Each of `runs` lists the same cases, of one output. They may differ in dynamic sizes."""
    model = cases.join(runs[0], dynamic=len(runs) > 1)
    sessions = [{"cpu": name, "threads": 1 + index % 3} for index, name in enumerate(PRESENT)]
    with harness.scratch_directory() as directory:
        library = harness.compile_shared(model, directory, "--separate-buffers", *options)
        results = guarded.run(guard, library, list_inputs(runs), sessions)
    faults = [
        f"{name}: {fault}"
        for name, outputs in zip(PRESENT, results, strict=True)
        for fault in find_faults(runs, outputs)
    ]
    assert not faults, "\n".join(faults)
