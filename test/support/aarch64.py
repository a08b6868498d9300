"""AArch64 under QEMU, with Debian's cross compiler and C library."""

import atexit
import functools
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, field
from pathlib import Path

from support import harness, wire
from support.binding import LapidaryError

CC, QEMU, SYSROOT = "aarch64-linux-gnu-gcc", "qemu-aarch64", "/usr/aarch64-linux-gnu"
IS_INSTALLED = bool(shutil.which(CC) and shutil.which(QEMU))
OPTIONS = "--target", "aarch64"
PROGRAMS = Path(__file__).with_name("programs")


@functools.cache
def build_runner():
    folder = Path(tempfile.mkdtemp(prefix="lapidary-runner-"))
    atexit.register(shutil.rmtree, folder)
    # QEMU keeps a record for each page of address space, so the guards get only 4 GiB of it.
    flags = "-O1", "-rdynamic", "-DROOM_BITS=32", f"-I{harness.ROOT}/runtime/include"
    sources = PROGRAMS / "runner.c", PROGRAMS / "guard_pages.c"
    subprocess.run([CC, *flags, *sources, "-o", folder / "runner"], check=True)
    return folder / "runner"


@dataclass(frozen=True)
class Machine:
    """One of QEMU's CPUs, with the session options that keep it to `level`."""

    name: str
    level: str
    cpu: str
    limits: dict = field(default_factory=dict, compare=False)

    def __str__(self):
        return f"aarch64-{self.name}-emulated"

    @property
    def launcher(self):
        return QEMU, "-cpu", self.cpu, "-L", SYSROOT

    def run_sessions(self, library, series, sessions):
        """Returns, for each dict of options in `sessions`, its level and the outputs of each run.

        Inputs and arenas lie against guard pages, so a stray access is fatal.
        """
        process = subprocess.run(
            [*self.launcher, build_runner(), library],
            input=wire.encode(series, [self.limits | options for options in sessions]),
            capture_output=True,
            timeout=harness.TIMEOUT,
        )
        if process.returncode != 0:
            raise LapidaryError(process.returncode, process.stderr.decode(errors="replace"))
        answers = wire.Answers(process.stdout)
        return [answers.session(len(series)) for _ in sessions]


# One for each level, in order. QEMU has no CPU with i8mm but without bf16.
MACHINES = [
    Machine("a53", "neon", "cortex-a53"),
    Machine("n1", "dotprod", "neoverse-n1"),
    Machine("i8mm", "i8mm", "max", {"cpu": "i8mm"}),
    Machine("max", "bf16", "max"),
]


@dataclass(frozen=True)
class EmulatedLibrary:
    path: Path
    machine: Machine

    def run(self, inputs, **options):
        return self.run_series([inputs], **options)[0]

    def run_series(self, series, **options):
        return self.run_sessions(series, [options])[0]

    def run_sessions(self, series, sessions):
        """One process serves all, so QEMU translates the code once."""
        return [runs for _, runs in self.machine.run_sessions(self.path, series, sessions)]
