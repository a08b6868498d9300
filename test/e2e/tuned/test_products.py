"""Matrix products, at sizes round the edges of the register tiles."""

import numpy as np
import pytest

from e2e.tuned.graphs import BOOL, Graph
from e2e.tuned.layers import attention, gelu, layer_norm, linear, silu, split_heads
from support import harness

pytestmark = pytest.mark.products


def test_tile_edges(check):
    g = Graph()
    for rows, depth, columns in [
        ((1, 2, 7), 37, 129),
        ((13, 1, 6), 5, 17),
        ((25, 12, 5), 1, 63),
        ((301, 1, 290), 259, 65),
    ]:
        g.output(g.MatMul(g.input(rows, depth), g.weights(depth, columns, depth=depth)))
    check(g)


def test_run_time_operands(check):
    g = Graph()
    rows, depth, columns = (7, 1, 13), (19, 4, 1), (33, 1, 79)
    g.output(g.MatMul(g.input((2, 1, 3), 1, rows, depth), g.input(3, depth, columns)))
    g.output(g.Gemm(g.input(depth, rows), g.input(columns, depth), transA=1, transB=1))
    g.output(g.MatMul(g.input(rows, depth), g.input(depth)))
    g.output(g.MatMul(g.weights(2, 9), g.input(9, columns)))
    check(g)


def test_epilogues(check):
    g = Graph()
    x = g.input((2, 1, 3), (7, 1, 5), 21)
    hidden = gelu(g, linear(g, x, 35))
    g.output(g.Add(linear(g, hidden, 21), x))
    a = g.input((5, 1, 8), 11)
    scaled = g.Gemm(a, g.weights(18, 11), g.input(a.sizes[0], 1), alpha=0.5, beta=2.0, transB=1)
    g.output(g.Relu(scaled))
    check(g)


def test_encoder_layer_with_padding_mask(check):
    g = Graph()
    batch, length = (2, 1, 3), (19, 1, 34)
    x, present = g.input(batch, length, 24), g.input(batch, length, type=BOOL)
    bias = g.Where(g.Unsqueeze(present, [1, 2]), 0.0, -3e38)
    q, k, v = (split_heads(g, linear(g, x, 24), 2) for _ in range(3))
    mixed = attention(g, q, k, v, lambda scores: g.Add(scores, bias))
    g.output(layer_norm(g, g.Add(x, linear(g, mixed, 24))))
    check(g)


def test_decoder_layer_with_cache_and_causal_mask(check):
    g = Graph()
    length, past = (5, 1, 18), (6, 17, 0)
    joined = g.Split(linear(g, g.input(1, length, 10), 48), axis=2, num_outputs=3, results=3)
    q, k, v = (split_heads(g, part, 2) for part in joined)
    k, v = (g.Concat(g.input(1, 2, past, 8), new, axis=2) for new in (k, v))
    visible = g.Trilu(g.input(length, k.sizes[2]), upper=0)
    hidden = g.Equal(visible, 0.0)
    g.output(attention(g, q, k, v, lambda scores: g.Where(hidden, float("-inf"), scores)), k, v)
    check(g)


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_products_that_share_their_input(check, dtype):
    """They are merged, with or without a bias, but for those whose weights serve elsewhere."""
    g = Graph()
    x = g.input(2, (5, 1, 30), 24)
    shared = g.weights(24, 24, depth=24)
    plain, turned = g.weights(24, 7, depth=24), g.Transpose(g.weights(33, 24, depth=24))
    g.output(linear(g, x, 40), g.MatMul(x, plain), g.Relu(g.MatMul(x, turned)))
    y = g.Tanh(x)
    gate, up = (g.MatMul(y, g.weights(24, 50, depth=24)) for _ in range(2))
    g.output(g.Mul(silu(g, gate), up))
    z = g.MatMul(g.Neg(x), shared)
    g.output(g.MatMul(z, shared), linear(g, z, 16))
    check(g, dtype=dtype)


def test_merged_weights_are_joined_when_compiling(tmp_path):
    """Together they are many times as large as each."""
    g = Graph()
    x = g.input(3, 512)
    g.output(*(g.MatMul(x, g.weights(512, 512)) for _ in range(8)))
    harness.lapidary("check", harness.save(g.model(), tmp_path), "--dump-dir", tmp_path)
    assert (tmp_path / "3-plan.mlir").read_text().count("exec.constant") == 1
