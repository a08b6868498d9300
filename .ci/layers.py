"""Fails if a file includes what its folder may not, or if the includes have a cycle.

The cycles are sought among the runtime's files, and among the families of lowerings. Elsewhere the
table rules out one between folders.
"""

import re
import sys
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path, PurePosixPath

INCLUDE = re.compile(r'^#? *include "([^"]+)"', re.MULTILINE)
SUFFIXES = ".c", ".cpp", ".h", ".td"

# What the compiler knows of the runtime: the layout of its tables, and its public names.
ABI = "runtime/*", "runtime/include"
LEGALIZE = "dialects/nn", "dialects/onnx", "passes/legalize/core"
BACK_END = "codegen", "dialects/exec", "dialects/nn", "dialects/target", "support"
IMPORT = "compiler/import/model", "dialects/onnx"
COMPILER = "codegen/*", "compiler/*", "compiler/import", "dialects", "support", *ABI
RUNTIME = *ABI, "runtime/arch/*", "runtime/os/*"

# A folder may include itself, and these. The longest name that fits a file is its folder.
# `name/*` is the files directly in a folder, and a plain name is all below it too.
LAYERS: dict[str, tuple[str, ...]] = {
    "cmake": (),
    "support": (),
    "packaging": (),
    "dialects/nn": (),
    "dialects/target": (),
    "dialects/onnx": ("runtime/dtypes.def",),
    "dialects/exec": ("dialects/nn", "dialects/target"),
    "passes": ("dialects/exec", "dialects/target"),
    "passes/shapes": ("dialects/nn",),
    "passes/legalize": (*LEGALIZE, "passes/*", "passes/legalize"),
    "passes/legalize/core": (*LEGALIZE, "passes/shapes"),
    "passes/legalize/flow": LEGALIZE,
    "passes/legalize/ops": (*LEGALIZE, "passes/legalize/flow", "runtime/include", "runtime/ops"),
    "passes/plan": ("dialects/exec", "dialects/nn", "passes/*"),
    "passes/optimize": (
        "dialects/nn",
        "dialects/target",
        "passes/*",
        "passes/plan",
        "passes/shapes",
    ),
    "passes/precision": ("dialects/nn", "dialects/target", "passes/*", "passes/optimize"),
    "codegen": (*BACK_END[1:], "runtime/cuda/program.h"),
    "codegen/host": ("codegen/*", *BACK_END[1:], *ABI),
    "codegen/cpu": (*BACK_END, *ABI),
    "codegen_x86": ("codegen/cpu",),
    "codegen_arm": ("codegen/cpu",),
    "codegen_cuda": ("codegen/*", *BACK_END[1:], "dialects/onnx"),
    "compiler": (*COMPILER, "codegen", "passes/*", "passes/precision"),
    "compiler/Backends.cpp": ("compiler/*", "codegen_arm", "codegen_cuda", "codegen_x86"),
    "compiler/import": ("compiler/import", "dialects/nn", "dialects/onnx"),
    "compiler/import/model": IMPORT,
    "compiler/import/nodes": IMPORT,
    "compiler/import/gradients": (*IMPORT, "compiler/import/nodes"),
    "compiler/import/upgrades": (*IMPORT, "compiler/import/nodes"),
    "compiler/package": COMPILER,
    "compiler/commands": (*COMPILER, "codegen/cpu", "compiler/package", "passes", "runtime/ops"),
    "python": ABI,
    "runtime": ABI,
    "runtime/api": ABI,
    "runtime/arch": (),
    "runtime/os": ABI,
    "runtime/core": RUNTIME,
    "runtime/cpu": (*RUNTIME, "runtime/core"),
    "runtime/cuda": (*RUNTIME, "runtime/core"),
    "runtime/ops": (*ABI, "runtime/core"),
}


def is_within(file: PurePosixPath, name: str) -> bool:
    if name.endswith("/*"):
        return str(file.parent) == name[:-2]
    return file.is_relative_to(name)


def find_layer(file: PurePosixPath) -> str | None:
    return max((name for name in LAYERS if file.is_relative_to(name)), key=len, default=None)


def may_include(layer: str, header: PurePosixPath) -> bool:
    return find_layer(header) == layer or any(is_within(header, name) for name in LAYERS[layer])


def find_unit(file: PurePosixPath) -> str | None:
    """A header and the source file of the same name are one unit."""
    if file.is_relative_to("runtime"):
        return str(file.with_suffix(""))
    return str(file.parent) if file.parent.parent.match("passes/legalize/ops") else None


def find_faults(root: Path) -> list[str]:
    faults = []
    needs = defaultdict(set)
    folders = {name.split("/")[0] for name in LAYERS}
    for path in sorted(path for folder in folders for path in (root / folder).rglob("*")):
        file = PurePosixPath(path.relative_to(root))
        if path.suffix not in SUFFIXES:
            continue
        if (layer := find_layer(file)) is None:
            faults.append(f"{file}: error: its folder is not in the table")
            continue
        for header in map(PurePosixPath, INCLUDE.findall(path.read_text())):
            if header.parts[0] not in folders or header.suffix == ".inc":
                continue
            if not may_include(layer, header):
                faults.append(f"{file}: error: {layer} may not include {header}")
            if (unit := find_unit(file)) and (other := find_unit(header)) not in (None, unit):
                needs[unit].add(other)
    try:
        TopologicalSorter(needs).prepare()
    except CycleError as error:
        faults.append(f"error: a cycle of includes: {' -> '.join(reversed(error.args[1]))}")
    return faults


if __name__ == "__main__":
    found = find_faults(Path(sys.argv[1]))
    print(*found, sep="\n", end="\n" * bool(found))
    sys.exit(bool(found))
