"""Judges a model's outputs, in any type, by ONNX Runtime's for the float32 original."""

import onnx

import precision
import tensors


def mismatches(model, outputs, expected):
    """`outputs` is a list of arrays, and `expected` a dict of float32 ones by name."""
    assert [array.dtype for array in outputs] == [precision.DTYPES[model.dtype]] * len(expected)
    actual = {name: array.astype("float32") for name, array in zip(expected, outputs, strict=True)}
    tolerance = precision.tolerance(onnx.load(model.path, load_external_data=False), model.dtype)
    return tensors.mismatches(actual, expected, max(tolerance, model.tolerance))
