"""What ONNX Runtime's LinearAttention and CausalConvWithState have beyond ONNX's."""

import pytest

from support import harness
from support.cases import Const, Input, join, node
from support.numerics import real
from support.peer import as_peer

ATTENTION, CONVOLUTION = "com.microsoft.LinearAttention", "com.microsoft.CausalConvWithState"


def test_fewer_heads_of_queries_or_keys_than_of_values(check_shapes):
    def attention(queries, keys, values):
        widths = 4 * queries, 4 * keys, 3 * values, values, values
        q, k, v, decay, beta = (
            Input(real(2, 5, width, seed=i) / 2, (0, 1)) for i, width in enumerate(widths)
        )
        operands = [q, k, v, None, decay, beta]
        return as_peer(ATTENTION, operands, 2, q_num_heads=queries, kv_num_heads=values)

    check_shapes([attention(2, 4, 4), attention(2, 2, 4), attention(4, 1, 2)])


def test_dilation_and_channels_last(check_shapes):
    w = Const(real(6, 1, 3))
    check_shapes(
        [
            as_peer(CONVOLUTION, [real(2, 6, 5), w, real(6), real(2, 6, 4)], 2, dilation=2),
            as_peer(CONVOLUTION, [real(2, 5, 6), w], 2, channels_last=1, dilation=3),
            as_peer(CONVOLUTION, [real(2, 5, 2, 3), w, None, real(2, 2, 2, 3)], 2, channels_last=1),
        ]
    )


@pytest.mark.parametrize(
    "name",
    [
        "input_channel_offset",
        "input_channels",
        "ndim",
        "state_channels_last",
        "state_length",
        "state_update_capacity",
        "state_window",
    ],
)
def test_what_only_the_peers_cuda_kernel_takes_is_rejected(name):
    x = real(1, 2, 4)
    case = node(CONVOLUTION, [x, real(2, 1, 3)], [x, x], **{name: 2})
    assert f"'{name}' is 2, and only" in harness.rejection(join([case]))


def test_a_window_of_states_is_rejected():
    x, options = real(1, 2, 4), {"q_num_heads": 1, "kv_num_heads": 1, "update_rule": "linear"}
    case = node(ATTENTION, [x, x, x], [x, x], state_window=2, **options)
    assert "'state_window' is 2, and only 0" in harness.rejection(join([case]))
