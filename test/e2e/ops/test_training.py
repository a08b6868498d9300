"""Losses and optimizers, against the spec's pseudocode in float64."""

import numpy as np
import pytest

from support.cases import node
from support.harness import LapidaryError
from support.numerics import FLOATS, SUMMED, narrow, sample, widen


def loss(op, dtype, shape, reduction, weighted, ignore_index=None):
    x, weights = sample(dtype, *shape), abs(sample(dtype, shape[1]))
    targets = sample(np.int32, shape[0], *shape[2:]) % shape[1]
    counts = targets != (1 if ignore_index else -1)
    logs = widen(x)
    if op == "SoftmaxCrossEntropyLoss":
        logs = logs - np.logaddexp.reduce(logs, 1, keepdims=True)
    shares = counts * (widen(weights)[targets] if weighted else 1)
    y = -np.take_along_axis(logs, targets[:, None], 1)[:, 0] * shares
    y = {"none": y, "sum": y.sum(), "mean": y.sum() / shares.sum()}[reduction]
    expected = [narrow(y, dtype), *([narrow(logs, dtype)] if op.startswith("Softmax") else [])]
    operands = [x, np.where(counts, targets, ignore_index or 0), weights if weighted else None]
    return node(op, operands, expected, SUMMED, reduction=reduction, ignore_index=ignore_index)


def test_losses(check_shapes):
    likelihood, entropy = "NegativeLogLikelihoodLoss", "SoftmaxCrossEntropyLoss"
    check_shapes(
        [
            loss(likelihood, FLOATS[0], (19, 3), "none", True, -100),
            loss(likelihood, FLOATS[2], (2, 3, 4, 5), "mean", False, 7),
            loss(entropy, FLOATS[1], (2, 3, 300), "mean", True),
            loss(entropy, FLOATS[3], (6, 5), "sum", True, -1),
            loss(entropy, FLOATS[2], (0, 5), "sum", False),
        ]
    )


def test_a_target_out_of_range_is_an_error(back_end):
    library = back_end.load(
        "g (float[1, 3] x, int64[1] t) => (float y) { [loss] y = NegativeLogLikelihoodLoss (x, t) }"
    )
    for target in (3, -1):
        with pytest.raises(LapidaryError, match="loss"):
            library.run([np.ones((1, 3), np.float32), np.array([target])])


RATE, DECAY, ALPHA, BETA, EPSILON = 0.25, 0.125, 0.75, 0.875, 2.0**-10


def adagrad(t, x, g, h):
    h = h + g * g
    return x - RATE / (1 + t * 0.5) * g / (np.sqrt(h) + EPSILON), h


def adam(t, x, g, v, h):
    v, h = ALPHA * v + (1 - ALPHA) * g, BETA * h + (1 - BETA) * g * g
    rate = RATE * np.sqrt(1 - BETA**t) / (1 - ALPHA**t) if t else RATE
    return (1 - 0.5) * (x - rate * v / (np.sqrt(h) + EPSILON)), v, h


def momentum(t, x, g, v):
    v = ALPHA * v + (BETA if t else 1) * g
    return x - RATE * v, v


def nesterov(t, x, g, v):
    _, v = momentum(t, x, g, v)
    return x - RATE * (g + ALPHA * v), v


def optimizer(op, step, states, t, dtype, **attributes):
    inputs = [[abs(sample(dtype, *s, seed=k)) for s in [(3, 7), ()]] for k in range(2 + states)]
    results = [
        step(t, widen(x), DECAY * widen(x) + g, *map(widen, state))
        for x, g, *state in zip(*inputs, strict=True)
    ]
    operands = [np.float32(RATE), np.int64(t), *(x for kind in inputs for x in kind)]
    expected = [narrow(y, dtype) for kind in zip(*results, strict=True) for y in kind]
    name = f"ai.onnx.preview.training.{op}"
    return node(name, operands, expected, SUMMED, norm_coefficient=DECAY, **attributes)


def test_optimizers(check_shapes):
    rates = {"alpha": ALPHA, "beta": BETA}
    check_shapes(
        case
        for t, dtype in [(0, np.float32), (3, np.float64)]
        for case in [
            optimizer("Adagrad", adagrad, 1, t, dtype, decay_factor=0.5, epsilon=EPSILON),
            optimizer(
                "Adam", adam, 2, t, dtype, epsilon=EPSILON, norm_coefficient_post=0.5, **rates
            ),
            optimizer("Momentum", momentum, 1, t, dtype, mode="standard", **rates),
            optimizer("Momentum", nesterov, 1, t, dtype, mode="nesterov", **rates),
        ]
    )
