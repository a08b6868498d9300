"""Products that are large enough for each way in which the GPU shares out their work.

The factors repeat short lists of -1, 0 and 1. So every sum is exact in any order, a term that is
dropped or repeated shows, and the tensors take little room in a pack.
"""

import re

import ml_dtypes
import numpy as np
import pytest

from e2e.tuned.graphs import Graph
from support import harness
from support.convolution import convolve
from support.numerics import assert_close
from support.tolerance import Tolerance

pytestmark = pytest.mark.products

BF16 = ml_dtypes.bfloat16
floats = pytest.mark.parametrize(
    "dtype", [np.float32, np.float16, BF16], ids=lambda dtype: np.dtype(dtype).name
)
# Rows, depth and columns, none of which a tile divides.
SHAPES = [(121, 4104, 376), (3, 2056, 200), (1500, 1032, 1400), (90, 8, 1000), (17, 12296, 24)]


def pattern(period, *shape):
    return np.resize(np.random.default_rng(period).integers(-1, 2, period), shape).astype("f")


def layer(g, rows, depth, columns):
    """Adds a product with a bias and a residual. Returns its inputs and result for some rows."""
    w, bias = pattern(31, depth, columns), pattern(13, columns)
    product = g.MatMul(g.input(rows, depth), g.constant(w))
    g.output(g.Add(g.Add(product, g.constant(bias)), g.input(rows, columns)))

    def compute(count, dtype):
        x, residual = pattern(37, count, depth), pattern(11, count, columns)
        y = ((x @ w).astype(dtype) + bias.astype(dtype)) + residual.astype(dtype)
        return [x.astype(dtype), residual.astype(dtype)], y

    return compute


def schedules(model, folder):
    harness.compile_shared(model, folder, "--target", "cuda", "--dump-dir", folder)
    return (folder / "3-schedule.mlir").read_text()


@floats
def test_ragged_tiles(dtype, gpu):
    g = Graph()
    cases = [layer(g, *shape)(shape[0], dtype) for shape in SHAPES]
    outputs = gpu.run(g.model(dtype), [x for inputs, _ in cases for x in inputs])
    for actual, (_, expected) in zip(outputs, cases, strict=True):
        assert_close(actual, expected, Tolerance())


def test_those_shapes_reach_each_kind_of_schedule(tmp_path):
    g = Graph()
    for shape in SHAPES:
        layer(g, *shape)
    stage = r'threads (\d+).*?product loops \[(.*?)\] block \[(.*?)\] tile \[(.*?)\].*?dot "(\w+)'
    kinds = set()
    for threads, *lists, row in re.findall(stage, schedules(g.model(np.float16), tmp_path), re.S):
        loops, block, tile = (np.array(text.split(","), int) for text in lists)
        if block[3] < loops[3]:
            kinds.add(f"cluster of {row}")
        if int(threads) > 32 * (block // tile)[1:3].prod():
            kinds.add("layers of warps")
        if row == "wgmma" and int(threads) > 128:
            kinds.add("several groups")
    assert kinds == {"cluster of wgmma", "cluster of mma", "layers of warps", "several groups"}


@floats
def test_each_version_at_the_ends_of_its_range(dtype, gpu, tmp_path):
    g = Graph()
    compute = layer(g, (1, 2, 3), 328, 392)
    model = g.model(dtype, dynamic=True)
    ends = {int(n) for n in re.findall(r"-s0 \+ (\d+)[],]", schedules(model, tmp_path))}
    assert len(ends) > 1
    cases = [compute(count, dtype) for count in sorted({0, 1} | ends | {n + 1 for n in ends})]
    results = gpu.load(model).run_series([inputs for inputs, _ in cases])
    for (actual,), (_, expected) in zip(results, cases, strict=True):
        assert_close(actual, expected, Tolerance())


@floats
@pytest.mark.parametrize(
    ("channels", "side", "features"), [(3, 61, 72), (13, 30, 40), (512, 7, 264)]
)
def test_padded_windows(channels, side, features, dtype, gpu):
    """A NaN reaches only the windows that hold it, though the channels are filled up."""
    g = Graph()
    x, w = pattern(223, 2, channels, side, side), pattern(211, features, channels, 3, 3)
    x[1, -1, 2, 3] = np.nan
    g.output(g.Conv(g.input(*x.shape), g.constant(w), pads=[1, 1, 1, 1]))
    expected = convolve(x, w, pads=1)
    assert_close(gpu.run(g.model(dtype), [x.astype(dtype)])[0], expected.astype(dtype), Tolerance())


def test_a_factor_that_a_later_size_picks(back_end):
    """It cannot join the product's epilogue, which runs before that size is known."""
    model = """g (float[20, 8] x, float[8, 8] w, float[m] u) => (float[20, 4] y, float[20, 4] z)
        <int64[1] last = {3}, int64[1] one = {1}, float[4] factors = {1, 2, 3, 4}> {
          product = MatMul(x, w)
          p, z = Split<axis = 1, num_outputs = 2>(product)
          places = NonZero(u)
          count = Shape<start = 1>(places)
          first = Min(count, last)
          end = Add(first, one)
          factor = Slice(factors, first, end)
          y = Mul(p, factor)
        }"""
    x, w = pattern(223, 20, 8), pattern(211, 8, 8)
    assert_close(
        back_end.run(model, [x, w, np.float32([1, 0, 1])])[0], 3 * x @ w[:, :4], Tolerance()
    )


@floats
def test_functions_of_some_columns(dtype, back_end):
    """Merged products whose parts go on in different ways, and one that is read in two."""
    g = Graph()
    x, source = pattern(223, 24, 40), g.input(24, 40)
    weights = [pattern(period, 40, 16) for period in (211, 227, 229, 233)]
    q, k, v, u = (g.MatMul(source, g.constant(w)) for w in weights)
    q = g.Mul(g.Add(q, g.constant(pattern(13, 16))), 0.5)
    g.output(g.Gemm(q, g.Relu(k), transB=1), g.Gemm(v, g.Mul(v, 2.0), transB=1), g.Relu(u))
    q, k, v, u = (x @ w for w in weights)
    expected = (q + pattern(13, 16)) / 2 @ np.maximum(k, 0).T, v @ (2 * v).T, np.maximum(u, 0)
    for actual, y in zip(back_end.run(g.model(dtype), [x.astype(dtype)]), expected, strict=True):
        assert_close(actual, y.astype(dtype), Tolerance())
