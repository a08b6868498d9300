"""Sample codes and scales for the quantized operators."""

import numpy as np

from support.numerics import FLOATS, every_value, narrow, sample
from support.tolerance import is_float

F16, BF16, F32, F64 = FLOATS
I8, U8, I16, U16, I32 = map(np.dtype, ["int8", "uint8", "int16", "uint16", "int32"])


def codes(dtype, *shape, seed=0):
    """Returns values from the whole range of an integer type, or small floats."""
    if is_float(dtype):
        return sample(dtype, *shape, seed=seed)
    return np.asarray(np.random.default_rng([seed, *shape]).choice(every_value(dtype), shape))


def scales(*shape, dtype=F32, size=0.05):
    return narrow(np.random.default_rng(shape).uniform(size, 2 * size, shape), dtype)
