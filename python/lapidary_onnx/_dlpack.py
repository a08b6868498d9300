"""Tensors from and to other frameworks, with no copy."""

from typing import Any

import numpy as np

from . import _native
from ._dtypes import DTYPES
from ._tensors import Tensor, address_of, device_of, dtype_of, make_raw, view_bytes
from .errors import InvalidArgument

CPU, CUDA, CUDA_HOST, CUDA_MANAGED = 1, 2, 3, 13
LEGACY_DEFAULT_STREAM = 1
_BY_DLPACK_TYPE = {(dtype.dlpack_code, dtype.bits): dtype for dtype in DTYPES.values()}


def _is_dense(shape: list[int], strides: list[int]) -> bool:
    expected = 1
    for size, stride in zip(reversed(shape), reversed(strides), strict=True):
        if size > 1 and stride != expected:
            return 0 in shape
        expected *= size
    return True


def import_tensor(source: Any) -> Tensor:
    """`source` is a capsule, or has `__dlpack__`. A session's work follows the default stream."""
    is_read_only = False
    if hasattr(source, "__dlpack__"):
        is_on_gpu = source.__dlpack_device__()[0] in (CUDA, CUDA_MANAGED)
        stream = {"stream": LEGACY_DEFAULT_STREAM} if is_on_gpu else {}
        try:
            source = source.__dlpack__(**stream)
        except BufferError:
            # Only this version can say that a tensor is read-only.
            source, is_read_only = source.__dlpack__(max_version=(1, 0), **stream), True
    try:
        tensor = _native.Imported(source)
    except TypeError:
        raise InvalidArgument(f"{source!r} is no DLPack tensor, or has been consumed") from None
    dtype, (kind, device) = _BY_DLPACK_TYPE.get(tensor.dtype), tensor.device
    if dtype is None:
        raise InvalidArgument("ONNX has no DLPack type {} of {} bits".format(*tensor.dtype))
    if kind in (CUDA, CUDA_MANAGED):
        if not _is_dense(tensor.shape, tensor.strides):
            raise InvalidArgument("a tensor on a GPU must be contiguous, in row-major order")
        return make_raw(dtype, tensor.shape, tensor.address, device, tensor)
    if kind not in (CPU, CUDA_HOST):
        raise InvalidArgument(f"DLPack's device type {kind} is neither a CPU nor a CUDA GPU")
    if 0 in tensor.shape:
        return np.empty(tensor.shape, dtype.numpy)
    first = view_bytes(tensor.address, dtype.bits // 8, tensor)
    strides = [stride * first.size for stride in tensor.strides]
    bits = np.lib.stride_tricks.as_strided(first.view(f"V{first.size}"), tensor.shape, strides)
    if is_read_only:
        bits.flags.writeable = False
    return bits.view(dtype.numpy)


def export_device(tensor: Tensor) -> tuple[int, int]:
    device = device_of(tensor)
    return (CPU, 0) if device is None else (CUDA, device)


def export_tensor(tensor: Tensor, **options: Any) -> Any:
    """Returns a capsule. `tensor` is dense, and no stream has work on it left."""
    dtype = dtype_of(tensor)
    if dtype.dlpack_code is None:
        raise BufferError(f"a {dtype} cannot pass through DLPack")
    element = dtype.dlpack_code, dtype.bits
    place = export_device(tensor)
    is_read_only = isinstance(tensor, np.ndarray) and not tensor.flags.writeable
    if is_read_only and not options.get("max_version"):
        raise BufferError("a read-only tensor needs DLPack 1.0")
    exported = _native.export_dlpack(
        address_of(tensor), [*tensor.shape], element, place, tensor, is_read_only
    )
    return exported.__dlpack__(**options)
