"""Products of int16, which no ONNX operator gives with weights that a test can choose.

So a kernel is written out, and LLVM's tools take its vector code from there.
"""

import ctypes
import subprocess

import numpy as np
import pytest

from support import harness, variants

ROWS, DEPTH, COLUMNS, PANEL = 13, 22, 83, 16
KERNEL = f"""
exec.kernel @product [{ROWS}, {COLUMNS}] {{
^bb0(%a: memref<?xi16>, %b: memref<?xi16>, %y: memref<?xi32>):
  %sum = nn.reduce dot [{DEPTH // 2}, 2] -> i32 {{
    %0 = nn.load %a[d0 * {DEPTH} + d2 * 2 + d3] : memref<?xi16> -> i16
    %1 = nn.load %b[d1 * 2 + d2 * {2 * PANEL} + d3 + div(d1, {PANEL}) * {(DEPTH - 2) * PANEL}]
        : memref<?xi16> -> i16
    %2 = arith.extsi %0 : i16 to i32
    %3 = arith.extsi %1 : i16 to i32
    nn.yield %2, %3 : i32, i32
  }}
  exec.store %sum, %y[d0 * {COLUMNS} + d1] : i32, memref<?xi32>
}}"""
ROWS_OF_THE_TABLE = {
    "x86-64-v2": ("sse2.pmadd.wd", []),
    "x86-64-v3-plain": ("avx2.pmadd.wd", []),
    "x86-64-v3-vnni": ("vpdpwssd.256", ["-mavxvnni"]),
    "x86-64-v4-plain": ("pmaddw.d.512", []),
    "x86-64-v4-vnni": ("vpdpwssd.512", ["-mavx512vnni"]),
}


def pipe(text, *command):
    return subprocess.run(command, input=text, capture_output=True, check=True, text=True).stdout


@pytest.mark.parametrize("cpu", [name for name in ROWS_OF_THE_TABLE if name in variants.PRESENT])
def test_sums_are_exact(cpu, tmp_path):
    instruction, features = ROWS_OF_THE_TABLE[cpu]
    emit = f"--convert-exec-to-code=variant={cpu.removesuffix('-plain')}"
    code = pipe(KERNEL, harness.LAPIDARY.with_name("lapidary-opt"), "--lapidary-schedule", emit)
    assert instruction in code
    code = code.strip().removeprefix("module {").removesuffix("}")
    lower = "--convert-scf-to-cf", "--convert-vector-to-llvm", "--convert-to-llvm"
    code = pipe(code, "mlir-opt", *lower, "--reconcile-unrealized-casts")
    code = pipe(code, "mlir-translate", "--mlir-to-llvmir").replace("define hidden", "define")
    flags = f"-march={cpu[:9]}", *features, "-O1", "-shared", "-xir", "-"
    pipe(code, "clang", *flags, "-o", tmp_path / "k.so")

    random = np.random.default_rng(0)
    a = random.integers(-(2**15), 2**15, (ROWS, DEPTH), np.int16)
    b = random.integers(-(2**11), 2**11, (DEPTH, 6 * PANEL), np.int16)
    a[0], b[:, 0], b[-1, 0] = -(2**15), 0, -(2**15)
    panels = b.reshape(-1, 2, 6, PANEL).transpose(2, 0, 3, 1).copy()
    y = np.zeros((ROWS, COLUMNS), np.int32)
    buffers = (ctypes.c_void_p * 3)(a.ctypes.data, panels.ctypes.data, y.ctypes.data)
    share = map(ctypes.c_int64, (0, 1, 0))
    assert ctypes.CDLL(str(tmp_path / "k.so")).product(buffers, None, *share) == 0
    np.testing.assert_array_equal(y, a.astype(np.int64) @ b[:, :COLUMNS])
