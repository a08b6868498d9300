"""The C API through ctypes, for the tests and the benchmarks.

It needs only numpy, so it also serves where a pack is replayed. Unlike the wrapper that
`--bindings python` writes, it checks and copies nothing: a test can make any call, a wrong one
too, and a benchmark times the library alone.
"""

import ctypes
import math
from collections.abc import Iterable, Sequence
from ctypes import POINTER, byref, c_char_p, c_int32, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

try:
    from ml_dtypes import bfloat16
except ImportError:
    # Two opaque bytes will do for values that are only passed on and compared.
    bfloat16 = "V2"

Array = NDArray[Any]

# The error codes of lapidary.h.
ARGUMENT, OPTION, TENSOR, DATA, STATE, MEMORY, UNSUPPORTED, DEVICE = range(1, 9)
WEIGHTS, CANCELLED = 10, 11

STRING, STRING_CODE = np.dtype(object), 8
BFLOAT16 = np.dtype(bfloat16)
# The types whose elements numpy and the C API store alike.
DTYPES_BY_CODE: dict[int, np.dtype[Any]] = {
    1: np.dtype("float32"),
    2: np.dtype("uint8"),
    3: np.dtype("int8"),
    4: np.dtype("uint16"),
    5: np.dtype("int16"),
    6: np.dtype("int32"),
    7: np.dtype("int64"),
    9: np.dtype("bool"),
    10: np.dtype("float16"),
    11: np.dtype("float64"),
    12: np.dtype("uint32"),
    13: np.dtype("uint64"),
    14: np.dtype("complex64"),
    15: np.dtype("complex128"),
    16: BFLOAT16,
}
CODES = {dtype: code for code, dtype in DTYPES_BY_CODE.items()}


class LapidaryError(AssertionError):
    """A command or a call of the C API failed. `status` is its exit status or its code."""

    def __init__(self, status: int, message: str) -> None:
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self) -> str:
        return f"status {self.status}: {self.message}"


@dataclass(frozen=True)
class Step:
    """A row of a session's profile."""

    nodes: str
    nanoseconds: int
    flops: int
    bytes: int


def sizes(*shape: int) -> "ctypes.Array[c_int64]":
    return (c_int64 * len(shape))(*shape)


def address(array: Array) -> c_void_p:
    return c_void_p(array.ctypes.data)


def describe_tensor(like: Array, data: c_void_p) -> tuple[object, ...]:
    """The arguments that say that a tensor of the type and shape of `like` is at `data`."""
    return CODES[like.dtype], sizes(*like.shape), like.ndim, data, c_int64(like.nbytes)


def join_options(options: dict[str, object]) -> bytes:
    return ";".join(f"{key}={value}" for key, value in options.items()).encode()


class LoadedLibrary:
    """A shared library. Its model's `name` is needed only if the file is not libNAME.so."""

    def __init__(self, path: Path | str, name: str | None = None) -> None:
        self.api = ctypes.CDLL(str(path))
        self.api.lapidary_last_error.restype = c_char_p
        get_model = self.api[f"{name or Path(path).stem.removeprefix('lib')}_model"]
        get_model.restype = c_void_p
        self.model = c_void_p(get_model())

    def check(self, status: int) -> None:
        if status:
            raise LapidaryError(status, self.api.lapidary_last_error().decode(errors="replace"))

    def call(self, function: str, *arguments: object) -> None:
        """Calls `lapidary_<function>`, and raises its error. A plain int passes as an int32."""
        self.check(getattr(self.api, f"lapidary_{function}")(*arguments))

    def count(self, noun: str) -> int:
        """How many of "input", "output" or "step" the model has."""
        return int(getattr(self.api, f"lapidary_{noun}_count")(self.model))

    def session(self, **options: object) -> "Session":
        """`options` are such as cpu="x86-64-v2" or threads=2."""
        return Session(self, join_options(options))

    def run(self, inputs: Sequence[Array], **options: object) -> list[Array]:
        """Runs a session of its own."""
        return self.run_series([inputs], **options)[0]

    def run_series(self, series: Iterable[Sequence[Array]], **options: object) -> list[list[Array]]:
        """Returns the outputs for each list of inputs in `series`, all from one session."""
        with self.session(**options) as session:
            return [session.evaluate(inputs) for inputs in series]


class Session:
    """Inputs and outputs go by position. A map passes as the tensor of its values."""

    def __init__(self, library: LoadedLibrary, options: bytes | None = None) -> None:
        self.library = library
        self.handle = c_void_p()
        self._borrowed: dict[int, Array] = {}
        library.call("session_create", library.model, options, byref(self.handle))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.library.api.lapidary_session_destroy(self.handle)

    def call(self, function: str, *arguments: object) -> None:
        """As the library's, with the session as the first argument."""
        self.library.call(function, self.handle, *arguments)

    def query(self, noun: str) -> int:
        """The session's "threads", "cpu_level" or "device"."""
        return int(getattr(self.library.api, f"lapidary_session_{noun}")(self.handle))

    def set_input(self, index: int, value: Array) -> None:
        """A contiguous array of numbers is not copied."""
        array = self._borrowed[index] = np.asarray(value, order="C")
        if array.dtype == STRING:
            texts = (c_char_p * array.size)(*(text.encode() for text in array.flat))
            self.call("set_string_input", index, sizes(*array.shape), array.ndim, texts, None)
        else:
            self.call("set_input", index, *describe_tensor(array, address(array)))

    def set_inputs(self, *arrays: Array) -> None:
        for index, array in enumerate(arrays):
            self.set_input(index, array)

    def set_output(self, index: int, array: Array) -> None:
        self.call("set_output", index, address(array), c_int64(array.nbytes))

    def run(self) -> None:
        self.library.check(self.library.api.lapidary_run(self.handle))

    def output(self, index: int) -> Array:
        """Numbers are a view of where the run left them, valid until the next run returns."""
        code = c_int32()
        self.library.call("output_info", self.library.model, index, None, byref(code), None, None)
        data, shape = self._locate("get_output", index)
        count = math.prod(shape)
        if code.value == STRING_CODE:
            texts = ctypes.cast(data, POINTER(c_char_p))[:count]
            return np.array([text.decode() for text in texts], STRING).reshape(shape)
        dtype = DTYPES_BY_CODE[code.value]
        memory = (ctypes.c_byte * (count * dtype.itemsize)).from_address(data)
        return np.frombuffer(memoryview(memory) if count else b"", dtype).reshape(shape)

    def compute(self) -> Array:
        """Runs, and returns the first output."""
        self.run()
        return self.output(0)

    def evaluate(self, inputs: Iterable[Array]) -> list[Array]:
        """Runs on `inputs`, and returns copies of all outputs."""
        self.set_inputs(*inputs)
        self.run()
        return [self.output(index).copy() for index in range(self.library.count("output"))]

    def steps(self) -> list[Step]:
        """The latest run of a session that has "profile=1"."""
        steps = []
        for index in range(self.library.count("step")):
            nodes, numbers = c_char_p(), [c_int64() for _ in range(3)]
            self.call("get_step_profile", index, byref(nodes), *map(byref, numbers))
            steps.append(Step((nodes.value or b"").decode(), *(n.value for n in numbers)))
        return steps

    def launches(self) -> NDArray[np.int64]:
        """A row for each launch of that run: its step, its start and its length."""
        length, rows = c_int64(), POINTER(c_int64)()
        self.call("get_launches", byref(length), byref(rows))
        return np.ctypeslib.as_array(rows, (length.value, 3)).copy()

    def describe_device(self) -> str:
        description = c_char_p()
        self.call("describe_device", byref(description))
        return (description.value or b"").decode()

    def set_device_input(self, index: int, pointer: int, like: Array) -> None:
        self.call("set_device_input", index, *describe_tensor(like, c_void_p(pointer)))

    def set_device_output(self, index: int, pointer: int | None = None, size: int = 0) -> None:
        self.call("set_device_output", index, c_void_p(pointer), c_int64(size))

    def set_stream(self, stream: int | None) -> None:
        self.call("set_stream", c_void_p(stream))

    def device_output(self, index: int) -> tuple[int, list[int]]:
        """Returns the address and the shape."""
        return self._locate("get_device_output", index)

    def _locate(self, function: str, index: int) -> tuple[int, list[int]]:
        shape, rank, data = POINTER(c_int64)(), c_int32(), c_void_p()
        self.call(function, index, byref(shape), byref(rank), byref(data))
        return data.value or 0, shape[: rank.value]
