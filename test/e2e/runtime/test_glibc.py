"""The runtime is built with headers and stubs of its own. These compare them with glibc's."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from e2e.runtime.apps import execute
from support.harness import LAPIDARY, ROOT

OURS = ROOT / "runtime" / "os"
SYSROOT = Path(sys.prefix, "x86_64-conda-linux-gnu", "sysroot")
# The folders of glibc's headers, and of its libraries.
GLIBC = {
    "x86_64": (SYSROOT / "usr/include", SYSROOT / "lib64"),
    "aarch64": (Path("/usr/aarch64-linux-gnu/include"), Path("/usr/aarch64-linux-gnu/lib")),
}
LAYOUTS = [
    *(f"sizeof({name})" for name in ("Dl_info", "cpu_set_t", "sigset_t", "struct timespec")),
    *(f"sizeof({name})" for name in ("off_t", "pid_t", "pthread_t", "ssize_t")),
    "offsetof(Dl_info, dli_fname)",
    "offsetof(struct link_map, l_name)",
    "offsetof(struct timespec, tv_nsec)",
]


def list_facts(arch, folders, ours, scratch):
    """The constants and layouts that the headers in `ours` define, as those in `folders` have them.

    It fails to compile if the two differ on a function's type.
    """
    headers = {path: root for root in ours for path in sorted(root.rglob("*.h"))}
    text = "".join(path.read_text() for path in headers)
    lines = ["#define _GNU_SOURCE", "#include <stddef.h>"]
    lines += [f"#include <{path.relative_to(root)}>" for path, root in headers.items()]
    lines += re.findall(r"^\w[\w *]*\([^;{]*\);", text, re.MULTILINE)
    for name in sorted(set(re.findall(r"#define ([A-Z]\w*) +\(*(?:\d|void)", text))):
        if not name.startswith("SYS_arch_prctl" if arch == "aarch64" else "HWCAP"):
            lines.append(f"long fact_{name}(void) {{ return (long){name}; }}")
    lines.append(f"long layouts[] = {{{', '.join(LAYOUTS)}}};")
    source = scratch / "facts.c"
    source.write_text("\n".join([*lines, ""]))
    flags = ["--no-default-config", f"--target={arch}-linux-gnu", "-nostdlibinc", "-Werror"]
    flags += [f"-isystem{folder}" for folder in folders]
    code = execute("clang", *flags, "-S", "-emit-llvm", source, "-o", "-")
    facts = dict(re.findall(r"@fact_(\w+).*\n *ret i64 (.*)", code))
    return facts | {"layouts": re.search(r"@layouts = .*", code)[0]}


def compare(arch, root, scratch):
    ours = [root / "linux/include", root / "include"]
    expected = list_facts(arch, GLIBC[arch][:1], ours, scratch)
    assert list_facts(arch, ours, ours, scratch) == expected
    assert len(expected) > 20


@pytest.mark.parametrize("arch", GLIBC)
def test_the_declarations_are_glibcs(arch, tmp_path):
    compare(arch, OURS, tmp_path)


@pytest.mark.parametrize(
    ("header", "right", "wrong", "message"),
    [
        ("sys/auxv.h", "(1 << 13)", "(1 << 9)", "HWCAP2_I8MM"),
        ("sys/syscall.h", "98", "202", "SYS_futex"),
        ("signal.h", "[16]", "[1]", "layouts"),
        ("unistd.h", "lseek(int, off_t", "lseek(int, int", "conflicting types for 'lseek'"),
    ],
)
def test_a_mismatch_is_caught(tmp_path, header, right, wrong, message):
    path = shutil.copytree(OURS, tmp_path / "os") / "linux/include" / header
    path.write_text(path.read_text().replace(right, wrong))
    with pytest.raises(AssertionError, match=message):
        compare("aarch64", tmp_path / "os", tmp_path)


def list_symbols(folder, names):
    """Those of the libraries `names`, each with its version."""
    text = execute("llvm-nm", "-D", "--defined-only", "-j", *(folder / name for name in names))
    return {symbol.replace("@@", "@") for symbol in text.split() if "@" in symbol}


@pytest.mark.parametrize("arch", GLIBC)
def test_the_stubs_have_what_the_runtime_needs_at_glibcs_versions(arch):
    build = LAPIDARY.parents[1] / "runtime"
    names = execute("llvm-ar", "t", build / f"{arch}-linux-system.a").split()
    stubs = list_symbols(build / f"{arch}-linux", names)
    assert stubs <= list_symbols(GLIBC[arch][1], names)

    undefined = execute("llvm-nm", "-u", "-j", build / f"{arch}-linux-runtime.a").split()
    needed = {name for name in undefined if not name.startswith("lapidary")}
    assert "pthread_create" in needed
    assert needed <= {symbol.split("@")[0] for symbol in stubs}
