"""An engine's error on the held-out samples. It is measured once, and kept beside its file."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

import roofline
import tensors
from contest import Entry
from models import Model
from narrow import data_sets
from worker import Worker


@dataclass(frozen=True)
class Accuracy:
    # For each output, ||ours - reference|| / ||reference|| over all samples together.
    errors: dict[str, float]
    # What OpenVINO chose for the layers that the model has in float32.
    float_precision: str | None
    # The largest such error in one sample, which is what a tolerance bounds.
    worst_sample: float | None = None

    @property
    def worst(self) -> float:
        """NaN, if any is."""
        return float(np.max([*self.errors.values()]))


def remembered(file: Path, key: list[object], measure: Callable[[], Any]) -> Any:
    """What `measure` gave for this file and key on this kind of CPU, which must suit JSON."""
    parts = json.dumps([file.stat().st_mtime_ns, roofline.cpu_info("flags"), *key])
    record = file.with_name(f"measured-{hashlib.sha256(parts.encode()).hexdigest()[:12]}.json")
    if not record.exists():
        partial = record.with_suffix(".partial")
        partial.write_text(json.dumps(measure()))
        partial.rename(record)
    return json.loads(record.read_text())


def relative_errors(worker: Worker, samples: list[Path]) -> tuple[dict[str, float], float]:
    """Each output's over all samples, and the largest in one."""
    squares: dict[str, Any] = {}
    singles = []
    for sample in samples:
        expected = tensors.load(sample, "output")
        worker.call("bind", tensors.load(sample, "input"))
        for name, actual in worker.outputs([*expected]).items():
            want = expected[name].astype(np.float64)
            sums = np.square([actual - want, want]).reshape(2, -1).sum(axis=1)
            squares[name] = squares.get(name, 0) + sums
            singles.append(np.sqrt(sums[0] / sums[1]))
    errors = {name: float(np.sqrt(error / whole)) for name, (error, whole) in squares.items()}
    return errors, float(np.max(singles))


def measure(model: Model, label: str, entry: Entry) -> Accuracy:
    """`label` tells apart the ways in which one file is run."""
    file, samples = entry.file(), data_sets.held_out_sets(model)

    def run() -> tuple[dict[str, float], str | None, float]:
        inputs = tensors.load(samples[0], "input")
        with Worker(entry.package, file, inputs, 1, entry.kind) as worker:
            floats = worker.call("float_precision") if entry.package == "openvino" else None
            errors, worst_sample = relative_errors(worker, samples)
            return errors, floats, worst_sample

    release = None if entry.package == "lapidary" else version(entry.package)
    return Accuracy(*remembered(file, [label, release, samples[0].stat().st_mtime_ns], run))
