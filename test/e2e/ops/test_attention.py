"""ONNX's own attention operators and rotary embeddings."""

import numpy as np
import pytest
from onnx import TensorProto

from support import harness
from support.cases import check, graph, join, node, run
from support.numerics import FLOATS, HALVES, SUMMED, narrow, real, sample, widen
from support.peer import as_peer


def softmax(x):
    weights = np.exp(x - x.max(-1, keepdims=True, initial=-np.inf))
    return np.nan_to_num(weights / weights.sum(-1, keepdims=True))


def join_heads(x):
    batch, heads, length, size = x.shape
    return x.swapaxes(1, 2).reshape(batch, length, heads * size)


def attention(
    dtype=np.float32, heads=(4, 2), queries=3, keys=5, past=None, mask=None, lengths=None, **options
):
    """The case of an Attention node with all its outputs, which are worked out in float64."""
    q, k = sample(dtype, 2, heads[0], queries, 8), sample(dtype, 2, heads[1], keys, 8, seed=1)
    v = sample(options.pop("values", dtype), 2, heads[1], keys, 6)
    pasts = [
        None if past is None else sample(x.dtype, 2, heads[1], past, x.shape[3]) for x in (k, v)
    ]
    presents = [
        x if past is None else np.concatenate([old, x], 2)
        for old, x in zip(pasts, (k, v), strict=True)
    ]
    all_keys, all_values = (np.repeat(widen(x), heads[0] // heads[1], 1) for x in presents)
    positions = np.arange(all_keys.shape[2])

    steps = [widen(q) @ all_keys.swapaxes(2, 3) * options.get("scale", 8**-0.5)]
    cap = options.get("softcap")
    steps.append(np.tanh(steps[0] / cap) * cap if cap else steps[0])
    scores = steps[1]
    if mask is not None:
        bias = np.where(mask, 0, -np.inf) if mask.dtype == bool else widen(mask).astype(float)
        if mask.shape[-1] != 1:
            missing = np.full((*mask.shape[:-1], len(positions) - mask.shape[-1]), -np.inf)
            bias = np.concatenate([bias, missing], -1)
        scores = scores + bias
    if lengths is not None:
        scores = np.where(positions < lengths[:, None, None, None], scores, -np.inf)
    earlier = (past or 0) if lengths is None else lengths[:, None, None, None] - queries
    ahead = positions - (earlier + np.arange(queries)[:, None])
    if options.get("is_causal"):
        scores = np.where(ahead <= 0, scores, -np.inf)
    for side, distance in ("left", -ahead), ("right", ahead):
        if (size := options.get(f"{side}_window_size", -1)) >= 0:
            scores = np.where(distance <= size, scores, -np.inf)
    steps += [scores, softmax(scores)]
    y = steps[3] @ all_values

    if options.pop("joined", False):
        q, k, v, y = map(join_heads, (q, k, v, y))
        options |= {"q_num_heads": heads[0], "kv_num_heads": heads[1]}
    expected = [narrow(y, dtype), *presents]
    if "qk_matmul_output_mode" in options:
        expected.append(narrow(steps[options["qk_matmul_output_mode"]], dtype))
    return node("Attention", [q, k, v, mask, *pasts, lengths], expected, SUMMED, **options)


@pytest.mark.products
def test_attention_in_a_window(check_shapes):
    check_shapes(
        [
            attention(queries=6, keys=6, left_window_size=2, right_window_size=1),
            attention(past=4, left_window_size=1, right_window_size=2, is_causal=1),
            attention(lengths=np.int64([5, 2]), mask=real(3, 5), right_window_size=0),
            # The last queries are out of reach of every key.
            attention(queries=9, keys=3, left_window_size=0, qk_matmul_output_mode=3),
            attention(left_window_size=2**63 - 1, right_window_size=2**63 - 1),
        ]
    )


@pytest.mark.products
def test_attention_with_all_options(check_shapes):
    holes = sample(np.bool_, 2, 1, 9, 9)
    holes[0, 0, 4] = False
    check_shapes(
        [
            attention(queries=9, past=4, mask=holes, is_causal=1, joined=True),
            attention(heads=(3, 3), mask=real(3, 4), lengths=np.int64([3, 0])),
            attention(mask=real(3, 2)),
            attention(lengths=np.int64([4, 2]), is_causal=1),
            attention(past=7, queries=1, keys=1, is_causal=1, softcap=1.5, scale=0.25),
        ]
    )


def test_attention_in_each_type(back_end):
    others = [dtype for dtype in FLOATS if dtype != np.float32]
    cases = [attention(dtype, queries=9, past=2, is_causal=1) for dtype in others]
    cases.append(attention(values=np.float64, mask=sample(np.int8, 4, 3, 1)))
    cases.append(attention(np.float16, softmax_precision=TensorProto.DOUBLE, heads=(2, 1)))
    check(cases, back_end)


def test_attention_shows_each_step(back_end):
    options = {"mask": sample(np.bool_, 3, 5), "softcap": 2.0, "heads": (1, 1)}
    check([attention(qk_matmul_output_mode=mode, **options) for mode in range(4)], back_end)


def test_attention_over_nothing(check_shapes):
    check_shapes([attention(keys=0), attention(queries=0, past=0, is_causal=1)])


@pytest.mark.products
def test_flex_attention_reads_outer_values(check_shapes):
    q, k, v, bias = real(2, 4, 9, 8), real(2, 2, 5, 8), real(2, 2, 5, 6), real(4, 9, 5)
    body = """y0 = ai.onnx.preview.FlexAttention (x0, x1, x2) <
        score_mod = scores (s) => (t) { t = Add (s, x3) },
        prob_mod = weights (p) => (r) { r = Sqrt (p) }>"""
    keys, values = (np.repeat(widen(x), 2, 1) for x in (k, v))
    y = np.sqrt(softmax(widen(q) @ keys.swapaxes(2, 3) * 8**-0.5 + bias)) @ values
    check_shapes([graph(body, [q, k, v, bias], narrow(y, np.float32), SUMMED)])


def test_rotary_embeddings(check_shapes):
    ids = np.int64([[0, 6, 2], [5, 5, 1]])
    cases = []
    for dtype, shape, pairs, positions, options in [
        (np.float32, (2, 4, 3, 10), 5, ids, {}),
        (HALVES[0], (2, 3, 40), 3, ids, {"num_heads": 4, "rotary_embedding_dim": 6}),
        (HALVES[1], (2, 3, 40), 5, None, {"num_heads": 4, "interleaved": 1}),
    ]:
        rows = (2, 3) if positions is None else (7,)
        tables = [sample(dtype, *rows, pairs, seed=seed) for seed in range(2)]
        operands = [sample(dtype, *shape), *tables, positions]
        cases.append(as_peer("RotaryEmbedding", operands, **options))
    check_shapes(cases)


def test_position_beyond_the_tables_fails_the_run(back_end):
    x = real(1, 2, 1, 4)
    case = node("RotaryEmbedding", [x, real(3, 2), real(3, 2), np.int64([[3]])], x)
    with pytest.raises(harness.LapidaryError, match="out of range"):
        run([case], back_end)


@pytest.mark.parametrize(
    ("shapes", "options", "message"),
    [
        ([(1, 2, 8)] * 3, {}, "'q_num_heads' is 0"),
        ([(1, 2, 8)] * 3, {"q_num_heads": 3, "kv_num_heads": 1}, "does not divide into the heads"),
        ([(1, 3, 2, 4), (1, 2, 2, 4), (1, 2, 2, 4)], {}, "do not divide among those of the keys"),
        ([(1, 1, 2, 4)] * 3 + [(2, 3)], {}, "'attn_mask' is longer than the keys"),
    ],
)
def test_attention_rejections(shapes, options, message):
    case = node("Attention", [real(*shape) for shape in shapes], real(1), **options)
    assert message in harness.rejection(join([case]))
