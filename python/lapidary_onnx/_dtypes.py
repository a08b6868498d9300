"""The element types, as ONNX, numpy and DLPack each name them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from . import _native
from .errors import InvalidArgument

Array = np.ndarray[Any, np.dtype[Any]]


@dataclass(frozen=True)
class Dtype:
    code: int
    name: str
    numpy_name: str
    bits: int
    dlpack_code: int | None

    @cached_property
    def numpy(self) -> np.dtype[Any]:
        if self.numpy_name not in np.sctypeDict:
            import ml_dtypes  # noqa: F401  It gives numpy the rest of the names.
        return np.dtype(self.numpy_name)

    @property
    def is_packed(self) -> bool:
        return self.bits < 8

    def count_bytes(self, shape: Sequence[int]) -> int:
        return (math.prod(shape) * self.bits + 7) // 8

    def __str__(self) -> str:
        return f"tensor({self.name})"


DTYPES = {
    code: Dtype(code, name, numpy_name, bits, dlpack_code if dlpack_code >= 0 else None)
    for code, name, numpy_name, bits, dlpack_code in _native.dtypes
}
STRING = next(dtype for dtype in DTYPES.values() if dtype.name == "string")


@cache
def find_dtype(element_type: Any) -> Dtype:
    """Takes ONNX's code, or whatever numpy takes for a type."""
    if isinstance(element_type, int):
        if element_type in DTYPES:
            return DTYPES[element_type]
    elif (given := np.dtype(element_type)).kind in "OSUT":
        return STRING
    else:
        for dtype in DTYPES.values():
            if dtype.numpy_name == given.name:
                return dtype
    raise InvalidArgument(f"ONNX has no element type {element_type}")
