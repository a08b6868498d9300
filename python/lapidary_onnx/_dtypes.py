"""The element types, as ONNX, numpy and DLPack each name them."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any

import numpy as np

from .errors import InvalidArgument

Array = np.ndarray[Any, np.dtype[Any]]


@dataclass(frozen=True)
class Dtype:
    code: int
    name: str
    numpy_name: str
    bits: int
    dlpack_code: int | None = None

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


STRING = Dtype(8, "string", "object", 64)
DTYPES = {
    dtype.code: dtype
    for dtype in (
        Dtype(1, "float", "float32", 32, 2),
        Dtype(2, "uint8", "uint8", 8, 1),
        Dtype(3, "int8", "int8", 8, 0),
        Dtype(4, "uint16", "uint16", 16, 1),
        Dtype(5, "int16", "int16", 16, 0),
        Dtype(6, "int32", "int32", 32, 0),
        Dtype(7, "int64", "int64", 64, 0),
        STRING,
        Dtype(9, "bool", "bool", 8, 6),
        Dtype(10, "float16", "float16", 16, 2),
        Dtype(11, "double", "float64", 64, 2),
        Dtype(12, "uint32", "uint32", 32, 1),
        Dtype(13, "uint64", "uint64", 64, 1),
        Dtype(14, "complex64", "complex64", 64, 5),
        Dtype(15, "complex128", "complex128", 128, 5),
        Dtype(16, "bfloat16", "bfloat16", 16, 4),
        Dtype(17, "float8e4m3fn", "float8_e4m3fn", 8, 10),
        Dtype(18, "float8e4m3fnuz", "float8_e4m3fnuz", 8, 11),
        Dtype(19, "float8e5m2", "float8_e5m2", 8, 12),
        Dtype(20, "float8e5m2fnuz", "float8_e5m2fnuz", 8, 13),
        Dtype(21, "uint4", "uint4", 4),
        Dtype(22, "int4", "int4", 4),
        Dtype(23, "float4e2m1", "float4_e2m1fn", 4),
        Dtype(24, "float8e8m0", "float8_e8m0fnu", 8, 14),
        Dtype(25, "uint2", "uint2", 2),
        Dtype(26, "int2", "int2", 2),
        Dtype(27, "float6e2m3", "float6_e2m3fn", 6),
        Dtype(28, "float6e3m2", "float6_e3m2fn", 6),
    )
}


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
