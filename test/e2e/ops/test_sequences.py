"""Sequences, against Python's lists, and the other values that are no plain tensors at a port."""

import ml_dtypes
import numpy as np
import pytest

from support import cases, harness
from support.cases import Const, graph, node
from support.values import Sequence, to_proto

X = np.arange(12, dtype=np.float32).reshape(3, 4)
CUBE = np.arange(30, dtype=np.float32).reshape(2, 5, 3)
ALIKE = [X, X + 20, X + 40]
RAGGED = [X[:, :1], X[:, :0], X + 20]
MIXED = [X, np.float32(7), CUBE]


@pytest.mark.parametrize("items", [ALIKE, RAGGED, MIXED], ids=["alike", "ragged", "mixed"])
def test_positions(back_end, items):
    """A constant position keeps the sequence a list, and one that is an input packs it."""
    text = """s = SequenceConstruct (x0, x1, x2) y0 = SequenceAt (s, x3) y1 = SequenceErase (s, x3)
              y2 = SequenceInsert (s, x0, x3) y3 = SequenceLength (y1) y4 = SequenceErase (y2)"""
    found = []
    for position, operand in [(-2, Const), (0, np.asarray), (-1, np.asarray)]:
        erased, inserted = list(items), list(items)
        del erased[position]
        inserted.insert(position, items[0])
        expected = [items[position], Sequence(erased), Sequence(inserted), np.int64(2)]
        inputs = [*items, operand(np.int32(position))]
        found.append(graph(text, inputs, [*expected, Sequence(inserted[:-1])]))
    found.append(
        node("SequenceInsert", [Sequence(items), X, np.int64(3)], Sequence([*items, X])),
    )
    cases.check(found, back_end, dynamic=items is RAGGED)


@pytest.mark.parametrize(
    ("op", "operands", "message"),
    [
        ("SequenceAt", [Sequence(ALIKE), np.int64(3)], r"out of range .* 3 and 3"),
        ("SequenceErase", [Sequence([], np.float32)], "the sequence is shorter"),
        ("SplitToSequence", [X, np.int64([5, -2])], "'split' holds a negative length"),
    ],
)
def test_bad_data_fails_the_run(back_end, op, operands, message):
    case = node(op, operands, X if op == "SequenceAt" else Sequence([X]))
    with pytest.raises(harness.LapidaryError, match=message):
        cases.run([case], back_end, dynamic=True)


def test_split_to_sequence(check_shapes):
    def split(lengths, bounds, axis, x=CUBE):
        parts = Sequence(np.split(x, bounds, axis))
        return node("SplitToSequence", [x, lengths], parts, axis=axis)

    check_shapes(
        [
            split(None, 5, 1),
            node(
                "SplitToSequence",
                [CUBE],
                Sequence(list(CUBE.T.swapaxes(1, 2))),
                axis=-1,
                keepdims=0,
            ),
            split(Const(np.int64(2)), [2, 4], 1),
            split(np.int32(2), [2, 4], -2),
            split(np.int64(2**62), 1, 0),
            split([2, 0, 3], [2, 2], 1),
            split(np.int64([1, 0, 4]), [1, 1], 1),
            graph(
                "s = SplitToSequence <axis = 1> (x0, x1) y0 = SequenceAt (s, x2)",
                [CUBE, [1, 3, 1], np.int64(-2)],
                CUBE[:, 1:4],
            ),
            split(np.int64([1, 2]), [1], 0, np.array(["a", "", "bc"])),
        ]
    )


def test_concat_from_sequence(check_shapes):
    listed = "s = SequenceConstruct (x0, x1, x2)"
    packed = "a = SequenceConstruct (x0, x1) s = SequenceInsert (a, x2, x3)"
    rows = [item.T for item in RAGGED]
    check_shapes(
        [
            graph(
                f"{build} y0 = ConcatFromSequence <axis = {axis}, new_axis = {stacks:d}> (s)",
                [*items, np.int64(2)],
                (np.stack if stacks else np.concatenate)(items, axis),
            )
            for build in (listed, packed)
            for items, axis, stacks in [
                (ALIKE, 1, False),
                (ALIKE, -1, True),
                (RAGGED, -1, False),
                (rows, 0, False),
            ]
        ]
    )


def test_concat_of_an_input_with_no_declared_shape(back_end):
    join = "y0 = ConcatFromSequence <axis = 7> (x0)"
    items = [item.reshape(1, 1, 1, 1, 1, 1, *item.shape) for item in RAGGED]
    cases.check([graph(join, [Sequence(items)], np.concatenate(items, 7))], back_end)
    with pytest.raises(harness.LapidaryError, match="differ from the first in shape"):
        cases.run([graph(join, [Sequence([items[0], items[0].T])], X)], back_end)


@pytest.mark.parametrize("count", [0, 4])
def test_loops_build_sequences(back_end, count):
    def collect(body):
        return f"""empty = SequenceEmpty <dtype = 7> () two = Constant <value_int = 2> ()
                   one = Constant <value_int = 1> () zero = Constant <value_int = 0> ()
                   y0 = Loop (x0, "", empty) <body = step (i, go, s) => (more, t) {{
                     more = Identity (go) {body} }}>"""

    def expect(body, items):
        return graph(collect(body), [np.int64(count)], Sequence(items, np.int64))

    steps = np.arange(count)
    cases.check(
        [
            expect("t = SequenceInsert (s, i)", list(steps)),
            expect(
                """t = Loop (i, "", s) <body = inner (j, on, u) => (further, v) {
                     further = Identity (on) a = Range (j, i, one) v = SequenceInsert (u, a) }>""",
                [np.arange(j, i) for i in steps for j in range(i)],
            ),
            expect("t = SequenceInsert (s, i, zero)", list(steps[::-1])),
            expect(
                "a = Range (zero, i, one) t = SequenceInsert (s, a)", list(map(np.arange, steps))
            ),
            expect(
                """rest = Mod (i, two) odd = Equal (rest, one) a = Range (zero, i, one)
                   t = If (odd) <then_branch = yes () => (u) { u = SequenceInsert (s, a) },
                                 else_branch = no () => (u) { u = Identity (s) }>""",
                list(map(np.arange, steps[1::2])),
            ),
        ],
        back_end,
    )


def test_sequence_map(check_shapes):
    scale = "body = each (float[?, ?] a, b) => (c, d) { c = Mul (a, b) d = Shape (a) }"
    shapes = Sequence([np.int64(item.shape) for item in RAGGED])
    expected = [Sequence([item * 2 for item in RAGGED]), shapes]
    check_shapes(
        [
            graph(
                f"y0, y1 = SequenceMap (x0, x1) <{scale}>",
                [Sequence(RAGGED), np.float32(2)],
                expected,
            ),
            graph(
                f"s = SequenceConstruct (x0, x1, x2) y0, y1 = SequenceMap (s, x3) <{scale}>",
                [*RAGGED, np.float32(2)],
                expected,
            ),
            graph(
                "y0 = SequenceMap (x0) <body = each (a) => (b) { b = Neg (a) }>",
                [Sequence(MIXED)],
                Sequence([-item for item in MIXED]),
            ),
            graph(
                f"y0, y1 = SequenceMap (x0, x1) <{scale}>",
                [Sequence([], np.float32), np.float32(2)],
                [Sequence([], np.float32), Sequence([], np.int64)],
            ),
        ]
    )


def test_ports_and_constants_of_every_storage(check_shapes):
    """Five elements leave the last byte of a packed type part empty."""
    arrays = [
        np.array([-8, 7, -1, 0, 3], ml_dtypes.int4),
        np.array([3, 0, 1, 2, 3], ml_dtypes.uint2),
        np.array([-2, 1, -1, 0, 1], ml_dtypes.int2),
        np.array([-6, 0.5, 1.5, 0, 4], ml_dtypes.float4_e2m1fn),
        np.complex64([1 + 2j, -3j, 4, 0, 5 - 6j]),
        np.complex128([1 + 2j, -3j, 4, 0, 5 - 6j]),
        np.array(["a", "", "bc", "a", "é"]),
    ]
    check_shapes(
        [
            node("Identity", [operand], array)
            for array in arrays
            for operand in (array, Const(array))
        ]
        + [node("Identity", [Const(np.tile(a, 20))], np.tile(a, 20)) for a in arrays]
    )


def test_defaults_of_every_storage(back_end):
    arrays = [np.array([-8, 7, -1], ml_dtypes.int4), np.complex64([1j]), np.array(["a", "", "bc"])]
    model = cases.join([node("Identity", [array], array) for array in arrays])
    model.graph.initializer.extend(
        to_proto(array, declared.name)
        for array, declared in zip(arrays, model.graph.input, strict=True)
    )
    assert [output.tolist() for output in back_end.run(model, [])] == [a.tolist() for a in arrays]
