"""Element types by their names in `NodeArg.type`, for the buffers of an IOBinding."""

import importlib
from typing import Any

import numpy as np

from lapidary_onnx._dtypes import DTYPES, Dtype


def _find(ort_type: str) -> Dtype:
    for dtype in DTYPES.values():
        if str(dtype) == ort_type:
            return dtype
    raise ValueError(f"{ort_type} is no type of tensor")


class TypeHelper:
    @staticmethod
    def ort_type_to_numpy_type(ort_type: str) -> type[np.generic]:
        scalar: type[np.generic] = _find(ort_type).numpy.type
        return scalar

    @staticmethod
    def ort_type_to_onnx_type(ort_type: str) -> int:
        return _find(ort_type).code

    @staticmethod
    def ort_type_to_torch_type(ort_type: str) -> Any:
        return getattr(importlib.import_module("torch"), _find(ort_type).numpy_name)
