"""LinearAttention and CausalConvWithState, as ONNX and as ONNX Runtime define them."""

from functools import partial

import numpy as np
import pytest

from support import harness
from support.cases import Const, Input, join, node
from support.numerics import real
from support.peer import NEAR, run_peer


def in_domain(domain, op, operands, **attributes):
    """The case of `op` in either domain. The peer has it only in its own."""
    expected = run_peer(f"com.microsoft.{op}", operands, 2, **attributes)
    return node(domain + op, operands, expected, NEAR, **attributes)


def test_linear_attention(check_shapes):
    def tokens(length, *widths):
        return [Input(real(2, length, width, seed=i) / 2, (0, 1)) for i, width in enumerate(widths)]

    q, k, v, decay, beta = tokens(5, 16, 8, 6, 8, 1)
    attention = partial(in_domain, op="LinearAttention", q_num_heads=4, kv_num_heads=2)
    check_shapes(
        [
            attention("", operands=[q, k, v, real(2, 2, 4, 3), decay, beta]),
            attention("com.microsoft.", operands=[q, k, v], update_rule="linear", scale=0.75),
        ]
    )


def test_more_heads_of_values_and_the_state_after_each_token(check_shapes):
    """The peer takes the queries and keys repeated, and gives a state for each prefix."""
    q, k, v, decay, beta = (real(2, 3, n, seed=i) / 2 for i, n in enumerate([8, 8, 18, 6, 6]))
    repeated = [x.reshape(2, 3, 2, 4).repeat(3, 2).reshape(2, 3, 24) for x in (q, k)]

    def prefix(length):
        *tokens, g, b = (x[:, :length] for x in (*repeated, v, decay, beta))
        op, heads = "com.microsoft.LinearAttention", {"q_num_heads": 6, "kv_num_heads": 6}
        return run_peer(op, [*tokens, None, g, b], 2, **heads)

    expected = [*prefix(3), np.stack([prefix(length)[1] for length in (1, 2, 3)], 1)]
    heads = {"q_num_heads": 2, "kv_num_heads": 2, "v_num_heads": 6}
    check_shapes([node("LinearAttention", [q, k, v, None, decay, beta], expected, NEAR, **heads)])


def test_dilated_causal_convolution(check_shapes):
    x, w, past = real(2, 5, 4), real(5, 1, 3), real(2, 5, 6)
    both = np.concatenate([past, x], 2)
    y = sum(both[..., 3 * k : 3 * k + 4] * w[..., k] for k in range(3))
    operands = [x, Const(w), None, past]
    check_shapes([node("CausalConvWithState", operands, [y, both[..., 4:]], NEAR, dilation=3)])


def test_linear_attention_of_no_tokens_keeps_its_state(check_shapes):
    x, state = real(2, 0, 4), real(2, 1, 4, 4)
    options = {"q_num_heads": 1, "kv_num_heads": 1, "update_rule": "linear"}
    check_shapes([node("LinearAttention", [x, x, x, state], [x, state], **options)])


def test_causal_convolution(check_shapes):
    convolution = partial(in_domain, op="CausalConvWithState")
    w, past = Const(real(5, 1, 4)), real(2, 5, 3)
    check_shapes(
        [
            convolution("", operands=[real(2, 5, 19), w, real(5), past], activation="silu"),
            convolution("com.microsoft.", operands=[real(2, 5, 2), w]),
        ]
    )


@pytest.mark.parametrize(
    ("rule", "extra", "message"),
    [("gated", 0, "'gated', which needs 'decay'"), ("linear", 1, "which takes no 'decay'")],
)
def test_inputs_must_go_with_the_rule(rule, extra, message):
    x = real(1, 2, 4)
    options = {"q_num_heads": 1, "kv_num_heads": 1, "update_rule": rule}
    case = node("com.microsoft.LinearAttention", [x, x, x, None] + [x] * extra, [x, x], **options)
    assert message in harness.rejection(join([case]))
