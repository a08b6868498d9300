"""Axes that are graph inputs. One library has to serve every value of them."""

from itertools import permutations

import numpy as np
import pytest

from e2e.ops.series import check_series
from support.cases import at_run_time, check, node
from support.harness import LapidaryError
from support.numerics import SUMMED, assert_close, sample
from support.peer import NEAR

X = sample(np.float32, 3, 4, 19)


def test_every_pair_of_axes(back_end, dynamic):
    shape = "a, b, c" if dynamic else "3, 4, 19"
    library = back_end.load(f"""
        g (float[{shape}] x, int64[2] axes) => (float[] s, float[] e, float[] u, float[] v,
                                                float[] c, float[] p)
            <int64[2] starts = {{1, -1}}, int64[2] ends = {{9, 0}}, int64[2] steps = {{2, -1}},
             int64 rank = {{3}}, int64[4] pads = {{1, 0, 2, -1}}> {{
          s = ReduceSum <keepdims = 0> (x, axes)
          e = ReduceLogSumExp (x, axes)
          places = Mod (axes, rank)
          u = Unsqueeze (x, places)
          v = Squeeze (u, places)
          c = Slice (x, starts, ends, axes, steps)
          p = Pad <mode = "edge"> (x, pads, , axes)
        }}""")
    pairs = [(first, second - 3) for first, second in permutations(range(3), 2)]
    for axes, outputs in zip(
        pairs, library.run_series([[X, np.array(p)] for p in pairs]), strict=True
    ):
        cuts, crops, widths = [slice(None)] * 3, [slice(None)] * 3, [(0, 0)] * 3
        cuts[axes[0]], cuts[axes[1]] = slice(1, 9, 2), slice(-1, 0, -1)
        crops[axes[1]], widths[axes[0]] = slice(-1), (1, 2)
        expected = [
            X.sum(axes),
            np.log(np.exp(X).sum(axes, keepdims=True)),
            np.expand_dims(X, [axis % 3 for axis in axes]),
            X,
            X[tuple(cuts)],
            np.pad(X[tuple(crops)], widths, "edge"),
        ]
        for actual, wanted in zip(outputs, expected, strict=True):
            assert_close(actual, wanted, SUMMED)


def test_each_reduction(back_end):
    x = abs(X)
    functions = {
        "ReduceL1": lambda x, axis: abs(x).sum(axis),
        "ReduceL2": lambda x, axis: np.sqrt((x * x).sum(axis)),
        "ReduceLogSum": lambda x, axis: np.log(x.sum(axis)),
        "ReduceMax": np.max,
        "ReduceMean": np.mean,
        "ReduceMin": np.min,
        "ReduceProd": np.prod,
        "ReduceSumSquare": lambda x, axis: (x * x).sum(axis),
    }
    cases = [
        node(op, [x, at_run_time([-2])], f(x, 1), SUMMED, keepdims=0) for op, f in functions.items()
    ]
    empty = x[:, :0]
    cases += [
        node("ReduceMax", [empty, at_run_time([1])], np.full((3, 1, 19), -np.inf, np.float32)),
        node("ReduceSum", [empty, at_run_time([2, 0])], empty.sum((0, 2)), keepdims=0),
        node("ReduceSum", [x, at_run_time([2, 0, 1])], x.sum(), SUMMED, keepdims=0),
        node("ReduceL1", [-x, at_run_time([])], x, noop_with_empty_axes=1),
        node("Slice", [empty, [-1], [-9], at_run_time([0]), [-2]], empty[::-2]),
        node("Unsqueeze", [np.float32(2), at_run_time([1, 0])], np.float32([[2]])),
    ]
    check(cases, back_end)


def test_bad_axes_fail_the_run(back_end):
    library = back_end.load(
        "g (float[1, 3, 1] x, int64[2] axes) => (float[] y) { [drop] y = Squeeze (x, axes) }"
    )
    x = np.ones((1, 3, 1), np.float32)
    faults = {(0, 3): "range", (-(2**63), 0): "range", (0, 1): "from 1"}
    for axes, message in faults.items():
        with pytest.raises(LapidaryError, match=f"drop.*{message}"):
            library.run([x, np.array(axes)])
    assert library.run([x, np.array([2, 0])])[0].shape == (3,)


def test_any_number_of_axes(back_end):
    model = """
        g (float[a, b, c] x, int64[k] axes) => (float[] s, float[] m, float[] n) {
          s = ReduceSum (x, axes)
          m = ReduceMean <keepdims = 0> (x, axes)
          n = ReduceMax <noop_with_empty_axes = 1> (x, axes)
        }"""

    def expected(x, axes):
        axes = tuple(set(axes % 3))
        return [
            x.sum(axes or None, keepdims=True),
            x.mean(axes or None),
            x.max(axes, keepdims=True),
        ]

    lists = [], [1], [2, 0], [-1, 0, 1], [1, -2], [0, 2] * 20
    check_series(back_end, model, [[X, np.int64(axes)] for axes in lists], expected)
    with pytest.raises(LapidaryError, match="out of range"):
        back_end.load(model).run([X, np.int64([0, 3])])


def test_any_number_of_cuts_and_pads(back_end):
    model = """
        g (float[3, 4, 19] x, int64[k] axes, int64[k] starts, int64[k] ends)
            => (float[] c, float[] p) {
          c = Slice (x, starts, ends, axes)
          pads = Concat <axis = 0> (starts, ends)
          p = Pad (x, pads, , axes)
        }"""

    def expected(x, *lists):
        cuts, widths = [slice(None)] * 3, [(0, 0)] * 3
        for axis, start, end in zip(*lists, strict=True):
            cuts[axis], widths[axis] = slice(start, end), (start, end)
        return [x[tuple(cuts)], np.pad(x, widths)]

    lists = np.int64([[2, 0, -2], [4, 1, 0], [9, 3, 2]])
    check_series(back_end, model, [[X, *lists[:, :count]] for count in range(4)], expected)


@pytest.mark.parametrize("given", [list, at_run_time], ids=["constant", "input"])
def test_repeated_axes(check_shapes, given):
    ones = X[:1, :, :1]
    check_shapes([
        node("Squeeze", [ones, given([0, 2, 0])], ones[0, :, 0]),
        node("Squeeze", [ones, given([2, -1])], ones[..., 0]),
        node("ReduceSum", [X, given([1, 1, -2, 1])], X.sum(1), SUMMED, keepdims=0),
        node("ReduceMean", [X, given([0, 2, -3])], X.mean((0, 2), keepdims=True), SUMMED),
        node("Pad", [X, [5, 1, 7, 2], None, given([0, -3])], np.pad(X, [(1, 2), (0, 0), (0, 0)])),
        node("MeanVarianceNormalization", [X], (X - X.mean(0)) / X.std(0), NEAR, axes=[0, 0]),
    ])  # fmt: skip
