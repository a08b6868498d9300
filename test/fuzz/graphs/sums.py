"""The sums of an oracle that works in float64, and a bound on the error of each element."""

import ml_dtypes
import numpy as np
from onnx import helper

# Of a sum, as a share of the magnitudes of its own terms.
SHARE = 1e-5


def convolve(node, x, w, bias=None):
    """Multiplies the padding, and only the taps: the other oracles each fail at one of these."""
    given = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    rank, groups = x.ndim - 2, given.get("group", 1)
    strides, dilations = (given.get(name, [1] * rank) for name in ("strides", "dilations"))
    x = np.pad(x, [(0, 0), (0, 0), *np.reshape(given.get("pads", [0, 0] * rank), (2, -1)).T])
    spans = (np.array(w.shape[2:]) - 1) * dilations + 1
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, range(2, x.ndim))
    windows = windows[..., *(slice(None, None, step) for step in strides + dilations)]
    positions, taps = list(range(4, 4 + rank)), list(range(10, 10 + rank))
    y = np.einsum(
        windows.reshape(len(x), groups, w.shape[1], *windows.shape[2:]),
        [0, 1, 2, *positions, *taps],
        w.reshape(groups, len(w) // groups, *w.shape[1:]),
        [1, 3, 2, *taps],
        [0, 1, 3, *positions],
    ).reshape(len(x), len(w), *windows.shape[2 : 2 + rank])
    return y if bias is None else y + bias.reshape(len(w), *[1] * rank)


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
