"""What the native module calls on: for values that it cannot take as they are, and for errors."""

from collections.abc import Iterable, Mapping
from typing import Any, NoReturn

import numpy as np

from . import _dlpack, _tensors, errors
from ._description import MAP, SEQUENCE, TENSOR, describe
from ._dtypes import DTYPES, STRING, Array, Dtype, find_dtype
from ._native import Port, RawTensor
from ._tensors import Tensor
from ._values import OrtValue
from .errors import InvalidArgument

# By the codes of lapidary.h. The others are `Fail`.
_ERRORS: dict[int, type[errors.LapidaryError]] = {
    **dict.fromkeys((1, 2, 3, 4), InvalidArgument),
    8: errors.EPFail,
    9: errors.RuntimeException,
}
# The runtime's advice is for programs in C.
_PHRASES = {
    "the session is cancelled; lapidary_resume() lets it run again": (
        "the run was stopped, since RunOptions.terminate is set"
    ),
    "host memory goes to lapidary_set_input() and lapidary_set_output()": (
        "bind host memory with the device type 'cpu'"
    ),
    "read it with lapidary_get_output()": "bind it with the device type 'cpu'",
    "give lapidary_set_output() a buffer": "give IOBinding.bind_output() a buffer",
    "a stream from lapidary_set_stream()": "the 'user_compute_stream'",
    "give lapidary_set_stream() that stream": "make that stream the 'user_compute_stream'",
    ", or name it with the option 'weights'": ", or name it with load(weights=...)",
    "lapidary_reset_state()": "reset_state()",
    "option 'device'": "option 'device_id'",
    "option 'memory_limit'": "option 'gpu_mem_limit'",
    "compile the model with --target x86-64": "compile the model for the CPUExecutionProvider",
}


def fail(status: int, message: str) -> NoReturn:
    for phrase, replacement in _PHRASES.items():
        message = message.replace(phrase, replacement)
    raise _ERRORS.get(status, errors.Fail)(message)


def name_model(soname: str) -> str:
    return soname.removeprefix("lib").removesuffix(".so")


def refuse_library(reason: str) -> NoReturn:
    raise errors.Fail(reason)


def refuse_name(noun: str, name: object, names: Iterable[str]) -> NoReturn:
    raise InvalidArgument(f"no {noun} is named {name!r}; the model has {list(names)}")


def refuse_feed(ports: list[Port], feed: dict[str, Any]) -> NoReturn:
    needed = [port.name for port in ports if not (port.is_optional or port.has_default)]
    missing = [name for name in needed if name not in feed]
    raise ValueError(f"the inputs {missing} are missing from the feed, which has {list(feed)}")


def refuse_destination(name: str, shape: list[int], bound: list[int]) -> NoReturn:
    raise InvalidArgument(f"output {name!r} has the shape {shape}, but is bound to one of {bound}")


def to_dict(feed: object) -> dict[str, Any]:
    if not isinstance(feed, Mapping):
        raise TypeError(f"the feed must map names to values, but is a {type(feed).__name__}")
    return dict(feed)


def numpy_type(code: int) -> np.dtype[Any]:
    return DTYPES[code].numpy


def is_packed(code: int) -> bool:
    return DTYPES[code].is_packed


def unpack(code: int, shape: list[int], address: int) -> Array:
    dtype = DTYPES[code]
    return _tensors.unpack(dtype, shape, _tensors.view_bytes(address, dtype.count_bytes(shape)))


def copy_on_device(code: int, shape: list[int], address: int, device: int) -> Tensor:
    return _tensors.copy_to(device, _tensors.make_raw(DTYPES[code], shape, address, device, None))


def _prepare_tensor(value: Any, dtype: Dtype, may_stay_on_gpu: bool = False) -> Tensor:
    """What has an element type of its own is never converted to another."""
    if isinstance(value, OrtValue):
        value = value._tensor
    if not isinstance(value, np.ndarray | RawTensor):
        if hasattr(value, "__dlpack__"):
            value = _dlpack.import_tensor(value)
        else:
            value = np.asarray(value, None if hasattr(value, "__array__") else dtype.numpy)
    if _tensors.dtype_of(value) is not dtype:
        raise InvalidArgument(f"it is a {_tensors.dtype_of(value)}, but the model takes a {dtype}")
    if isinstance(value, RawTensor) and may_stay_on_gpu:
        return value
    array = _tensors.to_host(value)
    return _tensors.pack(array) if dtype.is_packed else _tensors.make_dense(array)


def _prepare_maps(port: Port, value: Any) -> tuple[Tensor, Tensor]:
    maps = [value] if isinstance(value, Mapping) else list(value)
    if not all(isinstance(row, Mapping) for row in maps) or (port.kind == MAP and len(maps) != 1):
        raise InvalidArgument(f"the model takes a {describe(port).type}")
    keys = list(maps[0]) if maps else []
    if any(row.keys() != maps[0].keys() for row in maps):
        raise InvalidArgument("its maps must all have the same keys")
    dtype, key_dtype = DTYPES[port.dtype], DTYPES[port.key_dtype]
    if keys and (find_dtype(np.array(keys).dtype) is STRING) != (key_dtype is STRING):
        raise InvalidArgument(f"the model takes keys of the type {key_dtype.name}")
    rows = np.array([[row[key] for key in keys] for row in maps], dtype.numpy)
    rows = rows[0] if port.kind == MAP else rows.reshape(len(maps), len(keys))
    return _prepare_tensor(keys, key_dtype), _prepare_tensor(rows, dtype)


def _prepare(port: Port, value: Any, has_gpu: bool) -> object:
    if isinstance(value, OrtValue):
        value = value._value
    if value is None:
        if not (port.is_optional or port.has_default):
            raise InvalidArgument("it is None, but is not optional")
        return None
    if port.kind == TENSOR:
        # Exporters make scalars of what programs feed with the shape [1].
        if port.dimensions == [] and isinstance(value, np.ndarray) and value.size == 1:
            value = value.reshape(())
        return _prepare_tensor(value, DTYPES[port.dtype], has_gpu)
    if port.kind != SEQUENCE:
        return _prepare_maps(port, value)
    if not isinstance(value, list | tuple):
        raise InvalidArgument("the model takes a list of tensors")
    return [_prepare_tensor(item, DTYPES[port.dtype]) for item in value]


def prepare_input(port: Port, value: Any, device: int) -> object:
    """Returns a tensor, a list of them, the keys and the values of maps, or None."""
    try:
        return _prepare(port, value, device >= 0)
    except (InvalidArgument, ValueError, TypeError, OverflowError, BufferError) as error:
        raise InvalidArgument(f"input {port.name!r}: {error}") from None
