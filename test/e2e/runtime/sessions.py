"""Small models to try the C API on."""

import numpy as np
import pytest
from onnx import TensorProto

from support.binding import LapidaryError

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


def assert_fails(status, text, function, *arguments):
    with pytest.raises(LapidaryError) as failure:
        function(*arguments)
    assert failure.value.status == status, failure.value.message
    assert text in failure.value.message
