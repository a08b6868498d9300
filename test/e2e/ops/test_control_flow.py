"""If, Loop and Scan, against the same programs in Python."""

import ml_dtypes
import numpy as np
import pytest

from support import cases, harness
from support.cases import Const, Input, graph
from support.values import Optional, Sequence

X = np.arange(12, dtype=np.float32).reshape(3, 4)
CUBE = np.arange(24, dtype=np.float32).reshape(2, 3, 4)


def choose(condition, then, otherwise, outputs="y0", results="r"):
    """The text of an If. Each branch is some nodes that write `results`."""
    return f"""{outputs} = If ({condition}) <then_branch = t () => ({results}) {{ {then} }},
                                         else_branch = e () => ({results}) {{ {otherwise} }}>"""


def squeeze_if_single(source, result):
    """What PyTorch exports for `source.squeeze(0)` when that size is dynamic."""
    branch = choose("single", f"r = Squeeze ({source}, zero)", f"r = Identity ({source})", result)
    return f"""zero = Constant <value_ints = [0]> () one = Constant <value_ints = [1]> ()
               size = Shape <end = 1> ({source}) single = Equal (size, one) {branch} """


def test_branches(check_shapes):
    words = np.array(["a", "bc"])
    found = []
    for flag in (np.True_, np.False_):
        found += [
            # The branches differ in their sizes, and one only hands on an outer value.
            graph(
                choose("x0", "r = Concat <axis = 1> (x1, x1)", "r = Identity (x1)", "a")
                + "y0 = Neg (a)",
                [flag, X],
                -(np.hstack([X, X]) if flag else X),
            ),
            graph(
                choose("x0", "r = Concat <axis = 0> (x1, x1)", "r = Identity (x1)"),
                [flag, X],
                np.vstack([X, X]) if flag else X,
            ),
            graph(
                choose(
                    "x0",
                    "r0 = Neg (x1) r1 = Abs (x1)",
                    "r0 = Abs (x1) r1 = Neg (x1)",
                    "y0, y1",
                    "r0, r1",
                ),
                [np.array([flag]), X],
                [-X, X] if flag else [X, -X],
            ),
            graph(
                choose("x0", 'r = Constant <value_strings = ["z"]> ()', "r = Identity (x1)"),
                [flag, words],
                np.array(["z"]) if flag else words,
            ),
            # The condition comes from data, and so does one that is nested.
            graph(
                "total = ReduceSum <keepdims = 0> (x1) big = Greater (total, x2)"
                + choose(
                    "big",
                    choose("x0", "q = Neg (x1) s = Transpose (q)", "s = Abs (x1)", "r", "s"),
                    "r = Add (x1, x1)",
                ),
                [flag, X, np.float32(1)],
                -X.T if flag else X,
            ),
            graph(
                choose("x0", "r = Neg (x1)", "r = Abs (x1)"), [Const(flag), X], -X if flag else X
            ),
        ]
    check_shapes(found)


def test_branches_of_different_ranks(back_end):
    found = []
    for x in (X[:1], X):
        squeezed = x[0] if len(x) == 1 else x
        dynamic = Input(x, (0,))
        found += [
            graph(squeeze_if_single("x0", "y0"), [dynamic], squeezed),
            graph(
                squeeze_if_single("x0", "a")
                + """b = Neg (a) c = Mul (a, b) y0 = ReduceSum <keepdims = 0> (c)
                     y1 = Shape (a) flat = Flatten <axis = 0> (c) y2 = Reshape (flat, y1)""",
                [dynamic],
                [-(x * x).sum(), np.int64(squeezed.shape), -squeezed * squeezed],
            ),
            # Exporters scale sizes as floats.
            graph(
                squeeze_if_single("x0", "a")
                + """shape = Shape (a) real = Cast <to = 1> (shape) twice = Add (real, real)
                     whole = Floor (twice) sizes = Cast <to = 7> (whole)
                     y0 = ConstantOfShape (sizes)""",
                [dynamic],
                np.zeros(2 * np.int64(squeezed.shape), np.float32),
            ),
            # A recurrent layer's export asks for the rank, to put back a missing batch axis.
            graph(
                squeeze_if_single("x0", "a")
                + "shape = Shape (a) rank = Size (shape) unbatched = Equal (rank, one)"
                + choose("unbatched", "r = Unsqueeze (a, zero)", "r = Identity (a)", "b")
                + "y0 = Transpose <perm = [1, 0]> (b)",
                [dynamic],
                x.T,
            ),
            graph(
                choose("x1", "r = Constant <value_ints = [-1]> ()", "r = Shape (x0)", "shape")
                + "y0 = Reshape (x0, shape)",
                [dynamic, np.bool_(len(x) == 1)],
                squeezed,
            ),
        ]
    cases.check(found, back_end, dynamic=True)


def test_invalid_branch_fails_only_when_taken(back_end):
    text = choose("x0", "r = Neg (x1)", "r = MatMul (x1, x1)")
    cases.check([graph(text, [np.True_, X], -X)], back_end)
    with pytest.raises(harness.LapidaryError, match=r"sizes differ \(4 and 3\); the condition"):
        cases.run([graph(text, [np.False_, X], X)], back_end)


def loop(head, inputs, outputs, body):
    """The text of a Loop whose body takes `i`, `go` and `inputs`."""
    return (
        f"{head} <body = step (i, go{', ' if inputs else ''}{inputs}) => ({outputs}) {{ {body} }}>"
    )


@pytest.mark.parametrize("count", [0, 3])
def test_counted_loops(back_end, count):
    steps, row = np.int64(count), X[0]
    fibonacci = [row, row + 1]
    for _ in range(count):
        fibonacci.append(fibonacci[-2] + fibonacci[-1])
    cases.check(
        [
            # A scan output sees the value from before the update, and an outer value.
            graph(
                loop(
                    'y0, y1, y2 = Loop (x0, "", x1)',
                    "a",
                    "more, b, old, number",
                    "more = Not (go) b = Add (a, x1) old = Identity (a) number = Identity (i)",
                ),
                [steps, X],
                [
                    X * (count + 1),
                    X * np.float32(range(1, count + 1))[:, None, None],
                    np.arange(count),
                ],
            ),
            # This body could not run, and does not.
            graph(
                loop('y0 = Loop (x0, "", x1)', "a", "more, b", "more = Not (go) b = Gemm (a, a)"),
                [Const(np.int64(0)), row],
                row,
            ),
            # The values change places.
            graph(
                loop(
                    "y0, y1 = Loop (x0, x1, x2, x3)",
                    "a, b",
                    "more, c, d",
                    "more = Identity (go) c = Identity (b) d = Add (a, b)",
                ),
                [steps, np.True_, row, row + 1],
                fibonacci[-2:],
            ),
            # One grows on each axis, and one is only handed on.
            graph(
                loop(
                    'y0, y1, y2 = Loop (x0, "", x1, x1, x1)',
                    "a, b, same",
                    "more, c, d, kept",
                    """more = Identity (go) c = Concat <axis = 0> (a, same)
                       d = Concat <axis = 1> (same, b) kept = Identity (same)""",
                ),
                [steps, X],
                [np.tile(X, (count + 1, 1)), np.tile(X, count + 1), X],
            ),
            # Even the rank may change.
            graph(
                loop(
                    'y0 = Loop (x0, "", x1)',
                    "a",
                    "more, b",
                    "more = Identity (go) b = ReduceSum <keepdims = 0> (a)",
                ),
                [steps, X],
                X.sum() if count else X,
            ),
            # The inner loop runs as often as the outer has, and grows what the outer carries.
            graph(
                loop(
                    'y0 = Loop (x0, "", x1)',
                    "a",
                    "more, b",
                    """more = Identity (go)
                       b = Loop (i, "", a) <body = inner (j, on, c) => (further, d) {
                         further = Identity (on) d = Concat <axis = 0> (c, x1) }>""",
                ),
                [steps, row],
                np.tile(row, 1 + sum(range(count))),
            ),
            # Only a step can tell the size of this scan output, so the declaration does.
            graph(
                loop(
                    'y0 = Loop (x0, "")',
                    "",
                    "more, float[1] item",
                    """more = Identity (go) zero = Constant <value_ints = [0]> ()
                       one = Constant <value_ints = [1]> () start = Unsqueeze (i, zero)
                       end = Add (start, one) item = Slice (x1, start, end)""",
                ),
                [steps, row],
                row[:count, None],
            ),
        ],
        back_end,
        dynamic=count != 0,
    )


def test_conditional_loops(back_end):
    doubling = "b = Add (a, a) more = Less (b, x3) seen = Identity (b)"
    found = []
    for limit, starts, steps in [(10, True, 4), (2, True, 2), (10, False, 0), (-1, True, 0)]:
        inputs = [np.int64(limit), np.bool_(starts), np.float16(1), np.float16(9)]
        expected = [np.float16(2**steps), np.float16(2 ** np.arange(1, steps + 1))]
        heads = ["x0, x1"] + (['"", x1'] if limit == 10 else [])
        found += [
            graph(
                loop(f"y0, y1 = Loop ({head}, x2)", "a", "more, b, seen", doubling),
                inputs,
                expected,
            )
            for head in heads
        ]
    cases.check(found, back_end)


def test_rank_of_a_scan_output(back_end):
    """The loop is compiled for each rank that is decided outside it, but not within."""

    def stack(condition):
        item = choose(condition, "r = Flatten <axis = 0> (x1)", "r = Identity (x1)", "item")
        body = f"more = Identity (go) later = Cast <to = 9> (i) {item}"
        text = loop('y0 = Loop (x0, "")', "", "more, item", body)
        return graph(text, [np.int64(2), X[0], np.True_], np.stack([X[:1], X[:1]]))

    cases.check([stack("x2")], back_end)
    assert "depends on data within its subgraph" in harness.rejection(cases.join([stack("later")]))


def test_scan_output_must_keep_its_shape(back_end):
    body = "more = Identity (go) b = Concat <axis = 0> (a, x1) seen = Identity (b)"
    text = loop('y0, y1 = Loop (x0, "", x1)', "a", "more, b, seen", body)
    with pytest.raises(harness.LapidaryError, match=r"scan output differs .* 12 and 8"):
        cases.run([graph(text, [np.int64(2), X[0]], [X, X])], back_end)


def test_loop_with_no_end_is_rejected():
    text = loop('y0 = Loop ("", "", x0)', "a", "more, b", "more = Identity (go) b = Neg (a)")
    assert "would never end" in harness.rejection(cases.join([graph(text, [X], X)]))


def test_loop_that_a_growing_size_ends(check_shapes):
    body = "b = Concat <axis = 0> (a, x0) size = Size (b) more = Less (size, x1)"
    text = loop('y0 = Loop ("", "", x0)', "a", "more, b", body)
    check_shapes([graph(text, [X[0], Const(np.int64(15))], np.tile(X[0], 4))])


def test_scans(check_shapes):
    def running_sum(x, axis=0, backward=False, output_axis=0, prepend=False):
        steps = np.moveaxis(x, axis, 0)[:: -1 if backward else 1]
        start = np.ones(steps.shape[1:], x.dtype)
        sums = start + np.cumsum(steps, 0, x.dtype)
        return graph(
            f"""y0, y1 = Scan (x0, x1) <num_scan_inputs = 1, scan_input_axes = [{axis}],
                  scan_input_directions = [{backward:d}], scan_output_axes = [{output_axis}],
                  scan_output_directions = [{prepend:d}],
                  body = step (a, item) => (b, c) {{ b = Add (a, item) c = Identity (b) }}>""",
            [start, x],
            [
                start + steps.sum(0, x.dtype),
                np.moveaxis(sums[:: -1 if prepend else 1], 0, output_axis),
            ],
        )

    check_shapes(
        [
            running_sum(CUBE),
            running_sum(CUBE, axis=-1, backward=True, output_axis=1),
            running_sum(CUBE.astype(np.int32), axis=1, output_axis=-1, prepend=True),
            running_sum(CUBE[:0], output_axis=1),
            running_sum(CUBE[:1], output_axis=2),
            running_sum(X[0].astype(ml_dtypes.bfloat16)),
            graph(
                """y0 = Scan (x0, x0) <num_scan_inputs = 2, scan_input_directions = [0, 1],
                     body = step (a, b) => (c) { c = Sub (a, b) }>""",
                [X],
                X - X[::-1],
            ),
        ]
    )


def test_optionals(back_end):
    found = []
    for present in (True, False):
        found += [
            graph(
                "y0 = OptionalHasElement (x0)"
                + choose("y0", "r = OptionalGetElement (x0)", "r = Neg (x1)", "y1"),
                [Optional(X, present), X[:2]],
                [np.bool_(present), X if present else -X[:2]],
            ),
            graph(
                choose("x0", "r = Optional (x1)", "r = Optional <type = float[3, 4]> ()"),
                [np.bool_(present), X],
                Optional(X, present),
            ),
            graph(
                "y0 = Identity (x0)",
                [Optional(Sequence([X, X[0]]), present)],
                Optional(Sequence([X, X[0]]), present),
            ),
        ]
    cases.check(found, back_end)
    with pytest.raises(harness.LapidaryError, match="the optional is empty"):
        cases.run([graph("y0 = OptionalGetElement (x0)", [Optional(X, False)], X)], back_end)


def test_loop_fills_an_empty_optional(back_end):
    body = "more = Identity (go) seen = OptionalHasElement (a)" + choose(
        "seen", "p = OptionalGetElement (a) r = Add (p, x1)", "r = Identity (x1)", "sum"
    )
    text = "none = Optional <type = float[3, 4]> ()" + loop(
        'y0 = Loop (x0, "", none)', "a", "more, b", body + "b = Optional (sum)"
    )
    found = [graph(text, [np.int64(count), X], Optional(X * count, count > 0)) for count in (0, 3)]
    cases.check(found, back_end)


def test_wide_rounding_crosses_control_flow(back_end):
    """In float16, 7.75 / 0.1582 rounds up to 49."""
    divide = "r = Div (x1, x2)"
    texts = [
        choose("x0", divide, "r = Identity (x1)", "q"),
        loop('q = Loop (x3, "", x1)', "a", "more, b", "more = Identity (go) b = Div (x1, x2)"),
        divide + " s = SequenceConstruct (x1, x1, r) q = SequenceAt (s, x3)",
    ]
    inputs = [np.True_, np.float16(7.75), np.float16(0.1582), np.int64(2)]
    for rounding, floor in (("strict", 49), ("wide", 48)):
        found = [graph(text + " y0 = Floor (q)", inputs, np.float16(floor)) for text in texts]
        cases.check(found, back_end, ["--rounding", rounding])


def test_size_that_only_a_step_checks_is_not_used_after_no_step(back_end):
    text = """s = Shape (x1)  four = Constant <value_ints = [4]> ()  d = Sub (s, four)
        a = Loop (x0, "") <body = step (i, go) => (more, r) {
            more = Identity (go)  r = ConstantOfShape (d)
        }>
        y0 = Shape (a)"""
    inputs = [np.int64(0), Input(np.float32([1]), (0,))]
    cases.check([graph(text, inputs, np.int64([0, 0]))], back_end, dynamic=True)
