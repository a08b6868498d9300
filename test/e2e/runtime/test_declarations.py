"""The runtime's declarations of the driver and of cuBLASLt, against NVIDIA's headers."""

import shutil
import subprocess

import pytest

from e2e.runtime.apps import CUDA_HEADERS, PROGRAMS, WARNINGS
from support.harness import ROOT


def compare(root):
    """Compiles the comparison, with the runtime that is under `root`."""
    flags = ["-std=c11", "-fsyntax-only", *WARNINGS, f"-I{root}", "-isystem", CUDA_HEADERS]
    command = ["clang", *flags, PROGRAMS / "declarations.c"]
    return subprocess.run(command, capture_output=True, text=True, timeout=300)


def test_the_declarations_are_nvidias():
    process = compare(ROOT)
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(
    ("file", "right", "wrong", "name"),
    [
        ("driver_calls.def", "cuMemAlloc, _v2", "cuMemAlloc, ", "cuMemAlloc"),
        ("driver_calls.def", "(Address *, size_t", "(Address *, unsigned", "cuMemAlloc"),
        ("driver_calls.def", "(GraphExec, Stream)", "(Stream, GraphExec)", "cuGraphLaunch"),
        ("driver_constants.def", "NO_DEVICE, 100", "NO_DEVICE, 101", "CUDA_ERROR_NO_DEVICE"),
        ("cublas_calls.def", "int64_t leading", "int leading", "cublasLtMatrixLayoutCreate"),
        ("cublas_calls.def", "(LtLayout))", "(LtOperation))", "cublasLtMatrixLayoutDestroy"),
        ("cublas_constants.def", "16BF, 14", "16BF, 2", "CUDA_R_16BF"),
        ("cublas.h", "reserved[4]", "reserved[2]", "cublasLtMatmulHeuristicResult_t"),
    ],
)
def test_a_mismatch_is_caught(tmp_path, file, right, wrong, name):
    path = shutil.copytree(ROOT / "runtime", tmp_path / "runtime") / "cuda" / file
    path.write_text(path.read_text().replace(right, wrong))
    assert f"{name} differs" in compare(tmp_path).stderr
