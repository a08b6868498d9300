"""Attention under `--precision bf16`, which x86 computes in int16: its tiles, masks and ranges."""

import numpy as np
import pytest
from onnx import TensorProto

from e2e.tuned import layers
from e2e.tuned.compare import make_oracle, run_repeatedly
from e2e.tuned.graphs import RUNS, Graph
from e2e.tuned.test_attention import MASKS, attend_in_float64, decoder, make_masked_attention
from support import harness, variants
from support.guarded import fence
from support.numerics import assert_close
from support.targets import NATIVE
from support.tolerance import Tolerance

OPTIONS = "--precision", "bf16"
# One rounding to bfloat16, as a share of the largest result.
ERROR = 2**-8


def assert_near(actual, expected):
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=0)
    assert_close(actual, np.float32(expected), Tolerance(absolute=float(ERROR * scale)))


def check(g, target=NATIVE, dynamic=True):
    library = target.load(g.model(dynamic=dynamic), *OPTIONS)
    oracle = make_oracle(g, np.float32)
    series = [g.data(run) for run in range(RUNS if dynamic else 1)]
    for inputs, repeats in zip(series, run_repeatedly(target, library, series), strict=True):
        assert_near(repeats[0][0], oracle(inputs)[0])
        assert len({outputs[0].tobytes() for outputs in repeats}) == 1


def plain(queries, keys, depth, columns):
    g = Graph()
    q, k = g.input(2, 2, queries, depth), g.input(2, 2, keys, depth)
    g.output(g.Relu(layers.attention(g, q, k, g.input(2, 2, keys, columns))))
    return g


def test_ragged_sizes_on_each_variant():
    g = plain((197, 33, 9), (101, 600, 1), 17, 33)
    library, oracle = harness.Library(g.model(), *OPTIONS), make_oracle(g, np.float32)
    for run in range(RUNS):
        inputs = [fence(x, at_end=True) for x in g.data(run)]
        for name in variants.PRESENT:
            assert_near(library.run(inputs, cpu=name)[0], oracle(inputs)[0])


def test_floats_where_int16_is_no_faster(arm):
    check(plain(20, 70, 16, 16), arm, dynamic=False)


@pytest.mark.parametrize(("keys", "depth", "columns"), [(197, 64, 64), (128, 256, 136), (9, 2, 3)])
def test_fixed_sizes(keys, depth, columns):
    check(plain(150, keys, depth, columns), dynamic=False)


def test_grouped_heads_under_a_window():
    check(decoder(Graph(), (150, 5, 40), (330, 700, 40)))


def test_keys_that_lie_transposed():
    g = Graph()
    queries, keys = (40, 9, 70), (200, 77, 16)
    q, k, v = g.input(1, 2, queries, 21), g.input(1, 2, 21, keys), g.input(1, 2, keys, 20)
    g.output(g.MatMul(g.Softmax(g.MatMul(q, k)), v))
    check(g)


def list_extremes():
    """Yields queries, keys and values, and the rows to compare."""
    rng = np.random.default_rng(0)
    q, k, v = (rng.standard_normal((count, 16), np.float32) for count in (140, 300, 300))
    every = slice(None)
    for operand, place in (0, 20), (1, 20), (1, 270), (2, 20), (2, 270):
        operands = [q.copy(), k.copy(), v.copy()]
        operands[operand][place, 3] = np.nan
        yield *operands, every
    for factor in np.float32([1e-30, 1e30]):
        yield q * factor, k / factor, v * factor, every
    yield q, k, np.full_like(v, 3e38), every
    yield q * 0, k, v, every
    yield q, k * 0, v * 0, every
    # Parallel vectors of equal elements have the largest sums of codes.
    yield *map(np.ones_like, (q, k, v)), every
    # Neither a masked key nor a large column may cost the others their precision.
    large = np.where(np.arange(300) < 100, 1, 1e30).astype(np.float32)[:, None]
    yield q, k * large, v * large, slice(2, 100)
    yield q, k, v * np.float32([1e4] + [1] * 15), (every, slice(1, None))


@pytest.mark.parametrize(
    ("mask", "nan_as_zero"), [("chosen", False), ("added", True), ("finite", False)]
)
def test_masks_beside_extreme_numbers(mask, nan_as_zero):
    """Row `i` sees the keys up to `i`, but row 1 sees none."""
    node, change = MASKS[mask]
    library = NATIVE.load(make_masked_attention(node, nan_as_zero), *OPTIONS)
    visible = np.tri(140, 300, dtype=bool)
    visible[1] = False
    for q, k, v, part in list_extremes():
        expected = attend_in_float64(q, k, v, lambda x: change(x, visible), nan_as_zero)
        assert_near(library.run([q, k, v, visible])[0][part], expected[part])


def test_operands_in_16_bits_and_a_result_in_bytes():
    g = Graph()
    q, k, v = g.input(1, 2, 50, 24), g.input(1, 2, 70, 24), g.input(1, 2, 70, 24)
    q = g.Cast(g.Cast(q, to=TensorProto.BFLOAT16), to=TensorProto.FLOAT)
    k, v = (g.Cast(g.Cast(x, to=TensorProto.FLOAT16), to=TensorProto.FLOAT) for x in (k, v))
    g.output(g.QuantizeLinear(layers.attention(g, q, k, v), 0.01, g.constant(np.int8(0))))
    inputs = g.data(0)
    [actual] = NATIVE.load(g.model(), *OPTIONS).run(inputs)
    [expected] = NATIVE.load(g.model()).run(inputs)
    assert np.abs(actual.astype(int) - expected).max() <= 1
