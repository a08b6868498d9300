"""Programs that were written for ONNX Runtime give its results with only the import replaced."""

import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from support import harness

PROGRAMS = Path(__file__).with_name("programs.py")


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("dropin")


def run_in_both(name, folder):
    """Returns what the program gives with Lapidary, and with ONNX Runtime."""
    results = []
    for engine in ("onnxruntime", "lapidary_onnx"):
        cache, file = folder / f"{name}-{engine}", folder / "result.pickle"
        settings = {"PYTHONPATH": str(harness.PYTHON_PACKAGES), "LAPIDARY_ONNX_CACHE": str(cache)}
        command = [sys.executable, PROGRAMS, engine, name, file]
        subprocess.run(command, check=True, cwd=folder, env=os.environ | settings)
        assert any(cache.glob("*/*.entry")) == (engine == "lapidary_onnx")
        results.insert(0, pickle.loads(file.read_bytes()))
    return results


def test_rapidocr(folder):
    ours, theirs = run_in_both("read_text", folder)
    assert ours["texts"] == theirs["texts"] == ours["written"]
    np.testing.assert_array_equal(ours["boxes"], theirs["boxes"])
    np.testing.assert_allclose(ours["scores"], theirs["scores"], atol=1e-4)


def test_optimum_embeds(folder):
    ours, theirs = run_in_both("embed", folder)
    for mine, peers in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(mine, peers, atol=1e-4 * abs(peers).max())


def test_optimum_generates(folder):
    ours, theirs = run_in_both("generate", folder)
    assert ours == theirs


def test_scikit_learn(folder):
    ours, theirs = run_in_both("classify", folder)
    assert ours["ports"] == theirs["ports"]
    assert ours["labels"].tolist() == theirs["labels"].tolist()
    assert ours["probabilities"] == [
        pytest.approx(row, abs=1e-5) for row in theirs["probabilities"]
    ]
