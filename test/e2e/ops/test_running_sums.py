"""CumSum, CumProd and LogCumSumExp."""

import numpy as np

from support.cases import Const, node
from support.numerics import SUMMED, Tolerance, narrow, sample, widen


def cumulate(op, x, axis, exclusive=0, reverse=0):
    function = {"CumSum": np.add, "CumProd": np.multiply}[op]
    lines = np.moveaxis(x.astype(np.float64 if x.dtype.kind == "f" else x.dtype), int(axis), 0)
    lines = lines[:: -1 if reverse else 1]
    if exclusive:
        lines = np.concatenate([np.full_like(lines[:1], function.identity), lines[:-1]])
    y = np.moveaxis(function.accumulate(lines)[:: -1 if reverse else 1], 0, int(axis))
    axis = axis if isinstance(axis, np.generic) else Const(np.int64(axis))
    return node(op, [x, axis], narrow(y, x.dtype), SUMMED, exclusive=exclusive, reverse=reverse)


def test_running_sums_and_products(check_shapes):
    x, long = sample(np.float32, 3, 5, 4), sample(np.int32, 2, 2100, 2)
    # The product of the second thousand overflows, though no running product does.
    extremes = np.ones(2100, np.float32)
    extremes[[0, 1500, 1501]] = 2.0**-100, 2.0**100, 2.0**100
    check_shapes(
        [
            cumulate("CumSum", x, np.int32(-2), reverse=1),
            cumulate("CumProd", x, np.int64(2), exclusive=1),
            cumulate("CumSum", x[:, :0], 1),
            cumulate("CumSum", long, 1),
            cumulate("CumSum", long, 1, exclusive=1, reverse=1),
            cumulate("CumProd", long | 1, 1, reverse=1),
            cumulate("CumProd", extremes, 0),
            cumulate("CumSum", np.ones(3072, np.float16), 0),
        ]
    )


def log_cum_sum_exp(x, axis):
    y = np.logaddexp.accumulate(widen(x), axis)
    return node("LogCumSumExp", [x], narrow(y, x.dtype), Tolerance(ulps=1), axis=axis)


def test_running_log_sum_exp(check_shapes):
    inf = np.inf
    odd = np.float32([[-inf, -inf, 0, inf, inf, 1], [1e4, 1e4, -1e4, np.nan, inf, 0]])
    # Each small term alone is too small to change a float32.
    faint = np.float32([16] + [1] * 2500)
    check_shapes(
        [
            log_cum_sum_exp(odd, -1),
            log_cum_sum_exp(odd[:, :0], 1),
            log_cum_sum_exp(faint, 0),
            log_cum_sum_exp(sample(np.float16, 2, 70, 3) * 300, 1),
        ]
    )
