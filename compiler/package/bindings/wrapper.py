"""The model %%NAME%%, for Python with numpy. Lapidary generated this file.

    session = Session(threads=2)
    outputs = session.run(None, {"x": array})

Keep it beside its library. The types that numpy lacks, such as bfloat16, are those of ml_dtypes.
"""

#   %%PORTS%%

from __future__ import annotations

import ctypes
import importlib
import math
import os
import threading
import weakref
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

__all__ = ["InferenceSession", "LapidaryError", "ModelMetadata", "NodeArg", "Session", "StateArg"]

_NAME = "%%NAME%%"
_FILE = f"{_NAME}.dll" if os.name == "nt" else f"lib{_NAME}.so"
# Loaded globally, the models of a process share their threads.
_library = ctypes.CDLL(str(Path(__file__).resolve().with_name(_FILE)), ctypes.RTLD_GLOBAL)
_library.lapidary_last_error.restype = c_char_p
_get_model = _library[f"{_NAME}_model"]
_get_model.restype = c_void_p
_model = c_void_p(_get_model())

_TENSOR, _SEQUENCE, _MAP, _MAP_SEQUENCE = 1, 2, 3, 4
_STRING = 8
# A line for each element type: ONNX's code, its bits, ONNX's name, and numpy's or ml_dtypes'.
_TABLE = """%%DTYPES%%
"""
_ROWS = [line.split() for line in _TABLE.strip().splitlines()]
_ONNX_NAMES = {int(code): name for code, _, name, _ in _ROWS}
_NUMPY_NAMES = {int(code): name for code, _, _, name in _ROWS}
_PACKED_BITS = {int(code): int(bits) for code, bits, _, _ in _ROWS if int(bits) < 8}


class LapidaryError(RuntimeError):
    """A failure that the library has reported. `code` is a LAPIDARY_ERROR_ of lapidary.h."""

    code = 0


def _call(function: str, *arguments: object) -> None:
    """A plain int passes as an int32."""
    if status := getattr(_library, f"lapidary_{function}")(*arguments):
        error = LapidaryError(_library.lapidary_last_error().decode(errors="replace"))
        error.code = status
        raise error


def _encode(text: str | bytes) -> bytes:
    return text if isinstance(text, bytes) else str.encode(text, errors="surrogateescape")


def _decode(text: bytes | None) -> str:
    return (text or b"").decode(errors="surrogateescape")


def _numpy_type(code: int) -> np.dtype[Any]:
    if _NUMPY_NAMES[code] not in np.sctypeDict:
        importlib.import_module("ml_dtypes")  # It gives numpy the rest of the names.
    return np.dtype(_NUMPY_NAMES[code])


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A dynamic size is its name, or None if it has none."""

    name: str
    type: str
    shape: list[int | str | None] | None


@dataclass(frozen=True)
class StateArg(NodeArg):
    """What a session keeps from run to run. It has the name of the input that it feeds."""

    growing_axis: int | None


@dataclass(frozen=True)
class ModelMetadata:
    """What the model says of itself. One that states no version has 2**63 - 1."""

    producer_name: str
    producer_version: str
    graph_name: str
    domain: str
    description: str
    graph_description: str
    version: int
    custom_metadata_map: dict[str, str]


def _read_texts(function: str, number: int, count: int) -> list[str]:
    places = [(c_void_p(), c_int64()) for _ in range(count)]
    _call(function, _model, number, *(byref(part) for place in places for part in place))
    return [_decode(ctypes.string_at(text, length.value)) for text, length in places]


class _Port:
    def __init__(self, side: str, index: int) -> None:
        name, shape = c_char_p(), POINTER(c_int64)()
        dtype, rank, kind, optional, keys = (c_int32() for _ in range(5))
        _call(f"{side}_info", _model, index, *map(byref, (name, dtype, shape, rank)))
        _call(f"{side}_kind", _model, index, *map(byref, (kind, optional, keys)))
        self.index, self.name = index, _decode(name.value)
        self.dtype, self.kind, self.key_dtype = dtype.value, kind.value, keys.value

        def size(axis: int) -> int | str | None:
            _call(f"{side}_dim_name", _model, index, axis, byref(name))
            return int(shape[axis]) if shape[axis] >= 0 else _decode(name.value) or None

        text = f"tensor({_ONNX_NAMES[self.dtype]})"
        if self.key_dtype:
            text = f"map({_ONNX_NAMES[self.key_dtype]},{text})"
        if self.kind in (_SEQUENCE, _MAP_SEQUENCE):
            text = f"seq({text})"
        sizes = None if rank.value < 0 else [size(axis) for axis in range(rank.value)]
        self.description = NodeArg(self.name, f"optional({text})" if optional else text, sizes)


class _State:
    def __init__(self, index: int) -> None:
        name, shape = c_char_p(), POINTER(c_int64)()
        dtype, rank, axis = (c_int32() for _ in range(3))
        _call("state_info", _model, index, *map(byref, (name, dtype, shape, rank, axis)))
        self.index, self.name, self.dtype = index, _decode(name.value), dtype.value
        self.description = StateArg(
            self.name,
            f"tensor({_ONNX_NAMES[self.dtype]})",
            [size if size >= 0 else None for size in shape[: rank.value]],
            axis.value if axis.value >= 0 else None,
        )


_states = [_State(i) for i in range(_library.lapidary_state_count(_model))]
_inputs = [_Port("input", i) for i in range(_library.lapidary_input_count(_model))]
_outputs = [_Port("output", i) for i in range(_library.lapidary_output_count(_model))]
_required_count: int = _library.lapidary_required_input_count(_model)


_Named = TypeVar("_Named", _Port, _State)


def _find(ports: list[_Named], noun: str, name: str) -> _Named:
    for port in ports:
        if port.name == name:
            return port
    raise ValueError(f"no {noun} is named {name!r}; the model has {[p.name for p in ports]}")


class _Elements:
    """A value as the C API takes it, while this lives. Only what is no array is converted."""

    def __init__(self, value: Any, dtype: int, name: str) -> None:
        wanted = _numpy_type(dtype)
        if isinstance(value, (np.ndarray, np.generic)) and dtype != _STRING:
            given = value.dtype if value.dtype.isnative else value.dtype.newbyteorder()
            if given != wanted:
                raise TypeError(f"input {name!r} is {given}, but the model takes {wanted}")
        array = np.require(value, wanted, ["C", "A", "E"])
        self.shape = (c_int64 * array.ndim)(*array.shape), array.ndim
        if dtype == _STRING:
            self.texts = [_encode(text) for text in array.flat]
            addresses = [ctypes.cast(c_char_p(text), c_void_p).value for text in self.texts]
            array = np.array([*addresses, *map(len, self.texts)], np.int64)
        elif bits := _PACKED_BITS.get(dtype):
            fields = np.unpackbits(array.reshape(-1, 1).view(np.uint8), 1, bits, "little")
            array = np.packbits(fields, bitorder="little")
        self.array = array
        self.data = c_void_p(array.ctypes.data), c_int64(array.nbytes)


def _copy(dtype: int, shape: Sequence[int], data: c_void_p) -> NDArray[Any]:
    result = np.empty(shape, _numpy_type(dtype))
    count = result.size
    if count and dtype == _STRING:
        words = ctypes.cast(data, POINTER(c_int64))
        texts = (ctypes.string_at(words[i], words[count + i]) for i in range(count))
        result.reshape(-1)[:] = [_decode(text) for text in texts]
    elif count and (bits := _PACKED_BITS.get(dtype)):
        packed = np.frombuffer(ctypes.string_at(data, math.ceil(count * bits / 8)), np.uint8)
        fields = np.unpackbits(packed, count=count * bits, bitorder="little").reshape(count, bits)
        result.reshape(-1, 1).view(np.uint8)[:] = np.packbits(fields, 1, "little")
    elif count:
        ctypes.memmove(result.ctypes.data, data, result.nbytes)
    return result


class Session:
    """Runs the model. Calls from several threads take turns; sessions run at once.

    Options are keywords, such as `threads=2`, or the C API's string, such as "threads=2".
    """

    def __init__(self, options: str = "", **settings: object) -> None:
        for key, value in settings.items():
            text = str(int(value) if isinstance(value, bool) else value)
            if '"' in text:
                raise ValueError(f"option {key!r} cannot hold a double quote")
            options += f';{key}="{text}"'
        self._handle = c_void_p()
        _call("session_create", _model, _encode(options), byref(self._handle))
        # The first is held by a run, and the second keeps the session from being freed.
        self._lock, self._life = threading.Lock(), threading.RLock()
        self._destroy = weakref.finalize(self, _library.lapidary_session_destroy, self._handle)
        # At exit, a daemon thread may still be in a run.
        self._destroy.atexit = False  # type: ignore[misc]

    def close(self) -> None:
        """Frees the session now, as the garbage collector would later."""
        with self._lock, self._life:
            self._destroy()

    def cancel(self) -> None:
        """From any thread: makes runs raise, the one in progress too, until `resume`."""
        self._signal("cancel")

    def resume(self) -> None:
        self._signal("resume")

    def _signal(self, function: str) -> None:
        with self._life:
            if self._destroy.alive:
                _call(function, self._handle)

    def __enter__(self) -> Session:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def get_inputs(self) -> list[NodeArg]:
        return [port.description for port in _inputs[:_required_count]]

    def get_overridable_initializers(self) -> list[NodeArg]:
        return [port.description for port in _inputs[_required_count:]]

    def get_outputs(self) -> list[NodeArg]:
        return [port.description for port in _outputs]

    def get_modelmeta(self) -> ModelMetadata:
        def field(code: int) -> str:
            return _read_texts("get_model_text", code, 1)[0]

        version, count = c_int64(), _library.lapidary_metadata_count(_model)
        _call("get_model_version", _model, byref(version))
        return ModelMetadata(
            producer_name=field(1),
            producer_version=field(2),
            graph_name=field(3),
            domain=field(4),
            description=field(5),
            graph_description=field(6),
            version=version.value,
            custom_metadata_map=dict(_read_texts("get_metadata", i, 2) for i in range(count)),
        )

    def run(self, output_names: Iterable[str] | None, input_feed: Mapping[str, Any]) -> list[Any]:
        """Returns copies of the named outputs, or of all.

        A sequence is a list of arrays, a map is a dict, and an absent value is None.
        """
        wanted = [_find(_outputs, "output", name) for name in output_names or ()] or _outputs
        given = {_find(_inputs, "input", name): value for name, value in input_feed.items()}
        with self._lock:
            self._check_open()
            borrowed = [self._set(port, given.get(port)) for port in _inputs]
            _call("run", self._handle)
            outputs = [self._get(port) for port in wanted]
            del borrowed
            return outputs

    def _check_open(self) -> None:
        if not self._destroy.alive:
            raise ValueError("the session is closed")

    @contextmanager
    def _take_turn(self) -> Iterator[c_void_p]:
        with self._lock:
            self._check_open()
            yield self._handle

    def get_states(self) -> list[StateArg]:
        return [state.description for state in _states]

    def reset_state(self) -> None:
        """Makes every state what it is in a new session."""
        with self._take_turn() as session:
            _call("reset_state", session)

    def truncate_state(self, length: int) -> None:
        """Drops what lies past `length` from each state that grows."""
        with self._take_turn() as session:
            _call("truncate_state", session, c_int64(length))

    def get_state_length(self) -> int:
        """That of the longest state that grows."""
        length = c_int64()
        with self._take_turn() as session:
            _call("get_state_length", session, byref(length))
        return length.value

    def get_state(self, name: str) -> NDArray[Any]:
        """Returns a copy, laid out as the model's input is."""
        state = _find(_states, "state", name)
        shape, rank, data = POINTER(c_int64)(), c_int32(), c_void_p()
        with self._take_turn() as session:
            _call("get_state", session, state.index, byref(shape), byref(rank), byref(data))
            return _copy(state.dtype, shape[: rank.value], data)

    def set_state(self, name: str, value: Any) -> None:
        """Sets a state to a copy of `value`."""
        state = _find(_states, "state", name)
        tensor = _Elements(value, state.dtype, name)
        with self._take_turn() as session:
            _call("set_state", session, state.index, state.dtype, *tensor.shape, *tensor.data)

    def _set(self, port: _Port, value: Any) -> object:
        """Returns what the run will read."""
        place = self._handle, port.index
        _call("reset_input", *place)
        if value is None:
            return None
        if port.kind == _SEQUENCE:
            _call("start_sequence", *place)
            for item in value:
                tensor = _Elements(item, port.dtype, port.name)
                _call("append_to_sequence", *place, port.dtype, *tensor.shape, *tensor.data)
            return None
        keys = None
        if port.key_dtype:
            maps = [value] if port.kind == _MAP else value
            names = list(maps[0]) if maps else []
            if any(other.keys() != maps[0].keys() for other in maps):
                raise ValueError(f"the maps of input {port.name!r} must have the same keys")
            keys = _Elements(names, port.key_dtype, port.name)
            _call("set_input_keys", *place, port.key_dtype, c_int64(len(names)), *keys.data)
            rows = np.array(
                [[row[name] for name in names] for row in maps], _numpy_type(port.dtype)
            )
            value = rows[0] if port.kind == _MAP else rows.reshape(len(maps), len(names))
        tensor = _Elements(value, port.dtype, port.name)
        _call("set_input", *place, port.dtype, *tensor.shape, *tensor.data)
        return keys, tensor

    def _get(self, port: _Port) -> Any:
        place = self._handle, port.index

        def tensor(function: str, *position: c_int64) -> NDArray[Any]:
            shape, rank, data = POINTER(c_int64)(), c_int32(), c_void_p()
            _call(function, *place, *position, byref(shape), byref(rank), byref(data))
            return _copy(port.dtype, shape[: rank.value], data)

        is_present, count, address = c_int32(), c_int64(), c_void_p()
        _call("output_present", *place, byref(is_present))
        if not is_present:
            return None
        if port.kind == _TENSOR:
            return tensor("get_output")
        if port.kind == _SEQUENCE:
            _call("get_sequence_length", *place, byref(count))
            return [tensor("get_sequence_tensor", c_int64(i)) for i in range(count.value)]
        _call("get_output_keys", *place, byref(count), byref(address))
        keys = _copy(port.key_dtype, [count.value], address).tolist()
        rows = np.atleast_2d(tensor("get_output")).tolist()
        maps = [{key: row[i] for i, key in enumerate(keys)} for row in rows]
        return maps[0] if port.kind == _MAP else maps


InferenceSession = Session
