"""ONNX Runtime's attention operators. Where it has no CPU kernel for a form, it runs an equal."""

import numpy as np
import pytest

from support.cases import Const, Input, check, node
from support.numerics import FLOATS, HALVES, narrow, real, sample
from support.peer import NEAR, as_peer, as_peer_in, run_peer

ATTENTION = "com.microsoft.Attention"
MULTI_HEAD = "com.microsoft.MultiHeadAttention"
ROTARY = "com.microsoft.RotaryEmbedding"


def projection(dtype=np.float32, width=24):
    """An input of 2 sequences of 3 tokens, with weights and a bias."""
    weights = narrow(real(10, width) / 4, dtype)
    return [Input(sample(dtype, 2, 3, 10), (0, 1)), Const(weights), Const(sample(dtype, width))]


def tables(dtype, positions, pairs):
    angles = np.arange(positions)[:, None] * 10000.0 ** (-np.arange(pairs) / pairs)
    return [Const(narrow(function(angles), dtype)) for function in (np.cos, np.sin)]


@pytest.mark.products
def test_attention_masks(check_shapes):
    keeps = np.int32([[1, 0, 1], [0, 0, 0]])
    masks = [
        np.int32([3, 1]),
        np.int32([3, 2, 1, 0]),
        keeps,
        np.stack([keeps, 1 - keeps, keeps], 1),
    ]
    options = {"num_heads": 2, "mask_filter_value": -3.0}
    check_shapes(as_peer(ATTENTION, [*projection(), mask], **options) for mask in masks)


@pytest.mark.products
def test_one_way_attention_after_padding_that_has_the_lowest_score(back_end):
    operands = [*(real(2, 9, 16, seed=seed) for seed in range(3)), None]
    keeps = np.int32(np.arange(9) >= np.c_[[0, 4]])
    options = {"unidirectional": 1, "mask_filter_value": float(np.finfo(np.float32).min)}
    check([as_peer(MULTI_HEAD, [*operands, keeps], num_heads=2, **options)], back_end)


def test_attention_options(back_end):
    past, bias = real(2, 2, 2, 4, 4), real(1, 2, 3, 3)
    cases = [
        as_peer(ATTENTION, [*projection(), None, past], 2, num_heads=2, unidirectional=1),
        as_peer(ATTENTION, [*projection(), None, None, bias], 2, num_heads=2),
        as_peer(ATTENTION, projection(HALVES[0], 22), num_heads=2, qkv_hidden_sizes=[8, 8, 6]),
        as_peer(ATTENTION, [*projection(), np.int32([2, 3, 0, 3, 6, 0, 2, 5])], num_heads=1),
    ]
    # A mask for all positions that there may be, and a past with room for the present.
    square = np.tril(np.ones((2, 1, 9, 9), np.int32))
    options = {"num_heads": 2, "scale": 0.75}
    y, present = run_peer(ATTENTION, [*projection(), square[:, 0, 4:7, :7], past], 2, **options)
    spare = real(2, 2, 2, 5, 4)
    operands = [*projection(), square, np.concatenate([past, spare], 3), None, np.int32(4)]
    expected = [y, np.concatenate([present, spare[:, :, :, 3:]], 3)]
    cases.append(node(ATTENTION, operands, expected, NEAR, past_present_share_buffer=1, **options))
    check(cases, back_end)


def test_attention_turns_its_queries_and_keys(back_end):
    operands, past = projection(width=48), real(2, 2, 2, 4, 8)
    x, weights, bias = (operand.array for operand in operands)
    q, k, v = np.split(x @ weights + bias, 3, -1)
    options = {"num_heads": 2, "rotary_embedding_dim": 4}
    q, k = (
        run_peer(ROTARY, [part, [4], *tables(np.float32, 7, 2)], **options)[0] for part in (q, k)
    )
    y, *present = run_peer(MULTI_HEAD, [q, k, v, None, None, None, *past], 3, num_heads=2)
    expected = [y, np.stack(present)]
    check(
        [node(ATTENTION, [*operands, None, past], expected, NEAR, do_rotary=1, **options)], back_end
    )


@pytest.mark.products
def test_multi_head_attention(check_shapes):
    q, k, v = (real(2, 3, 8, seed=seed) for seed in range(3))
    keeps = np.int32([[1, 1, 0, 1, 1, 1, 1], [0, 1, 1, 1, 1, 0, 1]])
    rest = [Const(real(24)), keeps, real(2, 1, 3, 7), real(2, 2, 4, 4), real(2, 2, 4, 4, seed=1)]
    cached = [real(2, 2, 5, 4, seed=seed) for seed in range(2)]
    check_shapes(
        [
            as_peer(MULTI_HEAD, [q, k, v, *rest], 3, num_heads=2, unidirectional=1),
            as_peer(MULTI_HEAD, [q, *cached, Const(real(24)), np.int32([5, 2])], num_heads=2),
        ]
    )


def test_one_way_attention_with_more_or_fewer_keys(check_shapes):
    def attention(queries, keys, past=None, outputs=3, unidirectional=1):
        operands = [real(2, length, 8, seed=i) for i, length in enumerate((queries, keys, keys))]
        if past:
            operands += [None, None, None, real(2, 2, past, 4), real(2, 2, past, 4, seed=1)]
        return as_peer(MULTI_HEAD, operands, outputs, num_heads=2, unidirectional=unidirectional)

    check_shapes(
        [
            attention(3, 5, outputs=1),
            attention(1, 5),
            attention(5, 3),
            attention(3, 5, past=4),
            attention(3, 3, unidirectional=2),
        ]
    )


def test_one_way_attention_gives_hidden_scores_as_the_lowest_float(back_end):
    operands = [real(2, 3, 8, seed=seed) for seed in range(3)]
    options = {"num_heads": 2, "unidirectional": 1}
    check([as_peer_in(MULTI_HEAD, operands, [np.float32] * 4, NEAR, **options)], back_end)


def test_multi_head_attention_of_packed_operands(back_end):
    cases = []
    for dtype, first in [(HALVES[1], 0), (np.float64, 1)]:
        packed = sample(dtype, 2, 5, 2, 3, 4)
        parts = [packed[:, :, :, part].reshape(2, 5, 8) for part in range(3)]
        bias = None if first else sample(dtype, 24)
        (y,) = run_peer(MULTI_HEAD, [*parts, bias], num_heads=2)
        operands = [parts[0], packed[:, :, :, 1:]] if first else [packed, None, None, bias]
        cases.append(node(MULTI_HEAD, operands, narrow(y, dtype), NEAR, num_heads=2))
    check(cases, back_end)


def test_multi_head_attention_follows_beams(back_end):
    new = [real(4, 1, 8, seed=seed) for seed in range(3)]
    pasts = [real(4, 2, 6, 4, seed=seed) for seed in range(2)]
    sources = sample(np.bool_, 2, 2, 6).astype(np.int32)
    operands = [*new, None, None, None, *pasts, np.int32([3]), sources]
    check([as_peer(MULTI_HEAD, operands, 3, num_heads=2)], back_end)


def test_rotary_embeddings(check_shapes):
    ids = np.int64([[0, 6, 2], [5, 5, 1]])
    forms = [
        ((2, 3, 24), ids, 4, {}),
        ((2, 3, 24), np.int64([2]), 2, {"num_heads": 3, "rotary_embedding_dim": 4}),
        ((2, 4, 3, 8), ids, 4, {"interleaved": 1, "num_heads": 4, "rotary_embedding_dim": 4}),
        ((2, 4, 3, 8), np.int64([4]), 4, {}),
    ]
    check_shapes(
        as_peer(ROTARY, [sample(dtype, *shape), positions, *tables(dtype, 7, pairs)], **options)
        for dtype, (shape, positions, pairs, options) in zip(FLOATS, forms, strict=True)
    )
