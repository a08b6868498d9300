"""ONNX Runtime's norms, activations and products with an epilogue."""

import math
from functools import partial

import numpy as np
import pytest

from support import harness
from support.cases import Const, check, node, run
from support.numerics import FLOATS, SUMMED, narrow, real, sample, widen
from support.peer import NEAR, as_peer, run_peer

MS = "com.microsoft."


def test_norms_of_sums(check_shapes):
    def norm(op, operands, **attributes):
        """The mean and the inverse deviation are float32 for every type."""
        y, *statistics, total = run_peer(MS + op, operands, 4, **attributes)
        y, total = (narrow(x, operands[0].dtype) for x in (y, total))
        return node(MS + op, operands, [y, *statistics, total], NEAR, **attributes)

    cases = []
    for dtype, skip in zip(FLOATS, [(2, 3, 20), (1, 3, 20), (3, 20), (2, 3, 20)], strict=True):
        x, other = sample(dtype, 2, 3, 20), sample(dtype, *skip, seed=1)
        gamma, beta, bias = (Const(sample(dtype, 20, seed=seed)) for seed in range(3))
        cases += [
            norm("SkipLayerNormalization", [x, other, gamma, beta, bias]),
            norm("SkipSimplifiedLayerNormalization", [x, other, gamma], epsilon=0.5),
        ]
    check_shapes(cases)


def test_norms_by_the_root_mean_square(check_shapes):
    x, scale = sample(np.float64, 2, 3, 5), sample(np.float64, 3, 1)
    y = x / np.sqrt((x * x).mean((1, 2), keepdims=True) + 0.25) * scale
    # The squares of these are beyond float16.
    large = np.float16([[300, -400]])
    check_shapes(
        [
            node("RMSNormalization", [x, scale], y, SUMMED, axis=1, epsilon=0.25),
            as_peer("RMSNormalization", [large, np.float16([1, 2])]),
            as_peer("SimplifiedLayerNormalization", [real(2, 3, 5), real(3, 5)], 2, axis=-2),
        ]
    )


def embedding(dtype, segments=None, mask=None, positions=None):
    words, places, kinds = (Const(sample(dtype, rows, 12)) for rows in (9, 6, 2))
    operands = [np.int32([[8, 0, 3], [1, 1, 5]]), segments, words, places]
    operands += [None if segments is None else kinds, sample(dtype, 12), sample(dtype, 12, seed=1)]
    return as_peer(MS + "EmbedLayerNormalization", [*operands, mask, positions], 3, epsilon=1e-5)


def test_embeddings(check_shapes):
    bits = np.int32([[1, 1, 0], [1, 0, 0]])
    check_shapes(
        [
            embedding(np.float16, 1 - bits, bits),
            embedding(np.float32, positions=np.int32([[5, 0, 2]])),
        ]
    )


def test_unknown_token_fails_the_run(back_end):
    case = embedding(np.float32)
    case.inputs[0].array[1, 1] = 9
    with pytest.raises(harness.LapidaryError, match="out of range"):
        run([case], back_end)


def test_group_norms(check_shapes):
    def normalize(x, gamma, beta):
        groups = x.reshape(2, 15, 2, 3)
        centred = groups - groups.mean((1, 3), keepdims=True)
        scaled = centred / np.sqrt(groups.var((1, 3), keepdims=True) + 0.25)
        return scaled.reshape(x.shape) * gamma + beta

    x, skip, bias = (sample(np.float16, *shape) for shape in [(2, 3, 5, 6), (2, 6), (6,)])
    gamma, beta = real(6, seed=1), real(6, seed=2)
    y = narrow(normalize(widen(x), gamma, beta), np.float16).transpose(0, 3, 1, 2)
    total = widen(x) + widen(skip)[:, None, None] + widen(bias)
    z = normalize(total, gamma, beta)
    outputs = [narrow(value, np.float16) for value in (z / (1 + np.exp(-z)), total)]
    norm = partial(node, tolerance=SUMMED, groups=2, epsilon=0.25)
    first = x.transpose(0, 3, 1, 2)
    check_shapes(
        [
            norm(MS + "GroupNorm", [first, gamma, beta], y, activation=0, channels_last=0),
            norm(MS + "SkipGroupNorm", [x, gamma, beta, skip, bias], outputs, activation=1),
        ]
    )


@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_activations(dtype, back_end):
    x, bias, skip = sample(dtype, 2, 3, 20), sample(dtype, 20), sample(dtype, 2, 3, 20, seed=1)
    value, gate = np.split(widen(x) + widen(bias), 2, -1)
    gated = value * gate * (1 + np.vectorize(math.erf)(gate / math.sqrt(2))) / 2
    total = widen(x) + widen(bias) + widen(skip)
    cases = [
        as_peer(MS + "Gelu", [x]),
        as_peer(MS + "FastGelu", [x, bias]),
        as_peer(MS + "BiasGelu", [x, bias]),
        as_peer(MS + "QuickGelu", [x], alpha=1.25),
        node(MS + "BiasSplitGelu", [x, bias], narrow(gated, dtype), SUMMED),
        node(MS + "BiasAdd", [x, bias, skip], narrow(total, dtype), SUMMED),
    ]
    check(cases, back_end, dynamic=dtype == np.float32)


@pytest.mark.products
def test_matrix_products(check_shapes):
    gemm = partial(as_peer, MS + "FusedGemm", transB=1, alpha=0.5, beta=2.0)
    operands = [real(3, 5), Const(real(7, 5)), real(7)]
    ties = np.float32([[1, 2, 3]])
    check_shapes(
        [
            as_peer(MS + "FusedMatMul", [real(2, 5, 3), real(7, 5)], transA=1, transB=1, alpha=0.5),
            as_peer(
                MS + "FusedMatMul",
                [real(5, 2, 4, 3), real(5, 2, 4, 7)],
                transA=1,
                transBatchA=1,
                transBatchB=1,
            ),
            gemm(
                [ties, Const(np.eye(3, dtype=np.float32))],
                activation="ThresholdedRelu",
                activation_alpha=1.0,
            ),
            gemm(
                operands,
                activation="Selu",
                activation_alpha=1.5,
                activation_beta=2.0,
                activation_gamma=0.75,
            ),
            gemm(
                operands[:2], activation="HardSigmoid", activation_alpha=0.5, activation_beta=0.25
            ),
        ]
    )


@pytest.mark.products
def test_convolutions(back_end):
    x, w, bias = real(1, 4, 5, 6), real(6, 2, 3, 3), real(6)
    window = {"group": 2, "pads": [1, 0, 1, 0], "strides": [2, 1]}
    conv = partial(as_peer, MS + "FusedConv", **window)
    (y,) = run_peer("Conv", [x, w, bias], **window)
    x_last, w_last, y_last = (array.transpose(0, 2, 3, 1) for array in (x, w, y))
    cases = [
        conv([x, Const(w), bias, real(*y.shape)], activation="Clip", activation_params=[-1.0, 2.0]),
        conv([x, Const(w)], activation="LeakyRelu", activation_params=[0.25]),
        node(MS + "NhwcConv", [x_last, Const(w_last), bias], y_last, NEAR, **window),
    ]
    check(cases, back_end)
