"""The sums of an oracle that works in float64, and a bound on the error of each element."""

import ml_dtypes
import numpy as np
from onnx import helper

from support import convolution

# Of a sum, as a share of the magnitudes of its own terms.
SHARE = 1e-5


def convolve(node, x, w, bias=None):
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    window = given.keys() & {"group", "dilations", "strides", "pads"}
    y = convolution.convolve(x, w, **{name: given[name] for name in window})
    return y if bias is None else y + bias.reshape(len(w), *[1] * (x.ndim - 2))


def strip_signs(x):
    """The magnitudes in float64, with 0 for what is not finite."""
    return np.nan_to_num(abs(x.astype(np.float64)), nan=0, posinf=0)


def bound_elements(y, magnitudes, are_whole):
    """How far each element of `y` may be off, or None if its terms may overflow."""
    limits = ml_dtypes.finfo(y.dtype)
    if not (magnitudes < float(limits.max) / 2).all():
        return None
    rounding = float(limits.eps) * strip_signs(y) + 1e3 * float(np.finfo("f").smallest_subnormal)
    bounds = SHARE * magnitudes + np.maximum(rounding, float(limits.smallest_subnormal))
    return np.where(magnitudes < 2**24 if are_whole else magnitudes == 0, 0, bounds)
