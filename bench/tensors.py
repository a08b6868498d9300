"""Tensors in ONNX's test-data layout, and the rule by which two engines' outputs agree.

The onnx package is imported late, since the rule also serves on machines that lack it.
"""

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Tensors = dict[str, Array]

TOLERANCE = 1e-4


def save(directory: Path, role: str, tensors: Tensors) -> None:
    """Writes ROLE_0.pb, ROLE_1.pb... where `role` is "input" or "output"."""
    import onnx

    directory.mkdir(parents=True, exist_ok=True)
    for index, (name, array) in enumerate(tensors.items()):
        onnx.save_tensor(
            onnx.numpy_helper.from_array(array, name), directory / f"{role}_{index}.pb"
        )


def load(directory: Path, role: str) -> Tensors:
    """Reads what `save` wrote, in order. A tensor with no name goes by its file's."""
    import onnx

    tensors: Tensors = {}
    index = 0
    while (path := directory / f"{role}_{index}.pb").exists():
        tensor = onnx.load_tensor(path)
        tensors[tensor.name or path.stem] = onnx.numpy_helper.to_array(tensor)
        index += 1
    return tensors


def mismatches(actual: Tensors, expected: Tensors, tolerance: float = TOLERANCE) -> list[str]:
    """Describes each output that is off by more than `tolerance` of its own largest value.

    Outputs are paired by position. A NaN or an infinity on either side is a mismatch, and
    what is not a float must be equal, but for the pixels of uint8.
    """
    if len(actual) != len(expected):
        return [f"{len(actual)} outputs, expected {len(expected)}"]
    problems = []
    for got, (name, want) in zip(actual.values(), expected.items(), strict=True):
        if (got.dtype, got.shape) != (want.dtype, want.shape):
            problems.append(f"{name}: {got.dtype}{got.shape}, expected {want.dtype}{want.shape}")
        elif want.dtype.kind != "f" and want.dtype != np.uint8:
            if (got != want).any():
                problems.append(f"{name}: {np.sum(got != want)} of {want.size} elements differ")
        elif not (np.isfinite(got).all() and np.isfinite(want).all()):
            problems.append(f"{name}: holds a NaN or an infinity")
        else:
            error = np.abs(got.astype(np.float64) - want).max(initial=0)
            largest = np.abs(want).max(initial=0)
            if error > tolerance * largest:
                problems.append(f"{name}: off by {error:.3g}, its largest value is {largest:.3g}")
    return problems
