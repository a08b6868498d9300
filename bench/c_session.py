"""A ctypes binding of Lapidary's C API. A sequence of maps comes as the matrix of its values."""

import ctypes
import math
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_uint8, c_void_p
from pathlib import Path
from typing import Self

import numpy as np

from tensors import Array, Tensors

DTYPE_CODES = {"float32": 1, "int64": 7, "bool": 9, "float16": 10, "bfloat16": 16, "object": 8}
DTYPE_NAMES = {code: name for name, code in DTYPE_CODES.items()}
PARAMETERS: dict[str, list[type]] = {
    "lapidary_session_create": [c_void_p, c_char_p, POINTER(c_void_p)],
    "lapidary_set_input": [c_void_p, c_int32, c_int32, c_void_p, c_int32, c_void_p, c_int64],
    "lapidary_run": [c_void_p],
    "lapidary_get_output": [c_void_p, c_int32, c_void_p, POINTER(c_int32), c_void_p],
    "lapidary_session_destroy": [c_void_p],
}


class SessionError(Exception):
    """A call returned an error code. The message is lapidary_last_error()'s."""


class Session:
    """A session on the model in libNAME.so."""

    def __init__(self, library: Path, options: str = "") -> None:
        self._api = ctypes.CDLL(str(library))
        for name, parameters in PARAMETERS.items():
            getattr(self._api, name).argtypes = parameters
        self._api.lapidary_session_destroy.restype = None
        self._api.lapidary_last_error.restype = c_char_p
        model = getattr(self._api, f"{library.stem.removeprefix('lib')}_model")
        model.restype = c_void_p
        self._model = c_void_p(model())

        self._handle = c_void_p()
        # The library borrows its inputs, so they are kept alive here.
        self._borrowed: dict[int, Array] = {}
        self._check(
            self._api.lapidary_session_create(self._model, options.encode(), byref(self._handle))
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._api.lapidary_session_destroy(self._handle)

    def _check(self, status: int) -> None:
        if status != 0:
            raise SessionError(self._api.lapidary_last_error().decode())

    def call(self, function: str, *arguments: object) -> None:
        """Calls `lapidary_<function>` with the session as its first argument."""
        self._check(getattr(self._api, f"lapidary_{function}")(self._handle, *arguments))

    def set_inputs(self, inputs: Tensors) -> None:
        """Sets the inputs by position. Contiguous arrays are not copied."""
        for index, value in enumerate(inputs.values()):
            array = np.asarray(value, order="C")
            dtype = DTYPE_CODES[array.dtype.name]
            if array.dtype == object:
                array = self._pointers_to(array)
            shape = (c_int64 * array.ndim)(*array.shape)
            self.call("set_input", index, dtype, shape, array.ndim, array.ctypes.data, array.nbytes)
            self._borrowed[index] = array

    def _pointers_to(self, texts: Array) -> Array:
        """The library copies the texts, so they need only last until the next ones come."""
        self._texts = (c_char_p * texts.size)(*(text.encode() for text in texts.flat))
        return np.frombuffer(memoryview(self._texts), np.uintp).reshape(texts.shape)

    def run(self) -> None:
        self._check(self._api.lapidary_run(self._handle))

    def run_call(self) -> tuple[object, c_void_p]:
        """The C function behind `run`, and its argument."""
        return self._api.lapidary_run, self._handle

    def outputs(self, names: list[str]) -> Tensors:
        """Views of the session's own memory, by position, valid until the next run returns."""
        return {name: self._output(index) for index, name in enumerate(names)}

    def _output(self, index: int) -> Array:
        code, shape, rank, data = c_int32(), POINTER(c_int64)(), c_int32(), POINTER(c_uint8)()
        self._check(
            self._api.lapidary_output_info(self._model, index, None, byref(code), None, None)
        )
        self.call("get_output", index, byref(shape), byref(rank), byref(data))
        dtype, sizes = np.dtype(DTYPE_NAMES[code.value]), shape[: rank.value]
        count = math.prod(sizes)
        if dtype.kind == "O":
            texts = ctypes.cast(data, POINTER(c_char_p))[:count]
            return np.array([text.decode() for text in texts], object).reshape(sizes)
        return np.ctypeslib.as_array(data, (count * dtype.itemsize,)).view(dtype).reshape(sizes)
