"""The search goes into branches and loops, and tells the iteration."""

import numpy as np
import pytest

from e2e.commands.verify.command import summary, verify, verify_text
from e2e.commands.verify.sabotage import SLOPE, build_saboteur
from support.values import Sequence

# In float16, 7.75 / 0.1582 rounds up to 49. The other numerators are far from any cliff.
CLIFF = "[quotient] q = Div({}, b)  [floor] {} = Floor(q)"
B = np.float16([0.1582])
AGAINST = "--against", "float64"


def numerators(count, *bad):
    values = np.ones((count, 1), np.float16)
    values[list(bad)] = 7.75
    return values


def where(report):
    frames = report["cause"]["within"]
    return [(frame["name"], frame.get("iteration", frame.get("branch"))) for frame in frames]


def assert_cliff(report, *frames):
    assert summary(report)[:2] == ("cliff", ["quotient", "floor"])
    assert where(report) == list(frames)


@pytest.mark.parametrize(("flag", "branch"), [(True, "then_branch"), (False, "else_branch")])
def test_a_branch(flag, branch):
    bodies = ["u = Neg(a)", CLIFF.format("a", "u")]
    text = f"""g (bool c, float16[1] a, float16[1] b) => (y) {{
        [choice] r = If(c) <then_branch = yes () => (u) {{ {bodies[flag]} }},
                            else_branch = no () => (u) {{ {bodies[not flag]} }}>
        y = Abs(r)
    }}"""
    report = verify(text, [np.array(flag), np.float16([7.75]), B], [], *AGAINST)
    assert_cliff(report, ("choice", branch))
    assert report["cause"]["remedy"] == "--rounding wide"


def test_what_a_branch_rounds_may_differ_only_after_it():
    text = """g (bool c, float16[1] a, float16[1] b) => (y) {
        unused = Div(a, b)  [decoy] other = Floor(unused)
        [choice] r = If(c) <then_branch = yes () => (q) { [quotient] q = Div(a, b) },
                            else_branch = no () => (u) { u = Neg(other) }>
        [floor] y = Floor(r)
    }"""
    report = verify(text, [np.array(True), np.float16([7.75]), B], [], *AGAINST)
    assert_cliff(report)
    assert [len(node["within"]) for node in report["cause"]["nodes"]] == [1, 0]


LOOP = f"""g (int64 n, float16[m, 1] all, float16[1] b) => (OUTPUT) {{
    [steps] last, each = Loop(n, "", b) <body = step (int64 i, bool go, float16[1] old)
            => (on, new, f) {{
        on = Identity(go)  a = Gather(all, i)  {CLIFF.format("a", "f")}  new = Max(old, f)
    }}>
}}"""


@pytest.mark.parametrize(("output", "iteration"), [("last", 0), ("last", 333), ("each", 700)])
def test_the_first_iteration_of_a_loop(output, iteration):
    inputs = [np.array(1000), numerators(1000, iteration, 900), B]
    report = verify(LOOP.replace("OUTPUT", output), inputs, [], *AGAINST)
    assert_cliff(report, ("steps", iteration))


def test_the_report():
    inputs = [np.array(5), numerators(5, 3), B]
    assert verify_text(LOOP.replace("OUTPUT", "last"), inputs, [], *AGAINST).splitlines()[4:9] == [
        "cause: a rounding cliff",
        "  node 'quotient' (Div) rounds its result, and node 'floor' (Floor) makes a step of that",
        "  in iteration 3 of node 'steps' (Loop)",
        "values, in this build | in the float64 build",
        "  node 'quotient' (Div, opset 21), in iteration 3 of node 'steps' (Loop)",
    ]


def test_a_value_that_the_output_does_not_need_is_passed_over():
    text = f"""g (int64 n, float16[m, 1] all, float16[m, 1] early, float16[1] b) => (last) {{
        [steps] other, last = Loop(n, "", b, b) <body = step (int64[1] i, bool[1] go, u, old)
                => (on, v, new) {{
            on = Identity(go)
            e = Gather(early, i)  d = Div(e, b)  [decoy] v = Floor(d)
            a = Gather(all, i)  {CLIFF.format("a", "f")}  new = Max(old, f)
        }}>
    }}"""
    inputs = [np.array(5), numerators(5, 3), numerators(5, 1), B]
    assert_cliff(verify(text, inputs, [], *AGAINST), ("steps", 3))


def test_a_condition_that_ends_the_loop_too_soon():
    text = f"""g (float16[m, 1] all, float16[1] b) => (y)
            <bool yes = {{1}}, float limit = {{49}}> {{
        [steps] y = Loop("", yes) <body = step (int64 i, bool go) => (on, i) {{
            a = Gather(all, i)  {CLIFF.format("a", "f")}  w = Cast<to = 1>(f)  on = Less(w, limit)
        }}>
    }}"""
    values = numerators(6, 2)
    values[4] = 100
    assert_cliff(verify(text, [values, B], [], *AGAINST), ("steps", 2))


def test_a_sequence_that_a_loop_fills():
    text = f"""g (int64 n, float16[m, 1] all, float16[1] b) => (y) {{
        none = SequenceEmpty<dtype = 10>()
        [steps] list = Loop(n, "", none) <body = step (int64 i, bool go, old) => (on, new) {{
            on = Identity(go)  a = Gather(all, i)  {CLIFF.format("a", "f")}
            new = SequenceInsert(old, f)
        }}>
        y = ConcatFromSequence<axis = 0>(list)
    }}"""
    assert_cliff(verify(text, [np.array(4), numerators(4, 2), B], [], *AGAINST), ("steps", 2))


def test_a_scan_counts_in_its_own_direction():
    text = f"""g (float16[1, m] all, float16[1] b) => (y) {{
        [scan] "", y = Scan(b, all) <num_scan_inputs = 1, scan_input_axes = [-1],
                scan_input_directions = [1], body = step (old, a) => (new, f) {{
            {CLIFF.format("a", "f")}  new = Identity(old)
        }}>
    }}"""
    assert_cliff(verify(text, [numerators(7, 1).T, B], [], *AGAINST), ("scan", 5))


def test_a_sequence_map():
    text = f"""g (seq(float16[k]) all, float16[1] c) => (y) {{
        [map] list = SequenceMap(all, c) <body = each (a, b) => (f) {{ {CLIFF.format("a", "f")} }}>
        y = ConcatFromSequence<axis = 0>(list)
    }}"""
    inputs = [Sequence([np.float16([1, 1]), np.float16([1, 1, 7.75])]), B]
    assert_cliff(verify(text, inputs, [], *AGAINST), ("map", 1))


def test_nested_subgraphs():
    text = f"""g (int64 n, float16[r, m, 1] all, float16[1] b) => (y) <int64 none = {{0}}> {{
        [outer] y = Loop(n, "", b) <body = step (int64 i, bool go, kept) => (on, next) {{
            on = Identity(go)  row = Gather(all, i)  later = Greater(i, none)
            [choice] next = If(later) <else_branch = no () => (u) {{ u = Neg(kept) }},
                then_branch = yes () => (most) {{
                    [inner] most = Scan(kept, row) <num_scan_inputs = 1,
                            body = each (old, a) => (new) {{
                        {CLIFF.format("a", "f")}  new = Max(old, f)
                    }}>
                }}>
        }}>
    }}"""
    report = verify(text, [np.array(4), numerators(20, 1, 13).reshape(4, 5, 1), B], [], *AGAINST)
    assert_cliff(report, ("outer", 2), ("choice", "then_branch"), ("inner", 3))


def test_a_nan_that_the_model_gives_in_any_type():
    text = """g (int64 n, float[1] x) => (y) {
        [steps] y = Loop(n, "", x) <body = step (int64 i, bool go, old) => (on, new) {
            on = Identity(go)  [log] l = Log(old)  new = Identity(l)
        }>
    }"""
    report = verify(text, [np.array(9), np.float32([10])], [np.float32([0])])
    assert (summary(report), where(report)) == (("nan", ["log"], None), [("steps", 3)])


def test_a_planted_fault_in_one_iteration(tmp_path):
    text = f"""g (float[1] x, float[m, 1] all) => (y) {{
        [scan] y = Scan(x, all) <num_scan_inputs = 1, body = step (old, a) => (new) {{
            [leak] r = LeakyRelu<alpha = {SLOPE}>(a)  new = Add(old, r)
        }}>
    }}"""
    inputs = [np.float32([1]), np.float32([[2], [3], [-8], [4]])]
    environment = {"LD_PRELOAD": str(build_saboteur(tmp_path))}
    report = verify(text, inputs, [], *AGAINST, environment=environment)
    assert (summary(report), where(report)) == (("miscompile", ["leak"], None), [("scan", 2)])
