"""Reductions, products, normalizations and losses."""

from functools import partial

import numpy as np
from onnx import helper

from e2e.matrix.example import Example, const, epsilon_of, fixed, positive, samples, summed
from support.cases import Const
from support.numerics import Tolerance, narrow, sample
from support.tolerance import widen
from support.values import type_code

SHAPE = (3, 5, 19)
EPSILON = 2**-10

REDUCTIONS = {
    "ReduceL1": lambda x: abs(x).sum(1),
    "ReduceL2": lambda x: np.sqrt((x * x).sum(1)),
    "ReduceLogSum": lambda x: np.log(x.sum(1)),
    "ReduceLogSumExp": lambda x: np.log(np.exp(x).sum(1)),
    "ReduceMax": lambda x: x.max(1),
    "ReduceMean": lambda x: x.mean(1),
    "ReduceMin": lambda x: x.min(1),
    "ReduceProd": lambda x: x.prod(1),
    "ReduceSum": lambda x: x.sum(1),
    "ReduceSumSquare": lambda x: (x * x).sum(1),
}


def reduction(op, t):
    x = (positive if op == "ReduceLogSum" else sample)(t, *SHAPE)
    return summed([x, [1]], REDUCTIONS[op](x.astype(np.float64)), keepdims=0)


def along_rows(t):
    return summed([sample(t, *SHAPE)], axis=-1)


def cumulative(t, t2):
    return summed([sample(t, *SHAPE), const(t2, 1)], reverse=1)


def moments(x, axes, epsilon=EPSILON):
    """Returns the standardized values, the mean and the reciprocal of the standard deviation."""
    x = widen(x)
    mean, inverse = x.mean(axes, keepdims=True), (x.var(axes, keepdims=True) + epsilon) ** -0.5
    return (x - mean) * inverse, mean, inverse


def stash_type(t):
    return type_code(np.float64 if t == np.float64 else np.float32)


def batch_normalization(t, t1, t2):
    x, (scale, bias), mean, variance = (
        sample(t, *SHAPE), samples(t1, [5], [5]), sample(t2, 5, seed=2), positive(t2, 5)
    )  # fmt: skip
    s, b, m, v = (widen(parameter)[:, None] for parameter in (scale, bias, mean, variance))
    y = (widen(x) - m) / np.sqrt(v + EPSILON) * s + b
    return summed([x, *map(Const, (scale, bias, mean, variance))], y, epsilon=EPSILON)


def by_channel(t, groups, **attributes):
    x, scale, bias = samples(t, (2, 6, 19), [6], [6])
    standardized = moments(x.reshape(2, groups, -1), 2)[0].reshape(x.shape)
    y = standardized * widen(scale)[:, None] + widen(bias)[:, None]
    return summed([x, Const(scale), Const(bias)], y, epsilon=EPSILON, **attributes)


def layer_normalization(t, u):
    x, scale, bias = samples(t, SHAPE, [19], [19])
    standardized, mean, inverse = moments(x, 2)
    expected = [standardized * widen(scale) + widen(bias), mean, inverse]
    operands = [x, Const(scale), Const(bias)]
    return summed(operands, expected, epsilon=EPSILON, stash_type=type_code(u))


def rms_normalization(t, v):
    x, scale = sample(t, *SHAPE), sample(v, 19)
    y = widen(x) / np.sqrt((widen(x) ** 2).mean(2, keepdims=True) + EPSILON) * widen(scale)
    # The spec rounds to the type of x before it scales.
    tolerance = Tolerance(ulps=1, noise=32, relative=0 if t == v else epsilon_of(t) * 4)
    return Example([x, Const(scale)], y, tolerance, epsilon=EPSILON, stash_type=stash_type(t))


def mean_variance_normalization(t):
    x = sample(t, 2, 3, 4, 5)
    _, mean, inverse = moments(x, (0, 2, 3), epsilon=0)
    return summed([x], (widen(x) - mean) / (1 / inverse + float(np.float32(1e-9))))


def lrn(t):
    x = sample(t, 2, 5, 3, 4)
    squares = np.pad(widen(x) ** 2, [(0, 0), (1, 2), (0, 0), (0, 0)])
    window = sum(squares[:, start : start + 5] for start in range(4))
    return summed([x], widen(x) / (2 + 0.5 / 4 * window) ** 0.75, size=4, alpha=0.5, bias=2.0)


def loss(t, tind, outputs):
    labels = (np.arange(3 * 19).reshape(3, 19) % 5).astype(tind)
    return summed([sample(t, *SHAPE), labels, positive(t, 5)], outputs=outputs, ignore_index=2)


def determinant(t):
    x = narrow(widen(sample(t, 3, 4, 4)) + 3 * np.eye(4)[::-1], t)
    return summed([x], np.linalg.det(widen(x)))


def gemm(t):
    a, b, c = samples(t, (3, 19), (5, 19), [5])
    y = 2 * widen(a) @ widen(b).T + 3 * widen(c)
    return summed([a, Const(b), Const(c)], y, alpha=2.0, beta=3.0, transB=1)


def grouped_matmul(t, tind):
    x, w, bias = samples(t, (3, 19), (4, 19, 5), (4, 5))
    chosen = np.array([[3, 0], [1, 1], [0, 3]], tind)
    y = np.einsum("mk,mskn->msn", widen(x), widen(w)[chosen]) + widen(bias)[chosen]
    return summed([x, Const(w), chosen, Const(bias)], y)


def log_cum_sum_exp(t):
    x = sample(t, *SHAPE)
    return summed([x], np.logaddexp.accumulate(widen(x), 1), axis=1)


def gradient(t1, t2):
    """That of the sum of the squares of x0. It does not depend on x1."""
    x = sample(t2, 3, 19)
    square = helper.make_node("Mul", ["x0", "x0"], ["square"])
    names = {"xs": ["x0"], "zs": ["x1"], "y": "square"}
    return Example([x, sample(t1, 5)], 2 * widen(x), preceding=[square], **names)


EXAMPLES = {
    **{op: partial(reduction, op) for op in REDUCTIONS},
    **dict.fromkeys(["ArgMax", "ArgMin", "Hardmax", "LogSoftmax", "Softmax"], along_rows),
    "BatchNormalization": batch_normalization,
    "CumProd": cumulative,
    "CumSum": cumulative,
    "Det": determinant,
    "Einsum": lambda t: summed(samples(t, (2, 3, 3), (2, 3, 5)), equation="bii,bij->jb"),
    "Gemm": gemm,
    "GroupNormalization": lambda t: by_channel(t, 3, num_groups=3, stash_type=stash_type(t)),
    "GroupedMatMul": grouped_matmul,
    "InstanceNormalization": lambda t: by_channel(t, 6),
    "LRN": lrn,
    "LayerNormalization": layer_normalization,
    "LogCumSumExp": log_cum_sum_exp,
    "LpNormalization": along_rows,
    "MatMul": lambda t: summed([sample(t, *SHAPE), fixed(t, 19, 7)]),
    "MeanVarianceNormalization": mean_variance_normalization,
    "NegativeLogLikelihoodLoss": partial(loss, outputs=1),
    "RMSNormalization": rms_normalization,
    "SoftmaxCrossEntropyLoss": partial(loss, outputs=2),
    "ai.onnx.preview.training.Gradient": gradient,
}
