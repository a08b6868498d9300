"""A slice of the campaign, and the proof that it can fail."""

import re
import subprocess

import numpy as np
import pytest

from fuzz.graphs import oracle
from fuzz.graphs.builds import Runner, arm_builds_for
from fuzz.graphs.campaign import BATCH, try_batch
from fuzz.graphs.generator import NARROW, generate
from fuzz.graphs.graph import list_operators, list_reads
from support import aarch64
from support.binding import CODES
from support.harness import lapidary
from support.values import STRING


@pytest.mark.parametrize("batch", range(6))
def test_random_graphs(guard, batch):
    failures, _ = try_batch(Runner(guard), range(batch * BATCH, (batch + 1) * BATCH))
    assert not failures, "\n\n".join(map(str, failures))


@pytest.mark.skipif(not aarch64.IS_INSTALLED, reason="needs QEMU and a cross compiler")
@pytest.mark.parametrize("batch", range(2))
def test_random_graphs_on_aarch64(guard, batch):
    seeds = range(batch * BATCH, (batch + 1) * BATCH)
    failures, _ = try_batch(Runner(guard, arm_builds_for), seeds)
    assert not failures, "\n\n".join(map(str, failures))


def test_the_generator_reaches_every_family():
    """A step that raises is skipped, so a broken one would only make the graphs simpler."""
    graphs = list(map(generate, range(1000)))
    operators = {op for g in graphs for op in list_operators(g.nodes)}
    flow = {"If", "Loop", "Scan", "SplitToSequence", "SequenceAt", "ConcatFromSequence"}
    others = {"QuantizeLinear", "NonZero", "ArgMax", "Xor", "Mod", "StringConcat"}
    assert operators >= oracle.CONTINUOUS | flow | others
    used = {name for g in graphs for name in list_reads(g.nodes)}
    types = {x.runs[0].dtype for g in graphs for name, x in g.known.items() if name in used}
    assert types >= {*CODES, *map(np.dtype, NARROW), STRING}


class GpuSaboteur(Runner):
    """Turns each float32 subtraction of the GPU's code into an addition."""

    def tamper(self, library):
        library.write_bytes(library.read_bytes().replace(b"sub.rn.f32", b"add.rn.f32"))


class CpuSaboteur(Runner):
    """Does the same to x86 code, where the opcodes are 5c and 58."""

    def tamper(self, library):
        listing = subprocess.check_output(["llvm-objdump", "-d", library], text=True)
        code = library.read_bytes()
        for text in set(re.findall(r": ((?:\w\w )+) *\tv?sub[ps]s\t", listing)):
            old = bytes.fromhex(text)
            opcode = {0xC5: 2, 0xC4: 3, 0x62: 4}.get(old[0]) or old.index(0x0F) + 1
            code = code.replace(old, old[:opcode] + b"\x58" + old[opcode + 1 :])
        library.write_bytes(code)


@pytest.mark.parametrize(("saboteur", "option"), [(CpuSaboteur, "--cpu"), (GpuSaboteur, "cuda")])
def test_a_planted_miscompile_is_caught_and_shrunk(saboteur, option, guard, tmp_path):
    failures, _ = try_batch(saboteur(guard), range(10))
    assert failures
    assert all(option in failure.build.options for failure in failures)
    assert all("" not in failure.faults for failure in failures), "it must be a wrong number"
    assert all(len(failure.case.nodes) == 1 for failure in failures)

    failures[0].case.save(tmp_path)
    lapidary("verify", tmp_path / "model.onnx", "--data", tmp_path / "test_data_set_0")
