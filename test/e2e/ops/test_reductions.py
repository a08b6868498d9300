"""Reductions, and the ops built on them: softmax and the normalizations."""

import numpy as np
import pytest

from support.cases import Const, Input, graph, node
from support.numerics import (
    BOOL,
    DTYPES,
    EQUAL,
    FLOATS,
    INTEGERS,
    SUMMED,
    Tolerance,
    allows,
    narrow,
    sample,
    specials,
    widen,
)

EPSILON = float(np.float32(1e-5))
each_float = pytest.mark.parametrize("dtype", FLOATS, ids=str)


def limits(dtype):
    if dtype == BOOL:
        return False, True
    return (np.iinfo(dtype).min, np.iinfo(dtype).max) if dtype in INTEGERS else (-np.inf, np.inf)


def mean(x, **options):
    total = np.sum(x, **options)
    count = x.size // max(np.size(total), 1)
    return total / count if x.dtype.kind == "f" else np.sign(total) * (abs(total) // count)


def reduction(op, x, axes, keepdims=1):
    low, high = limits(x.dtype)
    function, tolerance = {
        "ReduceMax": (lambda x, **options: np.max(x, initial=low, **options), EQUAL),
        "ReduceMin": (lambda x, **options: np.min(x, initial=high, **options), EQUAL),
        "ReduceMean": (mean, SUMMED),
        "ReduceProd": (np.prod, SUMMED),
        "ReduceSum": (np.sum, SUMMED),
    }[op]
    result = function(widen(x), axis=tuple(axes) if axes else None, keepdims=bool(keepdims))
    return node(op, [x, axes], narrow(result, x.dtype), tolerance, keepdims=keepdims)


def arg_reduction(op, x, axis, last=0, keepdims=1):
    function = np.argmax if op == "ArgMax" else np.argmin
    values = np.flip(widen(x), axis) if last else widen(x)
    index = function(values, axis, keepdims=bool(keepdims))
    expected = x.shape[axis] - 1 - index if last else index
    return node(op, [x], expected, axis=axis, keepdims=keepdims, select_last_index=last)


REDUCTIONS = ["ReduceMax", "ReduceMean", "ReduceMin", "ReduceProd", "ReduceSum"]


@pytest.mark.parametrize("dtype", [d for d in DTYPES if allows("ArgMax", d) or d == BOOL], ids=str)
def test_each_type(dtype, check_levels):
    x = sample(dtype, 3, 5, 37)
    # Without the NaN, and with each extreme twice.
    extremes = np.tile(specials(dtype)[: -1 if dtype in FLOATS else None], (2, 2))
    cases = []
    for op in REDUCTIONS:
        if allows(op, dtype):
            cases += [reduction(op, x, [2]), reduction(op, x, [1], keepdims=0)]
    for op in ["ReduceMax", "ReduceMin"]:
        if allows(op, dtype):
            cases.append(reduction(op, extremes, [1]))
    if allows("ArgMax", dtype):
        cases += [
            arg_reduction("ArgMax", extremes, 1),
            arg_reduction("ArgMin", extremes, 1, last=1),
        ]
        cases += [arg_reduction("ArgMin", x, 1, keepdims=0), arg_reduction("ArgMax", x, 0, last=1)]
    check_levels(cases)


def test_axes(check_everywhere):
    x = sample(np.float32, 2, 3, 5, 19)
    cases = [
        reduction(op, x, axes, keepdims)
        for op, keepdims in [("ReduceMean", 0), ("ReduceMax", 1)]
        for axes in [None, [], [0], [-1], [0, 2], [3, 1], [2, 3], [0, 1, 2, 3]]
    ]
    cases += [node(op, [x, []], x, noop_with_empty_axes=1) for op in REDUCTIONS]
    cases += [reduction(op, np.array(2.5, np.float32), None) for op in REDUCTIONS]
    cases += [arg_reduction("ArgMax", x, axis) for axis in (-1, -4)]
    cases.append(reduction("ReduceSum", sample(np.float32, 3, 1, 4), [1], keepdims=0))
    check_everywhere(cases)


@pytest.mark.parametrize("dtype", [*FLOATS, np.dtype("int32"), np.dtype("uint8"), BOOL], ids=str)
def test_no_elements_give_the_identity(dtype, check_shapes):
    x = np.zeros((2, 0, 3), dtype)
    ops = [op for op in REDUCTIONS if allows(op, dtype) and op != "ReduceMean"]
    check_shapes(reduction(op, x, axes) for op in ops for axes in ([1], [2], None))


@each_float
def test_nan_wins_wherever_it_is(dtype, check_levels):
    x = sample(dtype, 38, 37)
    np.fill_diagonal(x, np.nan)
    cases = [reduction(op, x, [axis]) for op in ("ReduceMax", "ReduceMin") for axis in (0, 1)]
    check_levels([*cases, arg_reduction("ArgMax", x, 1), arg_reduction("ArgMin", x, 0)])


def test_sums_are_wide_enough(check_everywhere):
    large = np.full((2, 3000), 60000, np.float16)
    ones = np.ones(3000, FLOATS[1])
    odd = np.array([[2**62 + 1, -(2**61), 3], [2**53 + 1, 2, 0]])
    check_everywhere(
        [
            reduction("ReduceMean", large, [1]),
            reduction("ReduceSum", ones, [0]),
            reduction("ReduceSum", odd, [1]),
            reduction("ReduceMean", odd, [1]),
            reduction("ReduceMax", odd, [0]),
        ]
    )


def log_softmax(x, axis):
    shifted = widen(x) - np.max(widen(x), axis, keepdims=True, initial=-np.inf)
    return shifted - np.log(np.sum(np.exp(shifted), axis, keepdims=True))


def softmaxes(x, axis):
    logarithm = log_softmax(x, axis)
    yield node("Softmax", [x], narrow(np.exp(logarithm), x.dtype), SUMMED, axis=axis)
    yield node("LogSoftmax", [x], narrow(logarithm, x.dtype), SUMMED, axis=axis)


@each_float
def test_softmax(dtype, check_levels):
    x = sample(dtype, 3, 5, 37)
    hard = [[1e4, 1e4, 0], [-1e4, -1e4, -1e4], [0, -np.inf, 1], [-np.inf] * 3, [1, np.nan, 2]]
    operands = [(x, -1), (x, 1), (narrow(hard, dtype), 1)]
    if dtype == np.float32:
        operands += [(x, 0), (x[..., :1], 2), (x[:0], 1), (x[..., :0], 2), (sample(dtype, 1000), 0)]
    check_levels(case for operand in operands for case in softmaxes(*operand))


def layer_normalization(x, scale, bias, axis=-1, statistics=False, tolerance=SUMMED):
    axes = tuple(range(axis % x.ndim, x.ndim))
    centre = widen(x).mean(axes, keepdims=True)
    inverse = 1 / np.sqrt(widen(x).var(axes, keepdims=True) + EPSILON)
    y = (widen(x) - centre) * inverse * widen(scale) + (0 if bias is None else widen(bias))
    expected = [narrow(y, x.dtype)]
    if statistics:
        expected += [centre.astype(np.float32), inverse.astype(np.float32)]
    return node("LayerNormalization", [x, Const(scale), bias], expected, tolerance, axis=axis)


@each_float
def test_layer_normalization(dtype, check_everywhere):
    x = sample(dtype, 3, 5, 37)

    def case(x, shape, **options):
        scale, bias = sample(dtype, *shape, seed=1), sample(dtype, *shape, seed=2)
        return layer_normalization(x, scale, bias, **options)

    check_everywhere(
        [
            case(x, [37]),
            case(x, [5, 37], axis=1, statistics=True),
            case(x, [37], axis=0),
            case(x[:0], [37]),
            layer_normalization(x, sample(dtype, 37), None),
        ]
    )


def test_variance_is_taken_of_centred_values(check_everywhere):
    """The mean of the squares, less the square of the mean, would have no correct digit."""
    x = sample(np.float32, 4, 64) + np.float32(1e4)
    ones = np.ones(64, np.float32)
    check_everywhere([layer_normalization(x, ones, None, tolerance=Tolerance(absolute=1e-2))])


@each_float
def test_batch_normalization(dtype, check_levels):
    cases = []
    for shape, kind, other in [
        ((2, 19, 3, 5), Const, dtype),
        ((2, 3, 7), Input, dtype),
        ((4, 3), Const, np.dtype("float32")),
    ]:
        x = sample(dtype, *shape)
        parameters = [sample(other, shape[1], seed=seed) for seed in range(4)]
        parameters[3] = abs(parameters[3])
        scale, bias, centre, variance = (
            widen(parameter).reshape(-1, *[1] * (x.ndim - 2)) for parameter in parameters
        )
        y = narrow((widen(x) - centre) / np.sqrt(variance + 0.25) * scale + bias, dtype)
        operands = [Input(x, (0, *range(2, x.ndim))), *map(kind, parameters)]
        cases.append(node("BatchNormalization", operands, y, SUMMED, epsilon=0.25))
    check_levels(cases)


def test_batch_normalization_of_a_convolution_with_no_weights(check_shapes):
    body = "c = Conv (x0, x1)  y0 = BatchNormalization <epsilon = 0.0> (c, x2, x3, x2, x2)"
    cases = []
    for features, channels in [(0, 3), (4, 0), (0, 0)]:
        x, w = sample(np.float32, 2, channels, 5, 5), np.ones((features, channels, 3, 3), "f")
        ones, bias = np.ones(features, "f"), np.arange(features, dtype="f")
        y = np.zeros((2, features, 3, 3), "f") + (bias - 1).reshape(features, 1, 1)
        cases.append(graph(body, [x, *map(Const, [w, ones, bias])], y))
    check_shapes(cases)


def local_response(x, size, beta):
    squares = [
        (widen(x)[:, max(c - (size - 1) // 2, 0) : c + size // 2 + 1] ** 2).sum(1)
        for c in range(x.shape[1])
    ]
    y = widen(x) / (2 + 0.5 / size * np.stack(squares, 1)) ** beta
    return node("LRN", [x], narrow(y, x.dtype), SUMMED, size=size, alpha=0.5, beta=beta, bias=2.0)


@each_float
def test_norms_of_channels(dtype, check_shapes):
    x, scale, bias = sample(dtype, 2, 6, 19), sample(dtype, 6), sample(dtype, 6, seed=1)
    x[1, :, 4] = 0
    centred = widen(x) - widen(x).mean(2, keepdims=True)
    y = centred / np.sqrt(widen(x).var(2, keepdims=True) + EPSILON)
    y = y * widen(scale)[:, None] + widen(bias)[:, None]
    cases = [
        node("InstanceNormalization", [x, scale, bias], narrow(y, dtype), SUMMED),
        local_response(x, 4, 0.75),
        local_response(x[:, :, 0], 99, 0.625),
    ]
    for p, axis in (1, -1), (2, 1):
        y = np.nan_to_num(widen(x) / np.linalg.norm(widen(x), p, axis, keepdims=True))
        cases.append(node("LpNormalization", [x], narrow(y, dtype), SUMMED, p=p, axis=axis))
    check_shapes(cases)
