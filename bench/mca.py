"""Estimates with llvm-mca how near the inner loops of AArch64's products come to a core's peak.

The peak is what the same model of the core gives the loop's multiply instructions alone. llvm-mca
takes every load to hit the first cache.
"""

import os
import re
import subprocess
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

# Each is a graph, in which T is the type of the factors and S that of the sums.
PRODUCTS = {
    "product 128 x 768 x 768": "(T[128, 768] a, T[768, 768] b)"
    " => (S[128, 768] y) { y = MatMul$ (a, b) }",
    "product n x 384 x 1536": "(T[n, 384] a, T[384, 1536] b)"
    " => (S[n, 1536] y) { y = MatMul$ (a, b) }",
    "3x3 convolution, 128 channels": "(T[1, 128, 28, 28] a, T[128, 128, 3, 3] b)"
    " => (S[1, 128, 28, 28] y) { y = Conv$ <pads = [1, 1, 1, 1]> (a, b) }",
}
TYPES = {"float32": ("float", "float", ""), "int8": ("int8", "int32", "Integer")}

# For a core and a type: the variant that a session picks there, and its instruction.
CORES = {
    ("neoverse-n1", "float32"): ("neon", "fmla"),
    ("neoverse-n1", "int8"): ("dotprod", "sdot"),
    ("neoverse-v1", "float32"): ("neon", "fmla"),
    ("neoverse-v1", "int8"): ("i8mm", "smmla"),
}


@dataclass(frozen=True)
class Estimate:
    product: str
    core: str
    instruction: str
    per_cycle: float
    peak: float
    spills: int

    @property
    def share(self) -> float:
        return self.per_cycle / self.peak


def list_inner_loops(assembly: str) -> Iterator[list[str]]:
    """The blocks that end with a branch to their own start."""
    pattern = r"^(\.LBB\w+):.*\n((?:\t.*\n)*?\t(?:b\.\w+|cbn?z|tbn?z)\t.*\1$)"
    for loop in re.finditer(pattern, assembly, re.MULTILINE):
        yield [line for line in loop[2].splitlines() if not line.strip().startswith((".", "/"))]


def count_cycles(lines: list[str], core: str) -> float:
    iterations = 500
    command = ["llvm-mca", "-mtriple=aarch64", f"-mcpu={core}", f"-iterations={iterations}"]
    report = subprocess.check_output(command, input="\n".join(lines), text=True)
    return int(re.findall(r"Total Cycles: +(\d+)", report)[0]) / iterations


def dump(graph: str, dtype: str, folder: Path) -> None:
    factor, total, suffix = TYPES[dtype]
    text = graph.replace("T[", f"{factor}[").replace("S[", f"{total}[").replace("$", suffix)
    model = folder / "model.onnxtxt"
    model.write_text(f'<ir_version: 10, opset_import: ["" : 21]> g {text}')
    options = "--target", "aarch64", "-o", folder, "--dump-dir", folder
    subprocess.run([os.environ["LAPIDARY"], "compile", model, *options], check=True)


def estimate(product: str, core: str, dtype: str) -> Estimate:
    """Takes the loop of the whole tile, which has the most multiply instructions."""
    variant, instruction = CORES[core, dtype]
    with tempfile.TemporaryDirectory() as folder:
        dump(PRODUCTS[product], dtype, Path(folder))
        assembly = Path(folder, f"6-{variant}.s").read_text()

    def multiplies(loop: list[str]) -> list[str]:
        return [line for line in loop if line.split()[0] == instruction]

    loop = max(list_inner_loops(assembly), key=lambda loop: len(multiplies(loop)))
    count = len(multiplies(loop))
    # x29 is an ordinary register, unless a function makes it its frame pointer.
    stack = r"\[(sp|x29)\b" if "x29, sp" in assembly else r"\[sp\b"
    spills = sum(bool(re.search(stack, line)) for line in loop)
    peak = count / count_cycles(multiplies(loop), core)
    return Estimate(product, core, instruction, count / count_cycles(loop, core), peak, spills)


def estimate_all() -> list[Estimate]:
    return [estimate(product, core, dtype) for core, dtype in CORES for product in PRODUCTS]


if __name__ == "__main__":
    print("| core | instruction | kernel | in a cycle | peak | share | stack accesses |")
    print("|---" * 7 + "|")
    for row in estimate_all():
        figures = f"{row.per_cycle:.2f} | {row.peak:.2f} | {row.share:.0%} | {row.spills}"
        print(f"| {row.core} | `{row.instruction}` | {row.product} | {figures} |")
