"""Runs one library on inputs of many shapes."""

import numpy as np

from support.cases import as_list
from support.numerics import SUMMED, assert_close


def check_series(target, model, series, function, tolerance=SUMMED):
    """Each list of inputs in `series` must give what `function` gives for them, in one session."""
    for inputs, outputs in zip(series, target.load(model).run_series(series), strict=True):
        for actual, expected in zip(outputs, as_list(function(*inputs)), strict=True):
            assert actual.shape == np.shape(expected), [np.shape(x) for x in inputs]
            assert_close(actual, np.asarray(expected), tolerance)
