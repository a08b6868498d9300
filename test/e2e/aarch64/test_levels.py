"""Which code a library holds, and which a session picks."""

import numpy as np
import pytest

from e2e.runtime.apps import execute
from support import aarch64, cases, harness
from support.binding import BFLOAT16, OPTION, UNSUPPORTED, LapidaryError
from support.cases import Const, node
from support.numerics import assert_close, narrow, sample

LEVELS = [machine.level for machine in aarch64.MACHINES]
INSTRUCTIONS = {"dotprod": "sdot", "i8mm": "smmla", "bf16": "bfmmla"}

# Small integers, whose sums are exact in any order.
A, B = sample(np.int8, 16, 64), sample(np.int8, 64, 48)
PRODUCT = np.int32(A) @ np.int32(B)
BYTES = node("MatMulInteger", [A, Const(B)], PRODUCT)
HALVES = node("MatMul", [A.astype(BFLOAT16), Const(B.astype(BFLOAT16))], narrow(PRODUCT, BFLOAT16))
NEGATION = node("Neg", [A], -A)


def pick_levels(target, batch, sessions, *options):
    """Returns the level that each session picks, whose results must be right."""
    library = target.load(cases.join(batch), *options)
    series = [[x.array for case in batch for x in case.inputs]]
    answers = target.machine.run_sessions(library.path, series, sessions)
    for _, [outputs] in answers:
        for case, actual in zip(batch, outputs, strict=True):
            assert_close(actual, *case.expected)
    return [LEVELS[level - 1] for level, _ in answers]


def test_a_session_picks_the_best_level_that_it_may(arm_level):
    best = LEVELS.index(arm_level.machine.level)
    sessions = [{}, *({"cpu": level} for level in LEVELS[: best + 1])]
    assert pick_levels(arm_level, [BYTES, HALVES], sessions) == [LEVELS[best], *LEVELS[: best + 1]]


def test_a_level_that_changes_no_kernel_is_left_out(arm):
    assert pick_levels(arm, [NEGATION], [{}]) == ["neon"]


def test_a_library_for_one_level_is_refused_below_it(arm_level):
    if LEVELS.index(arm_level.machine.level) >= LEVELS.index("dotprod"):
        assert pick_levels(arm_level, [BYTES], [{}], "--cpu", "dotprod") == ["dotprod"]
        return
    with pytest.raises(LapidaryError, match="dotprod") as failure:
        pick_levels(arm_level, [BYTES], [{}], "--cpu", "dotprod")
    assert failure.value.status == UNSUPPORTED


def test_a_level_of_x86_is_no_option(arm):
    with pytest.raises(LapidaryError, match="neon") as failure:
        pick_levels(arm, [NEGATION], [{"cpu": "x86-64-v3"}])
    assert failure.value.status == OPTION


@pytest.mark.parametrize("level", LEVELS)
def test_each_level_uses_its_instruction_and_none_above(level, tmp_path):
    model = cases.join([BYTES, HALVES])
    library = harness.compile_shared(model, tmp_path, *aarch64.OPTIONS, "--cpu", level)
    words = set(execute("llvm-objdump", "-d", library).split())
    above = LEVELS[LEVELS.index(level) + 1 :]
    assert level == "neon" or INSTRUCTIONS[level] in words
    assert not words & {INSTRUCTIONS[other] for other in above}
