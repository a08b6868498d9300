"""A few tests are recorded and packed, and the pack replays them on the stand-in."""

import json
import os
import subprocess
import sys

import pytest

from support.harness import ROOT
from support.pack.make import make
from support.pack.records import Records
from support.targets import STANDIN_ENVIRONMENT

# Between them they have bfloat16, tolerances, an expected error and a comparison by `assert`.
SLICE = [
    "e2e/ops/test_rounding.py::test_an_expanded_body_is_rounded_once[bfloat16-cuda-sm90-emulated]",
    "e2e/ops/test_graphs.py::test_dynamic_sizes_broadcast_at_run_time[cuda-sm90-emulated]",
    "e2e/ops/test_graphs.py::test_unsorted_nodes_and_stale_hints[cuda-sm90-emulated]",
]
ABSENT_PACKAGES = ["ml_dtypes", "onnx", "onnxruntime", "pytest"]


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pack")
    command = [sys.executable, "-m", "pytest", f"--record={folder / 'records'}", *SLICE]
    subprocess.run(command, cwd=ROOT / "test", check=True)
    return folder


def pack_and_run(folder, directory):
    """Returns the exit status and the results, from a Python that has numpy alone."""
    make(folder, directory / "pack.pyz")
    for name in ABSENT_PACKAGES:
        (directory / f"{name}.py").write_text("raise ImportError")
    environment = os.environ | STANDIN_ENVIRONMENT | {"PYTHONPATH": str(directory)}
    command = [sys.executable, "pack.pyz", "--only", "tests"]
    status = subprocess.run(command, cwd=directory, env=environment).returncode
    return status, json.loads((directory / "gpu-results.json").read_text())["tests"]


def test_a_pack_replays_what_passed(recorded, tmp_path):
    status, results = pack_and_run(recorded, tmp_path)
    assert (results["passed"], results["failed"], status) == (len(SLICE), {}, 0)


def test_wrong_outputs_and_errors_are_reported(recorded, tmp_path):
    records, tampered = Records(recorded / "records"), Records(tmp_path / "tampered" / "records")
    for file in records.files():
        sessions = records.read_sessions(file)
        if sessions[-1].error:
            sessions[-1].error = (sessions[-1].error[0], "another message")
        else:
            # Two units in the last place are just beyond the widest tolerance in the slice.
            sessions[-1].outputs[0][-1].array.reshape(-1).view("uint8")[0] ^= 2
        tampered.write(records.read_name(file), sessions)

    status, results = pack_and_run(tampered.folder.parent, tmp_path)
    assert (results["passed"], status) == (0, 1)
    faults = [results["failed"][f"test/{name}"][0] for name in SLICE]
    assert "run 0, output 1: 1 of 2 differ" in faults[0]
    assert "node 'z'" in faults[1]
    assert "run 0, output 0: 1 of 3 differ" in faults[2]
