"""A session of the C API, one call at a time, and a small model to try it on."""

from ctypes import POINTER, byref, c_float, c_int32, c_int64, c_void_p

import numpy as np
import pytest
from onnx import TensorProto

from support.harness import LapidaryError, type_code

# The error codes of lapidary.h.
ARGUMENT, OPTION, TENSOR, DATA, STATE, MEMORY, UNSUPPORTED, DEVICE = range(1, 9)
WEIGHTS, CANCELLED = 10, 11
FLOAT = TensorProto.FLOAT

MODEL = """
scaled (float[batch, 4] x, float[4] scale, float[batch, 1] shift)
    => (float[batch, 4] y, float[batch, 4] negated)
<float[4] scale = {1, 2, 3, 4}> {
    [multiply] product = Mul(x, scale)
    y = Add(product, shift)
    negated = Neg(x)
}"""
SCALE = np.float32([1, 2, 3, 4])
X = np.arange(8, dtype=np.float32).reshape(2, 4)
SHIFT = np.float32([[10], [20]])
Y = X * SCALE + SHIFT
LOOKUP = "g (float[3] x, int64[n] i) => (float[n] y) { [lookup] y = Gather(x, i) }"


def sizes(*shape):
    return (c_int64 * len(shape))(*shape)


def address(array):
    return c_void_p(array.ctypes.data)


def describe_tensor(array, data):
    """The arguments that say that a tensor like `array` is at `data`."""
    return type_code(array.dtype), sizes(*array.shape), array.ndim, data, c_int64(array.nbytes)


class Session:
    def __init__(self, library, options=None):
        self.library = library
        self.handle = c_void_p()
        # The session only borrows them.
        self.inputs = {}
        library.call("session_create", library.model, options, byref(self.handle))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.library.api.lapidary_session_destroy(self.handle)

    def call(self, function, *arguments):
        self.library.call(function, self.handle, *arguments)

    def query(self, function):
        return getattr(self.library.api, f"lapidary_session_{function}")(self.handle)

    def set_input(self, index, array):
        self.inputs[index] = array
        self.call("set_input", index, *describe_tensor(array, address(array)))

    def set_inputs(self, *arrays):
        for index, array in enumerate(arrays):
            self.set_input(index, array)

    def set_output(self, index, array):
        self.call("set_output", index, address(array), c_int64(array.nbytes))

    def output(self, index):
        shape, rank, data = POINTER(c_int64)(), c_int32(), POINTER(c_float)()
        self.call("get_output", index, byref(shape), byref(rank), byref(data))
        return np.ctypeslib.as_array(data, shape[: rank.value])

    def run(self):
        self.call("run")
        return self.output(0)


def assert_fails(status, text, function, *arguments):
    with pytest.raises(LapidaryError) as failure:
        function(*arguments)
    assert failure.value.status == status, failure.value.message
    assert text in failure.value.message
