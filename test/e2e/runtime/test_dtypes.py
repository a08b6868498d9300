"""The table of element types, against the projects it quotes and the headers that repeat it."""

import ast
import re
import subprocess
from collections import namedtuple

import ml_dtypes
import numpy as np
import pytest
from onnx import TensorProto, helper

from e2e.runtime.apps import WARNINGS
from support.harness import ROOT, lapidary, save
from support.numerics import ALL_DTYPES

Row = namedtuple("Row", "code name kind bits c mlir onnx numpy npy dlpack")


def read_row(text):
    cells = [cell.strip() for cell in text.split(",")]
    return Row(*(cell if cell[0].isalpha() else ast.literal_eval(cell) for cell in cells))


TABLE = (ROOT / "runtime" / "dtypes.def").read_text()
ROWS = [read_row(text) for text in re.findall(r"^DTYPE\((.*)\)$", TABLE, re.MULTILINE)]
each_row = pytest.mark.parametrize("row", ROWS, ids=lambda row: row.name)


def test_the_rows_are_onnxs_types():
    expected = {code: name.lower() for name, code in TensorProto.DataType.items() if code}
    assert {row.code: row.onnx for row in ROWS} == expected


def test_the_tests_know_every_row():
    assert {np.dtype(row.numpy) for row in ROWS} == set(ALL_DTYPES)


@each_row
def test_a_row_agrees_with_numpy(row):
    dtype = np.dtype(row.numpy)
    assert dtype == helper.tensor_dtype_to_np_dtype(row.code)
    is_plain = dtype.type.__module__ == "numpy" and not dtype.hasobject
    assert row.npy == (dtype.str[1:] if is_plain else "")
    if row.kind == "Float":
        assert row.bits == ml_dtypes.finfo(dtype).bits
    elif row.kind in ("Signed", "Unsigned"):
        limits = ml_dtypes.iinfo(dtype)
        assert (row.bits, row.kind == "Signed") == (limits.bits, limits.min < 0)
    else:
        kinds = {"b": "Bool", "c": "Complex", "O": "String"}
        assert (row.bits, row.kind) == (8 * dtype.itemsize, kinds[dtype.kind])


def test_the_c_header_has_each_code():
    header = (ROOT / "runtime" / "include" / "lapidary.h").read_text()
    defined = dict(re.findall(r"^#define LAPIDARY_(\w+) (\d+)$", header, re.MULTILINE))
    codes = {row.name: defined.get(row.name.upper()) for row in ROWS}
    assert codes == {row.name: str(row.code) for row in ROWS}


def test_the_cpp_header_holds_each_type_in_its_c_type(tmp_path):
    model = save("g (float[2] x) => (float[2] y) { y = Relu(x) }", tmp_path, "model")
    lapidary("compile", model, "-o", tmp_path, "--bindings", "cpp")
    elements = {
        row: {"Complex": f"std::complex<{row.c}>", "String": "const char *"}.get(row.kind, row.c)
        for row in ROWS
    }
    source = '#include "lapidary.hpp"\n'
    for row, own in elements.items():
        for element in set(elements.values()):
            holds = element == own and row.bits >= 8
            source += f"static_assert(lapidary::holds<{element}>({row.code}) == {holds:d});\n"
    command = ["clang++", "-std=c++17", "-fsyntax-only", *WARNINGS, f"-I{tmp_path}", "-xc++", "-"]
    process = subprocess.run(command, input=source, capture_output=True, text=True, timeout=300)
    assert process.returncode == 0, process.stderr
