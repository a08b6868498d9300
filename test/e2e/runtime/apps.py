"""Builds libraries, and the C programs that link them, as the README tells users to."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

from support.harness import ROOT, lapidary, save

PROGRAMS = Path(__file__).parent / "programs"
CC = Path(shutil.which("cc") or shutil.which("clang"))
CUDA_HEADERS = Path(sys.prefix) / "targets" / "x86_64-linux" / "include"
WARNINGS = ["-Wall", "-Wextra", "-Werror"]
LIBRARIES = ["-lm", "-lpthread", "-ldl"]
# For the programs that include allocations.h.
WRAP = "-Wl,--wrap=posix_memalign,--wrap=free"


def execute(*command, **environment):
    """Returns the standard output of a command that must succeed."""
    process = subprocess.run(
        command, capture_output=True, errors="replace", timeout=300, env=os.environ | environment
    )
    assert process.returncode == 0, f"status {process.returncode}\n{process.stdout}{process.stderr}"
    return process.stdout


def compile_library(model, directory, name, emit="static", *options):
    path = save(model, directory, name)
    lapidary("compile", path, "-o", directory, "--name", name, "--emit", emit, *options)
    return directory / f"lib{name}.{'a' if emit == 'static' else 'so'}"


def declared_functions(directory):
    """Returns the names of the C API, from the header that was written beside a library."""
    return re.findall(r"\b(lapidary_\w+)\(", (directory / "lapidary.h").read_text())


def disguise_release(library):
    """Gives a library's runtime other symbols, as the runtime of another release has."""
    pattern, other = rb"(lapidary_runtime_[\d_]+_)[\da-f]{8}_", rb"\g<1>ffffffff_"
    contents, count = re.subn(pattern, other, library.read_bytes())
    assert count > 0
    library.write_bytes(contents)


def make_older(library):
    """Makes a static library one of a release that lacked the functions for metadata."""
    disguise_release(library)
    execute("llvm-ar", "d", library, "lapidary-api-metadata.o")
    assert "lapidary_get_metadata" not in execute("llvm-nm", library)


def link(directory, *inputs):
    """Returns a program made of `inputs`: sources, libraries and flags."""
    program = directory / "app"
    flags = [*WARNINGS, "-O1", f"-I{directory}", f"-I{ROOT}/runtime/include"]
    # -B pairs the compiler with its own linker: the one on PATH is for another glibc.
    execute(CC, f"-B{CC.parent}", *flags, *inputs, *LIBRARIES, "-o", program)
    return program
