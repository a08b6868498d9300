"""The memory of GPUs, for the values that outlive a run."""

import ctypes
import weakref
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from ctypes import byref, c_char_p, c_int, c_size_t, c_void_p
from functools import cache

from .errors import EPFail

_CAUSES = {2: "there is too little", 100: "no GPU is visible", 101: "no GPU has that device_id"}


@cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL("libcuda.so.1")
    except OSError as error:
        raise EPFail(f"cannot load the CUDA driver: {error}") from None


def _call(function: str, *arguments: object) -> None:
    if status := getattr(_driver(), function)(*arguments):
        name = c_char_p(b"")
        _driver().cuGetErrorName(status, byref(name))
        cause = _CAUSES.get(status, (name.value or b"").decode())
        raise EPFail(f"cannot use the GPU's memory: {cause} (CUDA error {status})")


@cache
def count_devices() -> int:
    count = c_int(0)
    with suppress(EPFail):
        _call("cuInit", 0)
        _call("cuDeviceGetCount", byref(count))
    return count.value


@cache
def _primary_context(device: int) -> c_void_p:
    """It is never released, since memory may be freed at any time."""
    handle, context = c_int(), c_void_p()
    _call("cuInit", 0)
    _call("cuDeviceGet", byref(handle), device)
    _call("cuDevicePrimaryCtxRetain", byref(context), handle)
    return context


@contextmanager
def _using(device: int) -> Iterator[None]:
    _call("cuCtxPushCurrent_v2", _primary_context(device))
    try:
        yield
    finally:
        _call("cuCtxPopCurrent_v2", byref(c_void_p()))


def _free(device: int, address: c_void_p) -> None:
    with _using(device):
        _call("cuMemFree_v2", address)


class Allocation:
    def __init__(self, device: int, size: int) -> None:
        address = c_void_p()
        with _using(device):
            _call("cuMemAlloc_v2", byref(address), c_size_t(max(size, 1)))
        self.address = address.value or 0
        # At exit, the driver frees all.
        weakref.finalize(self, _free, device, address).atexit = False  # type: ignore[misc]


def copy(direction: str, device: int, target: int, source: int, size: int) -> None:
    """`direction` is HtoD, DtoH or DtoD. The copy follows the default stream, and is waited for."""
    if size == 0:
        return
    with _using(device):
        addresses = c_void_p(target), c_void_p(source)
        _call(f"cuMemcpy{direction}Async_v2", *addresses, c_size_t(size), None)
        _call("cuStreamSynchronize", None)


def synchronize(device: int) -> None:
    with _using(device):
        _call("cuCtxSynchronize")
