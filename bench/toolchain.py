"""The programs that the benchmarks drive: Lapidary's compiler and a C compiler."""

import os
import shlex
import shutil
import subprocess
import time
from dataclasses import dataclass
from pathlib import Path

from cache import cache_directory
from models import Model

REPORT = "report"


class ToolError(Exception):
    """A program is missing or failed. The message holds what it printed."""


@dataclass(frozen=True)
class Usage:
    seconds: float
    peak_bytes: int


def lapidary() -> Path:
    default = Path(__file__).resolve().parents[1] / "build" / "bin" / "lapidary"
    wanted = os.environ.get("LAPIDARY") or default
    found = shutil.which(wanted)
    if found is None:
        raise ToolError(f"no compiler at {wanted}: run ./dev build, or set LAPIDARY")
    return Path(found)


def c_compiler() -> Path:
    found = shutil.which("cc") or shutil.which(cache_directory() / "env" / "bin" / "clang")
    if found is None:
        raise ToolError("no C compiler: put cc on PATH, or run ./dev build to install clang")
    return Path(found)


def run(*command: str | Path) -> str:
    """Returns the command's standard output."""
    result = subprocess.run(command, capture_output=True, text=True, errors="replace", check=False)
    if result.returncode != 0:
        line = shlex.join(map(str, command))
        raise ToolError(f"{line} exited with {result.returncode}\n{result.stderr.rstrip()}")
    return result.stdout


def measure_lapidary(*arguments: str | Path) -> Usage:
    """Runs the compiler once. Linux starts its peak at this process's size, some 60 MB."""
    program = lapidary()
    quiet = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
    start = time.perf_counter()
    pid = os.posix_spawn(program, (program, *arguments), os.environ, file_actions=quiet)
    _, status, usage = os.wait4(pid, 0)
    seconds = time.perf_counter() - start
    if code := os.waitstatus_to_exitcode(status):
        raise ToolError(f"lapidary {' '.join(map(str, arguments))} exited with {code}")
    return Usage(seconds, usage.ru_maxrss * 1024)


def compile_shared(model: Model, directory: Path, *options: str) -> Path:
    """What the compiler prints is kept beside the library, as REPORT."""
    report = run(lapidary(), "compile", model.path, "-o", directory, "--emit", "shared", *options)
    (directory / REPORT).write_text(report)
    return directory / f"lib{model.name}.so"
