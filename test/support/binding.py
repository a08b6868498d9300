"""The C API through ctypes. It needs only numpy, so it also serves where a pack is replayed."""

import ctypes
import math
from contextlib import contextmanager

import numpy as np

try:
    from ml_dtypes import bfloat16
except ImportError:
    # Two opaque bytes will do for values that are only passed on and compared.
    bfloat16 = "V2"

BFLOAT16 = np.dtype(bfloat16)
DTYPES_BY_CODE = {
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

    def __init__(self, status, message):
        super().__init__(status, message)
        self.status = status
        self.message = message

    def __str__(self):
        return f"status {self.status}: {self.message}"


class LoadedLibrary:
    """A shared library that was compiled with `--name m`."""

    def __init__(self, path):
        self.api = ctypes.CDLL(str(path))
        self.api.m_model.restype = ctypes.c_void_p
        self.api.lapidary_last_error.restype = ctypes.c_char_p
        self.model = ctypes.c_void_p(self.api.m_model())

    def call(self, function, *arguments):
        """Calls `lapidary_<function>`, and raises the error that it returns."""
        if status := getattr(self.api, f"lapidary_{function}")(*arguments):
            raise LapidaryError(status, self.api.lapidary_last_error().decode(errors="replace"))

    def run(self, inputs, **options):
        """Runs a session of its own, with `options` such as cpu="x86-64-v2" or threads=2."""
        return self.run_series([inputs], **options)[0]

    def run_series(self, series, **options):
        """Returns the outputs for each list of inputs in `series`, all from one session."""
        with self.session(**options) as session:
            return [self.run_in(session, inputs) for inputs in series]

    @contextmanager
    def session(self, **options):
        text = ";".join(f"{key}={value}" for key, value in options.items())
        session = ctypes.c_void_p()
        self.call("session_create", self.model, text.encode(), ctypes.byref(session))
        try:
            yield session
        finally:
            self.api.lapidary_session_destroy(session)

    def describe_device(self, session):
        description = ctypes.c_char_p()
        self.call("describe_device", session, ctypes.byref(description))
        return description.value.decode()

    def run_in(self, session, inputs):
        # The library borrows these until the run ends.
        arrays = [np.asarray(array, order="C") for array in inputs]
        for index, array in enumerate(arrays):
            self._set_input(session, index, array)
        self.call("run", session)
        count = self.api.lapidary_output_count(self.model)
        return [self._get_output(session, index) for index in range(count)]

    def _set_input(self, session, index, array):
        shape = (ctypes.c_int64 * array.ndim)(*array.shape)
        data, size = ctypes.c_void_p(array.ctypes.data), ctypes.c_int64(array.nbytes)
        self.call("set_input", session, index, CODES[array.dtype], shape, array.ndim, data, size)

    def _get_output(self, session, index):
        code, rank, data = ctypes.c_int32(), ctypes.c_int32(), ctypes.c_void_p()
        sizes = ctypes.POINTER(ctypes.c_int64)()
        self.call("output_info", self.model, index, None, ctypes.byref(code), None, None)
        self.call("get_output", session, index, *map(ctypes.byref, (sizes, rank, data)))
        dtype, shape = DTYPES_BY_CODE[code.value], sizes[: rank.value]
        raw = ctypes.string_at(data, math.prod(shape) * dtype.itemsize)
        return np.frombuffer(raw, dtype).reshape(shape)
