"""Runs a library's own machine code for AMX on a CPU that lacks it: see programs/amx.c."""

import re
import subprocess
from pathlib import Path

from support import guarded, harness, variants

NAME = "x86-64-v4-amx"
# The code beside the emulated instructions runs as it is, and they must trap.
CAN_EMULATE = "x86-64-v4-bf16" in variants.PRESENT and "amx_tile" not in variants.FLAGS
CPUID, UD2 = b"\x0f\xa2", b"\x0f\x0b"


def build_emulator(folder):
    source = Path(__file__).with_name("programs") / "amx.c"
    flags = "-O2", "-mfma", "-shared", "-fPIC", "-ftls-model=initial-exec"
    subprocess.run(["clang", *flags, source, "-o", folder / "amx.so", "-lm", "-ldl"], check=True)
    return folder / "amx.so"


def trap_cpuid(library):
    """Returns a copy of `library` that asks the emulator what the CPU has."""

    def dump(option):
        command = "llvm-objdump", option, library
        return subprocess.run(command, capture_output=True, check=True, text=True).stdout

    segment = re.search(r"LOAD off +(\w+) vaddr (\w+).*\n.*flags r-x", dump("--private-headers"))
    code = bytearray(library.read_bytes())
    for address in re.findall(r"(\w+):.*\tcpuid", dump("--disassemble")):
        place = int(address, 16) - int(segment[2], 16) + int(segment[1], 16)
        assert code[place : place + 2] == CPUID
        code[place : place + 2] = UD2
    copy = library.with_name("trapping.so")
    copy.write_bytes(code)
    return copy


def run(emulator, guard, library, series, options, refused=False):
    """Returns the outputs of one session, and how often it ran tdpbusd and tdpbf16ps."""
    with harness.scratch_directory() as directory:
        counts = directory / "counts"
        environment = {"AMX_COUNTS": str(counts)} | ({"AMX_REFUSED": "1"} if refused else {})
        (outputs,) = guarded.run(f"{guard}:{emulator}", library, series, [options], environment)
        return outputs, tuple(map(int, counts.read_text().split()))
