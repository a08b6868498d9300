"""Ops that make, reshape, select or rearrange elements, and compute nothing."""

import numpy as np
import pytest

from support.cases import Const, Input, at_run_time, check, graph, node
from support.harness import LapidaryError
from support.numerics import BOOL, DTYPES, SUMMED, allows, narrow, sample, specials

INT64 = np.iinfo(np.int64)
X = np.arange(2 * 3 * 5 * 7, dtype=np.float32).reshape(2, 3, 5, 7)


def slice_case(x, starts, ends, axes=None, steps=None, kind=list):
    """Unlike Python, ONNX clamps a start that is before the first element also going back."""
    y = x
    for index, (start, end) in enumerate(zip(starts, ends, strict=True)):
        axis, step = axes[index] if axes else index, steps[index] if steps else 1
        start = max(start, -x.shape[axis])
        y = np.take(y, np.arange(x.shape[axis])[start:end:step], axis)
    return node("Slice", [x, kind(starts), kind(ends), axes, steps], y)


def pad_case(x, pads, mode="constant", value=None, axes=None, kind=list):
    widths = np.zeros((x.ndim, 2), int)
    widths[axes or slice(None)] = np.reshape(pads, (2, -1)).T
    crops = [
        slice(max(-a, 0), size + min(b, 0)) for (a, b), size in zip(widths, x.shape, strict=True)
    ]
    options = {} if value is None else {"constant_values": value}
    y = np.pad(x[tuple(crops)], np.maximum(widths, 0), mode, **options)
    return node("Pad", [x, kind(pads), value, axes], y, mode=mode)


def gather_nd(x, indices, batch_dims=0):
    if batch_dims:
        return np.stack([gather_nd(*pair, batch_dims - 1) for pair in zip(x, indices, strict=True)])
    return x[tuple(np.moveaxis(indices, -1, 0))]


@pytest.mark.parametrize("dtype", DTYPES, ids=str)
def test_each_type(dtype, check_levels):
    x = np.resize(np.concatenate([specials(dtype), sample(dtype, 30)]), (2, 3, 19))
    value = specials(dtype)[1:2]
    rows, columns = np.array([[2, -3], [0, 1]]), sample(np.int64, 2, 3, 19)
    points = np.array([[[1], [-1]], [[0], [2]]])
    check_levels(
        [
            node("Concat", [x, x[:, :1]], np.concatenate([x, x[:, :1]], 1), axis=1),
            node("Constant", [], x, value=x),
            node("ConstantOfShape", [[3, 19]], np.full((3, 19), value), value=value),
            node("Expand", [x[:, :1], [4, 19]], np.broadcast_to(x[:, :1], (2, 4, 19))),
            node("Flatten", [x], x.reshape(2, -1)),
            node("Gather", [x, Input(rows)], x[:, rows], axis=1),
            node("GatherElements", [x, columns], np.take_along_axis(x, columns, 2), axis=2),
            node("GatherND", [x, Input(points, (0,))], gather_nd(x, points, 1), batch_dims=1),
            pad_case(x, [0, 1, 2, 0, 0, 3], value=value[0]),
            node("Reshape", [x, [0, -1]], x.reshape(2, -1)),
            node("Shape", [x], np.array(x.shape)),
            node("Size", [x], np.array(x.size)),
            slice_case(x, [17], [0], [2], [-2]),
            node("Split", [x, [4, 15]], np.split(x, [4], 2), axis=2),
            node("Squeeze", [x[:1], [0]], x[0]),
            node("Tile", [x, [1, 2, 2]], np.tile(x, [1, 2, 2])),
            node("Transpose", [x], x.T),
            node("Trilu", [x], np.triu(x)),
            node("Unsqueeze", [x, [1]], x[:, None]),
        ]
    )


def test_reshaping(check_shapes):
    one, empty = np.ones((1, 1), np.float32), np.zeros((0, 3, 4), np.float32)
    column = X[:1, :, :1]
    cases = [
        node("Reshape", [X, [-1]], X.ravel()),
        node("Reshape", [X, [0, -1, 0]], X.reshape(2, 21, 5)),
        node("Reshape", [X, [7, 5, 3, 1, 2]], X.reshape(7, 5, 3, 1, 2)),
        node("Reshape", [one, []], one.reshape(())),
        node("Reshape", [one.reshape(()), [1, -1]], one),
        node("Reshape", [empty, [3, 4, 0]], empty.reshape(3, 4, 0), allowzero=1),
        node("Reshape", [empty, [-1, 6]], empty.reshape(0, 6)),
        graph(
            """a = Constant <value_ints = [12, 0]> ()  b = Constant <value_ints = [0, 0, 4]> ()
               t = Reshape <allowzero = 1> (x0, a)  y0 = Reshape <allowzero = 1> (t, b)""",
            [empty],
            empty.reshape(0, 0, 4),
        ),
        node("Squeeze", [Input(column)], column.squeeze()),
        node("Squeeze", [column, [-2]], column[:, :, 0]),
        node("Squeeze", [one], one.squeeze()),
        node("Unsqueeze", [X, [-1, 0, 3]], np.expand_dims(X, (-1, 0, 3))),
        node("Unsqueeze", [np.float32(2), [0]], np.float32([2])),
        node("Flatten", [empty], empty.reshape(0, 12)),
        node("Flatten", [np.float32(2)], np.float32([[2]]), axis=0),
    ]
    for axis in range(-4, 5):
        cases.append(node("Flatten", [X], X.reshape(int(np.prod(X.shape[:axis])), -1), axis=axis))
    for start, end in [(1, None), (-2, None), (0, -1), (-9, 9), (3, 1)]:
        cases.append(node("Shape", [X], np.array(X.shape[start:end], int), start=start, end=end))
    cases.append(node("Shape", [np.float32(2)], np.array([], int)))
    cases += [node("Size", [x], np.array(x.size)) for x in (np.float32(2), empty)]
    check_shapes(cases)


def test_transpose(check_everywhere):
    wide = sample(np.float32, 2, 35, 18)
    orders = [[0, 1, 2, 3], [0, 2, 1, 3], [0, 2, 3, 1], [0, 3, 1, 2], [3, 2, 0, 1]]
    cases = [node("Transpose", [X], X.transpose(order), perm=order) for order in orders]
    cases.append(node("Transpose", [wide], wide.swapaxes(1, 2), perm=[0, 2, 1]))
    cases += [node("Transpose", [x], x.T) for x in (np.float32(2), X[:, :0])]
    check_everywhere(cases)


@pytest.mark.parametrize("kind", [list, at_run_time], ids=["constant", "at-run-time"])
def test_slice(kind, check_shapes):
    bounds = [(1, 4, 1), (-3, -1, 1), (2, 100, 2), (-100, 3, 1), (5, 2, 1), (7, 7, 1), (1, 6, 9)]
    bounds += [(0, INT64.max, 3), (5, 1, -1), (100, -100, -3), (1, 5, -1), (-100, -100, -1)]
    bounds += [(-1, INT64.min, -1), (-1, INT64.max, -1), (INT64.max, 0, INT64.min)]
    cases = [slice_case(X, [a], [b], [-1], [step], kind) for a, b, step in bounds]
    cases.append(slice_case(X, [1, 0], [2, -1], kind=kind))
    cases.append(slice_case(X, [4, 1], [0, 3], [2, 1], [-2, 1], kind))
    cases.append(slice_case(X[:, :0], [-1], [INT64.min], [1], [-1], kind))
    cases.append(node("Slice", [X, Const(np.int32([1])), Const(np.int32([2]))], X[1:2]))
    check_shapes(cases)


@pytest.mark.parametrize("kind", [list, at_run_time], ids=["constant", "at-run-time"])
def test_pad(kind, check_shapes):
    x = X[0, 0]
    cases = [
        pad_case(x, pads, mode, kind=kind)
        for mode in ("constant", "edge", "reflect", "wrap")
        for pads in ([1, 2, 3, 0], [0, 0, 0, 0], [0, 16, 0, 15])
    ]
    cases.append(pad_case(x, [-1, 2, 1, -3], value=np.float32(-4), kind=kind))
    cases.append(pad_case(x, [-2, 0, -3, 0], kind=kind))
    cases.append(pad_case(X, [1, 2, 3, 4], axes=[-1, 1], kind=kind))
    cases.append(pad_case(x[:0], [1, 0, 1, 1], kind=kind))
    cases.append(pad_case(x[:1], [2, 0, 2, 0], "reflect", kind=kind))
    check_shapes(cases)


def test_concat_and_split(check_shapes):
    cases = []
    for axis in range(-1, 3):
        parts = [X, np.take(X, [], axis), np.take(X, [1], axis), X + 1]
        cases.append(node("Concat", parts, np.concatenate(parts, axis), axis=axis))
    check_shapes(
        [
            *cases,
            node("Concat", [X], X, axis=0),
            node(
                "Concat", [X[0, 0, 0], Const(X[1, 1, 1])], np.append(X[0, 0, 0], X[1, 1, 1]), axis=0
            ),
            node("Split", [X], np.split(X, 2), num_outputs=2),
            node("Split", [X], np.split(X, [3, 6], 3), axis=-1, num_outputs=3),
            node("Split", [X], [X], num_outputs=1),
            node("Split", [X, [2, 0, 3]], np.split(X, [2, 2], 2), axis=2),
        ]
    )


def test_gathers(check_shapes):
    cases = []
    for indices in [np.array(-1), np.array([1, 1, -2]), np.int32([[0], [-1]]), np.zeros(0, int)]:
        for axis in (0, 2, -1):
            expected = np.take(X, indices, axis)
            cases += [
                node("Gather", [X, i], expected, axis=axis) for i in (indices, Const(indices))
            ]

    indices = sample(np.int32, 2, 2, 4, 3) % 4 - 2
    for axis in (0, 1, -1):
        window = tuple(slice(None if i == axis % 4 else n) for i, n in enumerate(indices.shape))
        expected = np.take_along_axis(X[window], indices, axis)
        cases.append(node("GatherElements", [X, indices], expected, axis=axis))

    for shape, batch_dims in [((4,), 0), ((6, 2), 0), ((2, 4, 3), 1), ((2, 3, 1), 2), ((0, 1), 0)]:
        indices = sample(np.int64, *shape) % 4 - 2
        operands = [X, Input(indices, tuple(range(len(shape) - 1)))]
        expected = gather_nd(X, indices, batch_dims)
        cases.append(node("GatherND", operands, expected, batch_dims=batch_dims))
    check_shapes(cases)


@pytest.mark.parametrize("op", ["Gather", "GatherElements", "GatherND"])
def test_an_index_out_of_range_is_an_error(op, target):
    library = target.load(
        f"g (float[4, 1] x, int64[N, 1] i) => (float[] y) {{ [lookup] y = {op} (x, i) }}"
    )
    x = np.float32([[1], [2], [3], [4]])
    for index in (4, -5, 2**32, INT64.min):
        with pytest.raises(LapidaryError, match="lookup"):
            library.run([x, np.array([[0]] * 20 + [[index]])])
    assert library.run([x, np.array([[3], [-4]])])[0].ravel().tolist() == [4, 1]


def test_repeating(check_shapes):
    column = X[0, :, :1, 0]
    check_shapes(
        [
            node("Expand", [column, [2, 1, 6]], np.broadcast_to(column, (2, 3, 6))),
            node("Expand", [X, [1]], X),
            node("Expand", [column, [3, 0]], column[:, :0]),
            node("Expand", [np.float32(2), [2, 3]], np.full((2, 3), 2, np.float32)),
            node("Tile", [X, [2, 1, 3, 2]], np.tile(X, [2, 1, 3, 2])),
            node("Tile", [column, [0, 2]], np.tile(column, [0, 2])),
            node("ConstantOfShape", [[]], np.float32(0)),
            node("ConstantOfShape", [[2, 0]], np.zeros((2, 0), np.float32)),
        ]
    )


def test_trilu(check_shapes):
    check_shapes(
        node("Trilu", [X, kind(np.array(k))], function(X, k), upper=upper)
        for upper, function in enumerate([np.tril, np.triu])
        for k, kind in [(-9, Const), (-1, Input), (2, Const), (9, Input)]
    )


@pytest.mark.parametrize("kind", [Const, Input], ids=["constant", "at-run-time"])
def test_range(kind, back_end):
    cases = []
    for dtype in DTYPES:
        if dtype == BOOL or not allows("Range", dtype):
            continue
        triples = [(1, 40, 1), (10, -4, -3), (3, 3, 1), (5, 2, 1)]
        for triple in triples + ([] if dtype.kind == "i" else [(0.5, 3, 0.75)]):
            operands = [kind(np.array(value, dtype)) for value in triple]
            cases.append(node("Range", operands, narrow(np.arange(*triple), dtype), SUMMED))
    large = [2**60 + 1, 2**60 + 9, 3]
    cases.append(node("Range", [kind(np.array(value)) for value in large], np.array(range(*large))))
    check(cases, back_end)


def test_shapes_that_arrive_at_run_time(check_shapes):
    column = X[0, :, :1, 0]
    check_shapes(
        [
            node("Reshape", [X, at_run_time([6, 35])], X.reshape(6, 35)),
            node("Reshape", [X, at_run_time([0, -1, 5])], X.reshape(2, 21, 5)),
            node("Expand", [column, at_run_time([2, 1, 6])], np.broadcast_to(column, (2, 3, 6))),
            node("Tile", [column, at_run_time([2, 3])], np.tile(column, [2, 3])),
            node("ConstantOfShape", [at_run_time([2, 3])], np.zeros((2, 3), np.float32)),
            node("Split", [X, at_run_time([3, 4])], np.split(X, [3], 3), axis=3),
        ]
    )


def test_the_spellings_of_constant(back_end):
    check(
        [
            node("Constant", [], np.array(-3), value_int=-3),
            node("Constant", [], np.arange(100), value_ints=list(range(100))),
            node("Constant", [], np.float32(1.5), value_float=1.5),
            node("Constant", [], np.float32([1.5, -2]), value_floats=[1.5, -2.0]),
        ],
        back_end,
    )
