"""Ops whose ONNX function bodies lose accuracy, on the values at which they would."""

import numpy as np

from support.cases import Const, check, node
from support.numerics import FLOATS, SUMMED, Tolerance, narrow, sample, widen

EPSILON = float(np.float32(1e-5))
# The inputs themselves are known only to 1e-3 at this mean.
LARGE_MEAN, CENTRED = 1e4, Tolerance(absolute=5e-3)


def standardize(x, axes, epsilon=0.0):
    centred = x - x.mean(axes, keepdims=True)
    return centred / np.sqrt((centred**2).mean(axes, keepdims=True) + epsilon)


def test_norms_take_the_variance_of_centred_values(check_shapes):
    single = np.dtype("float32")
    x = sample(single, 2, 6, 5, 7) + np.float32(LARGE_MEAN)
    groups = standardize(widen(x).reshape(2, 3, -1), 2, EPSILON).reshape(x.shape)
    cases = [
        node(
            "MeanVarianceNormalization",
            [x],
            narrow(standardize(widen(x), (0, 2, 3)), single),
            CENTRED,
        )
    ]
    for opset, count in (18, 3), (21, 6):
        scale, bias = sample(single, count), sample(single, count, seed=1)
        each = [np.repeat(values, 6 // count)[:, None, None] for values in (scale, bias)]
        expected = narrow(groups * each[0] + each[1], single)
        operands = [x, Const(scale), Const(bias)]
        cases.append(node("GroupNormalization", operands, expected, CENTRED, opset, num_groups=3))
    check_shapes(cases)


def test_softplus_neither_overflows_nor_vanishes(back_end):
    values = np.array([-np.inf, -80, -20, -1, 0, 0.5, 20, 100, 1e4, np.inf])
    check(
        [
            node(
                "Softplus",
                [narrow(values, dtype)],
                narrow(np.logaddexp(values, 0), dtype),
                Tolerance(ulps=5),
            )
            for dtype in FLOATS
        ],
        back_end,
    )


def test_reductions_keep_their_range_and_precision(back_end):
    close = np.array([[1 + 2.0**-40, 0]])
    large = np.array([[1000, 1000], [-np.inf, -np.inf], [np.inf, 0]])
    cases = [
        node("ReduceL2", [close, [1]], close[:, :1]),
        node("ReduceL2", [np.array([3, 4], np.int32), [0]], np.array([5], np.int32)),
    ]
    for dtype in FLOATS:
        expected = narrow(np.logaddexp.reduce(large, 1, keepdims=True), dtype)
        cases.append(node("ReduceLogSumExp", [narrow(large, dtype), [1]], expected, SUMMED))
    check(cases, back_end)


def test_log_softmax_keeps_a_probability_near_one(check_shapes):
    x = np.array([[0, -20, -30], [5, 5, -15], [-np.inf, 2, -48]])
    shifted = x - x.max(1, keepdims=True)
    y = shifted - np.log1p(np.sort(np.exp(shifted))[:, :-1].sum(1, keepdims=True))
    check_shapes(
        node("LogSoftmax", [narrow(x, t)], narrow(y, t), Tolerance(ulps=8)) for t in FLOATS
    )


def test_mean_variance_normalization_of_all_axes_and_with_an_epsilon(check_shapes):
    x = sample(np.float32, 3, 5)
    rows = (widen(x) - widen(x).mean(1, keepdims=True)) / (widen(x).std(1, keepdims=True) + 0.5)
    whole = np.float32(standardize(widen(x), (0, 1)))
    op = "MeanVarianceNormalization"
    check_shapes(
        [
            node(op, [x], np.float32(rows), SUMMED, axes=[-1], epsilon=0.5),
            *(node(op, [x], whole, SUMMED, opset, axes=[]) for opset in (13, 29)),
        ]
    )
