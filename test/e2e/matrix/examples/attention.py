"""Attention, and the recurrent operators."""

from functools import partial

import numpy as np
import onnx

from e2e.matrix.example import Example, epsilon_of, fixed, samples, summed
from e2e.matrix.unary import sigmoid
from support.cases import Const, Input
from support.numerics import BOOL, Tolerance, narrow, sample
from support.tolerance import widen


def with_rounded_weights(*dtypes):
    """The weights, which sum to 1, may be rounded before they meet values of up to 4."""
    return Tolerance(ulps=1, noise=32, absolute=2 * max(map(epsilon_of, dtypes)))


def attend(q, k, v, bias):
    weights = np.exp(widen(q) @ widen(k).swapaxes(2, 3) / 4 + bias)
    return weights / weights.sum(-1, keepdims=True) @ widen(v)


def attention(t1, t2, u):
    (q, k), v, mask = (
        samples(t1, (2, 3, 5, 8), (2, 3, 7, 8)),
        sample(t2, 2, 3, 7, 4),
        sample(u, 5, 7),
    )
    mask[:, 0] = 1
    bias = np.where(mask, 0, -np.inf) if u == BOOL else mask.astype(np.float64)
    operands = [*(Input(x, (0, 2)) for x in (q, k, v)), mask]
    return Example(operands, attend(q, k, v, bias), with_rounded_weights(t1, t2), scale=0.25)


def flex_attention(t1):
    q, k, v = samples(t1, (2, 3, 5, 8), (2, 3, 7, 8), (2, 3, 7, 4))
    y = attend(narrow(-widen(q), t1), k, v, 0)
    negate = onnx.parser.parse_graph("negate (scores) => (negated) { negated = Neg (scores) }")
    operands = [Input(x, (0, 2)) for x in (q, k, v)]
    return Example(operands, y, with_rounded_weights(t1), scale=0.25, score_mod=negate)


def linear_attention(t, s):
    """Its rule is gated_delta."""
    q, k, v, decay, beta = samples(t, (2, 5, 16), (2, 5, 8), (2, 5, 6), (2, 5, 2), (2, 5, 2))
    k, decay, beta = (narrow(x / 4, t) for x in (widen(k), -abs(widen(decay)), abs(widen(beta))))
    q, k, v, decay, beta = (Input(x, (0, 1)) for x in (q, k, v, decay, beta))
    operands = [q, k, v, Input(sample(s, 2, 2, 4, 3), (0,)), decay, beta]
    return summed(operands, outputs=2, q_num_heads=4, kv_num_heads=2, scale=0.5)


def causal_conv(t):
    x, state = samples(t, (2, 3, 19), (2, 3, 3))
    operands = [Input(x, (0, 2)), fixed(t, 3, 1, 4), fixed(t, 3), Input(state, (0,))]
    return summed(operands, outputs=2, activation="silu")


def rotary_embedding(t):
    x, positions = Input(sample(t, 2, 3, 5, 8), (0, 2)), np.arange(10).reshape(2, 5) % 7
    return summed([x, fixed(t, 7, 4), fixed(t, 7, 4, seed=1), positions])


def rnn_step(gate, h, _):
    return np.tanh(gate(0, h)), None


def gru_step(gate, h, _):
    update, reset = sigmoid(gate(0, h)), sigmoid(gate(1, h))
    return (1 - update) * np.tanh(gate(2, reset * h)) + update * h, None


def lstm_step(gate, h, cell):
    cell = sigmoid(gate(2, h)) * cell + sigmoid(gate(0, h)) * np.tanh(gate(3, h))
    return sigmoid(gate(1, h)) * np.tanh(cell), cell


def recurrent(step, gates, t):
    """The second sequence ends early, which the reference evaluator would ignore."""
    x, first, *parameters = samples(
        t, (5, 2, 4), (1, 2, 3), (1, 3 * gates, 4), (1, 3 * gates, 3), (1, 6 * gates)
    )
    w, r, b = (widen(p).reshape(-1, 3, *p.shape[2:]) for p in parameters)

    def gate(now, index, state):
        return now @ w[index].T + state @ r[index].T + b[index] + b[gates + index]

    h, cell, y = widen(first[0]), 0, np.zeros((5, 1, 2, 3))
    for time, now in enumerate(widen(x)):
        h, cell = step(partial(gate, now), h, cell)
        y[time, 0] = h
    y[3:, 0, 1] = 0
    operands = [Input(x, (0, 1)), *map(Const, parameters), np.int32([5, 3]), Input(first, (1,))]
    return summed(operands, [y, y[[4, 2], 0, [0, 1]][None]], hidden_size=3)


EXAMPLES = {
    "Attention": attention,
    "CausalConvWithState": causal_conv,
    "GRU": partial(recurrent, gru_step, 3),
    "LSTM": partial(recurrent, lstm_step, 4),
    "LinearAttention": linear_attention,
    "RNN": partial(recurrent, rnn_step, 1),
    "RotaryEmbedding": rotary_embedding,
    "ai.onnx.preview.FlexAttention": flex_attention,
}
