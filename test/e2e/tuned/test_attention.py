"""Attention as one kernel: its tiles and their ends, its masks, and what they must not hide."""

import numpy as np
import pytest

from e2e.tuned import layers
from e2e.tuned.compare import check as check_on
from e2e.tuned.graphs import BOOL, Graph
from support import harness
from support.numerics import assert_close
from support.peer import open_peer
from support.tolerance import Tolerance

pytestmark = pytest.mark.products

LOWEST = float(np.finfo(np.float32).min)


def count(g, x, axis):
    return g.Squeeze(g.Shape(x, start=axis, end=axis + 1))


def distances(g, q, k):
    """How far each key lies before each query, where the queries are the last of the keys."""
    zero, one = g.constant(np.int64(0)), g.constant(np.int64(1))
    keys = count(g, k, 2)
    own = g.Range(g.Sub(keys, count(g, q, 2)), keys, one, sizes=[q.sizes[2]])
    return g.Sub(g.Unsqueeze(own, [1]), g.Range(zero, keys, one, sizes=[k.sizes[2]]))


def window(g, q, k, width):
    distance = distances(g, q, k)
    return g.And(g.GreaterOrEqual(distance, [0]), g.Less(distance, [width]))


def repeat_heads(g, x, times):
    batch, heads, length, depth = x.sizes
    repeated = g.Expand(
        g.Unsqueeze(x, [2]), [1, 1, times, 1, 1], sizes=(batch, heads, times, length, depth)
    )
    return g.reshape(repeated, range(1), heads * times, range(3, 4), depth)


@pytest.mark.parametrize(
    ("queries", "keys", "depth", "columns"),
    [
        ((70, 1, 9), (131, 600, 1), 64, 64),
        ((3, 33, 8), (257, 64, 17), 17, 33),
        ((25, 2, 1), (70, 300, 31), 256, 136),
    ],
    ids=["usual", "ragged", "deep"],
)
def test_sizes(check, queries, keys, depth, columns):
    g = Graph()
    q, k, v = (
        g.input(2, 2, queries, depth),
        g.input(2, 2, keys, depth),
        g.input(2, 2, keys, columns),
    )
    g.output(g.Relu(layers.attention(g, q, k, v)))
    check(g)


@pytest.mark.aarch64
def test_keys_that_lie_transposed(check):
    g = Graph()
    queries, keys = (40, 1, 5), (200, 77, 300)
    q, k, v = g.input(1, 2, queries, 24), g.input(1, 2, 24, keys), g.input(1, 2, 20, keys)
    visible = window(g, q, g.Transpose(k, perm=[0, 1, 3, 2]), 30)
    scores = g.Where(visible, g.MatMul(q, k), -np.inf)
    g.output(g.MatMul(g.Softmax(scores), g.Transpose(v, perm=[0, 1, 3, 2])))
    check(g)


def test_rotary_tables_that_lie_transposed(check):
    g = Graph()
    length = (40, 1, 7)
    q, k, v = (g.input(1, 6, length, 32) for _ in "qkv")
    angles = g.Transpose(g.input(1, 32, length), perm=[0, 2, 1])
    cos, sin = g.Cos(angles), g.Sin(angles)
    q, k = (g.Add(g.Mul(x, cos), g.Mul(g.Abs(x), sin)) for x in (q, k))
    g.output(k)
    g.output(layers.attention(g, q, k, v))
    check(g)


def decoder(g, queries, keys):
    """As Optimum exports it: repeated heads, both factors scaled, and a mask that is added."""
    q, k, v = g.input(2, 6, queries, 32), g.input(2, 2, keys, 32), g.input(2, 2, keys, 32)
    visible = g.And(window(g, q, k, 90), g.input(2, 1, 1, keys, type=BOOL))
    k = g.Mul(g.Transpose(repeat_heads(g, k, 3), perm=[0, 1, 3, 2]), 0.4)
    weights = g.Softmax(g.Add(g.MatMul(g.Mul(q, 0.4), k), g.Where(visible, 0.0, -np.inf)))
    g.output(g.MatMul(g.Where(g.IsNaN(weights), 0.0, weights), repeat_heads(g, v, 3)))
    return g


@pytest.mark.parametrize("dtype", [np.float32, np.float16])
def test_grouped_heads_under_a_window(check, dtype):
    check(decoder(Graph(), (150, 1, 4), (330, 700, 4)), dtype=dtype)


@pytest.mark.parametrize(("group", "depth"), [(2, 64), (4, 17), (7, 128), (8, 8)])
def test_few_rows_of_a_group(check, group, depth):
    """The heads of a group are one tile or two, whose last keys and rows may be missing."""
    g = Graph()
    queries, keys = (1, 2, 1), (259, 35, 1)
    q = g.input(1, 2 * group, queries, depth)
    k, v = (repeat_heads(g, g.input(1, 2, keys, depth), group) for _ in "kv")
    g.output(layers.attention(g, q, k, v))
    check(g)


def test_a_mask_that_is_given_whole(check):
    g = Graph()
    queries, keys = (37, 2, 80), (100, 270, 65)
    q, k, v = g.input(1, 3, queries, 16), g.input(1, 3, keys, 16), g.input(1, 3, keys, 16)
    bias = g.input(1, 3, queries, keys)
    g.output(layers.attention(g, q, k, v, lambda x: g.Add(g.Mul(g.Tanh(x), 5.0), bias)))
    check(g)


def test_more_keys_than_one_run(target):
    g = Graph()
    queries, keys = (40, 1, 100), (7000, 7000, 3100)
    q, k, v = g.input(1, 1, queries, 16), g.input(1, 1, keys, 16), g.input(1, 1, keys, 16)
    visible = window(g, q, k, 6500)
    g.output(layers.attention(g, q, k, v, lambda x: g.Where(visible, g.Mul(x, 6.0), LOWEST)))
    check_on(g, target, dynamic=True)


def test_memory_is_linear_in_the_length(tmp_path):
    model = decoder(Graph(), (150, 1, 4), (330, 700, 4)).model()
    path = harness.save(model, tmp_path)
    sizes = "--dim", "n150_1_4=3000", "--dim", "n330_700_4=5000"
    harness.lapidary("compile", path, "-o", tmp_path, "--dump-dir", tmp_path, *sizes)
    assert "exec.arena" not in (tmp_path / "3-plan.mlir").read_text()


@pytest.mark.aarch64
def test_sizes_without_names(back_end):
    """Nothing says that they are equal, so each may be broadcast."""
    model = harness.parse("""
    g (float[?, ?, 16] q, float[?, 16, ?] k, float[?, ?, 16] v, float[?, 1, ?] mask)
      => (float[?, ?, 16] y) {
      products = MatMul(q, k)
      scores = Add(products, mask)
      weights = Softmax(scores)
      y = MatMul(weights, v)
    }""")
    library, peer = back_end.load(model), open_peer(model)
    rng = np.random.default_rng(0)
    for shapes in (
        [(2, 20, 16), (2, 16, 70), (2, 70, 16), (2, 1, 70)],
        [(1, 2, 16), (3, 16, 300), (1, 300, 16), (1, 1, 1)],
        [(1, 20, 16), (1, 16, 1), (2, 70, 16), (2, 1, 70)],
    ):
        inputs = [rng.standard_normal(shape, np.float32) for shape in shapes]
        expected = peer.run(None, dict(zip(["q", "k", "v", "mask"], inputs, strict=True)))
        np.testing.assert_allclose(library.run(inputs)[0], expected[0], atol=2e-5)


def attend_in_float64(q, k, v, change, nan_as_zero):
    """The scores are rounded to float32, so that a finite mask swallows them as it does there."""
    with np.errstate(all="ignore"):
        scores = change(np.einsum("qd,kd->qk", q.astype(float), k).astype(np.float32))
        weights = np.exp(scores - scores.max(-1, keepdims=True).astype(float))
        weights /= weights.sum(-1, keepdims=True)
        if nan_as_zero:
            weights[np.isnan(weights)] = 0
        return (weights[:, :, None] * v).sum(1)


MASKS = {
    "chosen": ("Where(visible, products, minus)", lambda x, seen: np.where(seen, x, -np.inf)),
    "added": ("Add(products, bias)", lambda x, seen: x + np.where(seen, 0, -np.inf)),
    "finite": ("Add(products, lows)", lambda x, seen: x + np.float32(np.where(seen, 0, LOWEST))),
}


def make_masked_attention(node, nan_as_zero):
    return harness.parse(f"""
    g (float[m, 16] q, float[n, 16] k, float[n, 16] v, bool[m, n] visible) => (float[m, 16] y)
      <float zero = {{0}}, float one = {{-1}}, float lowest = {{{LOWEST}}}> {{
      minus = Div(one, zero)
      bias = Where(visible, zero, minus)
      lows = Where(visible, zero, lowest)
      turned = Transpose(k)
      products = MatMul(q, turned)
      scores = {node}
      weights = Softmax(scores)
      spoilt = IsNaN(weights)
      cleared = Where(spoilt, zero, weights)
      y = MatMul({"cleared" if nan_as_zero else "weights"}, v)
    }}""")


@pytest.mark.parametrize("nan_as_zero", [False, True], ids=["plain", "nan_as_zero"])
@pytest.mark.parametrize("mask", MASKS)
def test_hidden_blocks_change_no_result(back_end, mask, nan_as_zero):
    """Whatever is not finite in a masked block shows as it would with a softmax in memory."""
    node, change = MASKS[mask]
    library = back_end.load(make_masked_attention(node, nan_as_zero))
    rng = np.random.default_rng(0)
    series = []
    for queries, keys in (140, 300), (2, 600):
        for spoilt, value in (None, 0), (1, np.nan), (1, np.inf), (2, np.nan), (2, np.inf):
            inputs = [rng.standard_normal((n, 16), np.float32) for n in (queries, keys, keys)]
            if spoilt:
                inputs[spoilt][keys - 30, 3] = value
            visible = np.tri(queries, keys, dtype=bool)
            visible[1] = False
            series.append([*inputs, visible])
    for inputs in series:
        q, k, v, visible = inputs
        expected = attend_in_float64(q, k, v, lambda x, seen=visible: change(x, seen), nan_as_zero)
        assert_close(library.run(inputs)[0], np.float32(expected), Tolerance(absolute=2e-5))


def test_huge_values_do_not_overflow(back_end):
    g = Graph()
    queries, keys = (20, 1, 1), (500, 400, 0)
    g.output(layers.attend(g, g.input(1, 1, queries, 8), *(g.input(1, 1, keys, 8) for _ in "kv")))
    library = back_end.load(g.model())
    for run in range(3):
        q, k, v = g.data(run)
        y = library.run([q, k, np.full_like(v, 3e38)])[0]
        assert_close(y, np.full_like(y, 3e38 if v.size else 0), Tolerance(relative=1e-5))
