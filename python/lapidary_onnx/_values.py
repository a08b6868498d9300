"""OrtValue: a value that may be on a GPU."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from . import _dlpack, _tensors
from ._dtypes import Array, find_dtype
from ._native import RawTensor
from ._tensors import Tensor
from .errors import InvalidArgument


def find_device(device_type: str, device_id: int) -> int | None:
    """The number of a GPU, or None for the host."""
    if device_type.lower() not in ("cpu", "cuda"):
        raise InvalidArgument(f"the device type {device_type!r} is neither 'cpu' nor 'cuda'")
    return device_id if device_type.lower() == "cuda" else None


class OrtValue:
    """A tensor on the host or on a GPU; or, as an output, a list, a dict or nothing."""

    def __init__(self, value: Any) -> None:
        self._value = value

    @classmethod
    def ortvalue_from_numpy(
        cls, numpy_obj: Array, /, device_type: str = "cpu", device_id: int = 0, vendor_id: int = -1
    ) -> OrtValue:
        """On the host, the value shares the memory of an array that is contiguous."""
        device, array = find_device(device_type, device_id), _tensors.make_dense(numpy_obj)
        return cls(array if device is None else _tensors.copy_to(device, array))

    @classmethod
    def ortvalue_from_numpy_with_onnx_type(cls, data: Array, /, onnx_element_type: int) -> OrtValue:
        """Takes the bits of each element for one of another type, of the same size."""
        dtype, given = find_dtype(onnx_element_type), find_dtype(data.dtype)
        if dtype.bits != given.bits:
            raise InvalidArgument(f"the elements of a {given} and of a {dtype} differ in size")
        return cls(_tensors.make_dense(data).view(dtype.numpy))

    @classmethod
    def ortvalue_from_shape_and_type(
        cls,
        shape: Sequence[int],
        element_type: Any,
        device_type: str = "cpu",
        device_id: int = 0,
        vendor_id: int = -1,
    ) -> OrtValue:
        device = find_device(device_type, device_id)
        return cls(_tensors.allocate(find_dtype(element_type), shape, device))

    @classmethod
    def from_dlpack(cls, data: Any, /) -> OrtValue:
        """Shares the memory of a contiguous tensor of PyTorch's, CuPy's, JAX's or any other."""
        tensor = _dlpack.import_tensor(data)
        return cls(tensor if isinstance(tensor, RawTensor) else _tensors.make_dense(tensor))

    def __dlpack__(self, *, stream: object = None, **options: Any) -> Any:
        return _dlpack.export_tensor(self._tensor, **options)

    def __dlpack_device__(self) -> tuple[int, int]:
        return _dlpack.export_device(self._tensor)

    @property
    def _tensor(self) -> Tensor:
        if not isinstance(self._value, np.ndarray | RawTensor):
            raise InvalidArgument("the OrtValue holds no tensor")
        return self._value

    def numpy(self) -> Array:
        """Shares the memory of a tensor on the host, and copies that of one on a GPU."""
        return _tensors.to_host(self._tensor)

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Array:
        return np.array(self.numpy(), dtype) if copy else np.asarray(self.numpy(), dtype)

    def update_inplace(self, data: Array | OrtValue) -> None:
        _tensors.assign(self._tensor, data._tensor if isinstance(data, OrtValue) else data)

    def data_ptr(self) -> int:
        return _tensors.address_of(self._tensor)

    def device_name(self) -> str:
        return "cuda" if isinstance(self._value, RawTensor) else "cpu"

    def shape(self) -> list[int]:
        return list(self._tensor.shape)

    def data_type(self) -> str:
        return str(_tensors.dtype_of(self._tensor))

    def element_type(self) -> int:
        return _tensors.dtype_of(self._tensor).code

    def tensor_size_in_bytes(self) -> int:
        return self._tensor.nbytes

    def has_value(self) -> bool:
        return self._value is not None

    def is_tensor(self) -> bool:
        return isinstance(self._value, np.ndarray | RawTensor)

    def is_sparse_tensor(self) -> bool:
        return False

    def is_tensor_sequence(self) -> bool:
        value = self._value
        return isinstance(value, list) and all(isinstance(item, np.ndarray) for item in value)
