"""Tensors between numpy's arrays, the C API's packed form, and a GPU."""

import ctypes
import math
from collections.abc import Sequence

import numpy as np

from . import _cuda
from ._dtypes import DTYPES, STRING, Array, Dtype, find_dtype
from ._native import RawTensor
from .errors import InvalidArgument

# A RawTensor that leaves this package is on a GPU.
Tensor = Array | RawTensor


def dtype_of(tensor: Tensor) -> Dtype:
    return DTYPES[tensor.dtype] if isinstance(tensor, RawTensor) else find_dtype(tensor.dtype)


def address_of(tensor: Tensor) -> int:
    return tensor.address if isinstance(tensor, RawTensor) else tensor.ctypes.data


def device_of(tensor: Tensor) -> int | None:
    return tensor.device if isinstance(tensor, RawTensor) else None


def make_dense(array: Array) -> Array:
    """Returns `array` itself, if it is in C's order and the machine's, and aligned."""
    dense: Array = np.require(array, find_dtype(array.dtype).numpy, ["C", "A", "E"])
    return dense


def make_raw(
    dtype: Dtype, shape: Sequence[int], address: int, device: int | None, owner: object
) -> RawTensor:
    if any(size < 0 for size in shape):
        raise InvalidArgument(f"the shape {list(shape)} has a negative size")
    if dtype is STRING:
        raise InvalidArgument("strings cannot be on a GPU or at an address; give an array of str")
    return RawTensor(address, list(shape), dtype.code, dtype.count_bytes(shape), device, owner)


def pack(array: Array) -> RawTensor:
    """The bytes of an array of numbers, as the C API and a GPU have them."""
    dtype, data = find_dtype(array.dtype), make_dense(array)
    if dtype.is_packed:
        bits = np.unpackbits(data.reshape(-1, 1).view(np.uint8), 1, dtype.bits, "little")
        data = np.packbits(bits, bitorder="little")
    return make_raw(dtype, array.shape, data.ctypes.data, None, data)


def view_bytes(address: int, size: int, owner: object = None) -> Array:
    memory = (ctypes.c_char * size).from_address(address)
    vars(memory)["owner"] = owner
    return np.frombuffer(memoryview(memory), np.uint8)


def unpack(dtype: Dtype, shape: Sequence[int], data: Array) -> Array:
    """The reverse of `pack`. Only packed elements are copied."""
    if dtype.is_packed:
        bits = np.unpackbits(data, count=math.prod(shape) * dtype.bits, bitorder="little")
        data = np.packbits(bits.reshape(-1, dtype.bits), 1, "little")
    return data.view(dtype.numpy).reshape(shape)


def allocate(dtype: Dtype, shape: Sequence[int], device: int | None) -> Tensor:
    if device is None:
        return np.full(shape, "", object) if dtype is STRING else np.zeros(shape, dtype.numpy)
    memory = _cuda.Allocation(device, make_raw(dtype, shape, 0, device, None).nbytes)
    return make_raw(dtype, shape, memory.address, device, memory)


def to_host(tensor: Tensor) -> Array:
    if not isinstance(tensor, RawTensor):
        return tensor
    assert tensor.device is not None
    data = np.empty(tensor.nbytes, np.uint8)
    _cuda.copy("DtoH", tensor.device, data.ctypes.data, tensor.address, tensor.nbytes)
    return unpack(dtype_of(tensor), tensor.shape, data)


def assign(target: Tensor, source: Tensor) -> None:
    given, wanted = (f"{dtype_of(x)} of shape {list(x.shape)}" for x in (source, target))
    if given != wanted:
        raise InvalidArgument(f"cannot write a {given} to a {wanted}")
    if not isinstance(target, RawTensor):
        target[...] = to_host(source)
        return
    assert target.device is not None
    raw = source if isinstance(source, RawTensor) else pack(source)
    direction = "HtoD" if raw.device is None else "DtoD"
    _cuda.copy(direction, target.device, target.address, raw.address, raw.nbytes)


def copy_to(device: int | None, tensor: Tensor) -> Tensor:
    result = allocate(dtype_of(tensor), tensor.shape, device)
    assign(result, tensor)
    return result
