"""Sizes of 0 and of 1, which change what some operators do."""

from itertools import product

import numpy as np
import pytest

from e2e.ops.series import check_series
from support import harness
from support.cases import graph, node
from support.harness import LapidaryError
from support.numerics import SUMMED, sample
from support.peer import as_peer_in, open_peer


def reshape_by_the_spec(shape, wanted):
    """The result's shape, or None where the spec has none."""
    if 0 in wanted[len(shape) :]:
        return None
    sizes = [size or shape[axis] for axis, size in enumerate(wanted)]
    if -1 in sizes and 0 in sizes:
        return None
    try:
        return np.empty(shape).reshape(sizes).shape
    except ValueError:
        return None


# Each is a function of the input's sizes, and the same in nodes.
RESHAPES = {
    "rest, a": lambda a, b, c: [-1, a],
    "a, rest": lambda a, b, c: [a, -1],
    "c, b, a": lambda a, b, c: [c, b, a],
    "b, a, c": lambda a, b, c: [b, a, c],
    "ab, c": lambda a, b, c: [a * b, c],
    "c, rest, b": lambda a, b, c: [c, -1, b],
    "one, b, c, a": lambda a, b, c: [1, b, c, a],
    "one, ab, rest": lambda a, b, c: [1, a * b, -1],
}


@pytest.mark.parametrize("source", ["inputs", "data"])
def test_reshape_with_a_computed_zero(back_end, source):
    """The sizes are the input's, or else those of a slice that data decides."""
    nodes = "".join(
        f"s{k} = Concat <axis = 0> ({sizes})  y{k} = Reshape (x, s{k})\n"
        for k, sizes in enumerate(RESHAPES)
    )
    cut = "Identity (whole)" if source == "inputs" else "Slice (whole, starts, ends)"
    model = f"""
        g (float[p, q, r] whole, int64[3] ends) => ({", ".join(f"float[] y{k}" for k in range(8))})
            <int64[1] rest = {{-1}}, int64[1] one = {{1}}, int64[3] starts = {{0, 0, 0}}> {{
          x = {cut}
          a = Shape <end = 1> (x)  b = Shape <start = 1, end = 2> (x)  c = Shape <start = 2> (x)
          ab = Mul (a, b)
          {nodes}
        }}"""
    shapes = list(product((0, 2), (0, 3), (0, 4)))
    series = [[sample(np.float32, *shape), np.int64(shape)] for shape in shapes]
    for (x, _), outputs in zip(series, back_end.load(model).run_series(series), strict=True):
        for (name, sizes), y in zip(RESHAPES.items(), outputs, strict=True):
            wanted = sizes(*x.shape)
            np.testing.assert_array_equal(y.ravel(), x.ravel())
            if expected := reshape_by_the_spec(x.shape, wanted):
                assert y.shape == expected, (name, x.shape)
            else:
                kept = [-1 if size < 0 else got for size, got in zip(wanted, y.shape, strict=True)]
                assert kept == wanted, (name, x.shape)


def test_an_empty_batch_keeps_its_other_sizes(back_end):
    """The spec has no result for `x.view(batch, -1)` there, and PyTorch's users want one."""
    model = """
        g (float[n, 3, 4] x) => (float[] y) <int64[1] rest = {-1}> {
          n = Shape <end = 1> (x)
          sizes = Concat <axis = 0> (n, rest)
          y = Reshape (x, sizes)
        }"""
    assert back_end.run(model, [np.zeros((0, 3, 4), np.float32)])[0].shape == (0, 12)


def test_concat_skips_what_adds_nothing(check_shapes):
    x, empty = sample(np.float32, 2, 3), lambda *shape: np.zeros(shape, np.float32)
    check_shapes([
        node("Concat", [empty(0, 0), x], x, axis=0),
        node("Concat", [x, empty(0, 7), x], np.vstack([x, x]), axis=0),
        node("Concat", [empty(5, 0), x, empty(0, 0)], x, axis=-1),
        node("Concat", [empty(0, 5), empty(0, 3)], empty(0, 5), axis=0),
        node("Concat", [empty(2, 0), empty(3, 0)], empty(5, 0), axis=0),
        graph("e = Constant <value = float[0] {}> ()  y0 = Concat <axis = 1> (e, x0)", [x], x),
    ])  # fmt: skip


def test_a_sequence_skips_what_adds_nothing(back_end):
    model = """g (float[a, b] p, float[c, d] q, bool swap) => (float[] y) {
        s = If (swap) <then_branch = t () => (seq(float[]) u) { u = SequenceConstruct (q, p, q) },
                       else_branch = e () => (seq(float[]) v) { v = SequenceConstruct (p, q) }>
        y = ConcatFromSequence <axis = 1> (s) }"""
    empty, x = sample(np.float32, 1, 0), sample(np.float32, 2, 3)
    series = [[empty, x, np.array(swap)] for swap in (False, True)]
    check_series(back_end, model, series, lambda _, x, swap: np.tile(x, 1 + swap))


def test_an_empty_split_is_even(back_end):
    model = """<ir_version: 8, opset_import: ["" : 13]>
        g (float[4] x, int64[n] at) => (float[] a, float[] b) { a, b = Split (x, at) }"""
    series = [[sample(np.float32, 4), np.int64(at)] for at in ([], [1, 3])]
    check_series(back_end, model, series, lambda x, at: np.split(x, at[:1] if len(at) else 2))


def test_concat_of_sizes_that_only_the_run_knows(back_end):
    model = """
        g (float[a, b] x, float[c, d] y, float[e, f] z) => (float[] w) {
          [join] w = Concat <axis = 0> (x, y, z)
        }"""
    shapes = [[(1, 3), (2, 3), (1, 3)], [(0, 0), (2, 3), (0, 9)], [(0, 1), (0, 2), (4, 5)]]
    series = [[sample(np.float32, *shape) for shape in triple] for triple in shapes]
    check_series(back_end, model, series, lambda *xs: np.vstack([x for x in xs if len(x)]))
    for triple in [(1, 3), (0, 3), (1, 4)], [(3, 0), (2, 3), (0, 3)]:
        with pytest.raises(LapidaryError, match=r"join.*differ in size on axis 1"):
            back_end.load(model).run([sample(np.float32, *shape) for shape in triple])


@pytest.mark.parametrize("equation", ["bi,bi->b", "ij,jk->ik", "ij,ij,jk->ik"])
@pytest.mark.parametrize("named", [False, True])
def test_einsum_broadcasts_a_dynamic_one(back_end, equation, named):
    terms = equation.partition("->")[0].split(",")
    inputs = [f"float[{', '.join(term if named else '??')}] x{k}" for k, term in enumerate(terms)]
    model = f"""
        g ({", ".join(inputs)}) => (float[] y) {{
          y = Einsum <equation = "{equation}"> ({", ".join(f"x{k}" for k in range(len(terms)))})
        }}"""
    series = [
        [sample(np.float32, *sizes[k : k + 2]) + k for k in range(0, len(sizes), 2)]
        for sizes in product((3, 1), repeat=2 * len(terms))
    ]
    check_series(back_end, model, series, lambda *xs: np.einsum(equation, *xs))


def test_a_window_larger_than_its_input(check_shapes):
    x = sample(np.float32, 2, 3, 2, 5)
    windows = [
        {"kernel_shape": [3, 3], "strides": [2, 2]},
        {"kernel_shape": [7, 7], "strides": [7, 7], "pads": [1, 0, 1, 0]},
        {"kernel_shape": [3, 6], "strides": [3, 2], "auto_pad": "VALID"},
        {"kernel_shape": [5, 2], "strides": [2, 1]},
    ]
    cases = []
    for window in windows:
        cases.append(as_peer_in("MaxPool", [x], [x.dtype, np.int64], opset=19, **window))
        cases.append(as_peer_in("LpPool", [x], [x.dtype], SUMMED, 19, **window))
        cases += [
            as_peer_in("AveragePool", [x], [x.dtype], SUMMED, opset, count_include_pad=c, **window)
            for opset, c in product((17, 19), (0, 1))
        ]
    check_shapes(cases)


@pytest.mark.parametrize("kernel", [2, 3])
def test_pooling_down_to_one_pixel(back_end, kernel):
    nodes = "".join(
        f"x{k + 1} = MaxPool <kernel_shape = [{kernel}], strides = [2]> (x{k})\n" for k in range(4)
    )
    model = harness.parse(f"g (float[1, 2, n] x0) => (float[] x2, float[] x4) {{ {nodes} }}")
    peer = open_peer(model)
    # A window of 3 finds no position in one pixel, and the peer pools no empty image.
    sizes = range(1, 40) if kernel == 2 else range(15, 70)
    series = [[sample(np.float32, 1, 2, size)] for size in sizes]
    check_series(back_end, model, series, lambda x: peer.run(None, {"x0": x}))
