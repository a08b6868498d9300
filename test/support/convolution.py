"""Conv in numpy, for expected values."""

import numpy as np


def convolve(x, w, group=1, dilations=1, strides=1, pads=0):
    """Takes Conv's attributes, in which one number stands for all the axes.

    Multiplies the padding, and only the taps: the other oracles each fail at one of these.
    """
    rank = x.ndim - 2
    x = np.pad(x, [(0, 0), (0, 0), *np.resize(pads, (2, rank)).T])
    spans = (np.array(w.shape[2:]) - 1) * dilations + 1
    windows = np.lib.stride_tricks.sliding_window_view(x, spans, range(2, x.ndim))
    steps = *np.resize(strides, rank), *np.resize(dilations, rank)
    windows = windows[..., *(slice(None, None, step) for step in steps)]
    positions, taps = list(range(4, 4 + rank)), list(range(10, 10 + rank))
    return np.einsum(
        windows.reshape(len(x), group, w.shape[1], *windows.shape[2:]),
        [0, 1, 2, *positions, *taps],
        w.reshape(group, len(w) // group, *w.shape[1:]),
        [1, 3, 2, *taps],
        [0, 1, 3, *positions],
    ).reshape(len(x), len(w), *windows.shape[2 : 2 + rank])
