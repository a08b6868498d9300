"""Each cause of a difference is told from the others, at the node where it arises."""

import numpy as np
import pytest
from onnx import numpy_helper

from e2e.commands.verify.command import summary, verify, verify_text
from e2e.commands.verify.sabotage import SLOPE, build_saboteur
from support.harness import parse
from support.targets import STANDIN_ENVIRONMENT

FLOOR_DIVIDE = """g (float16[2, 1] a, float16[2] b) => (float16[2, 2] y) {
    [quotient] q = Div(a, b)
    [floor] y = Floor(q)
}"""
A, B = np.float16([[1], [7.75]]), np.float16([0.1582, 2])
FLOORS = np.floor(A.astype(np.float64) / B).astype(np.float16)


def with_constants(text, **constants):
    model = parse(text)
    for name, value in constants.items():
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    return model


def test_the_report_on_a_cliff():
    assert verify_text(FLOOR_DIVIDE, [A, B], [FLOORS]).splitlines() == [
        "DIR/model.onnx: differs from DIR",
        "  output 'y' (float16[2, 2]): 1 of 4 elements differs",
        "    largest error: 1 absolute, 0.0208 relative, 32 ULP",
        "    first at [1, 0]: 49, expected 48",
        "cause: a rounding cliff",
        "  node 'quotient' (Div) rounds its result, and node 'floor' (Floor) makes a step of that",
        "values, in this build | in the float64 build",
        "  node 'quotient' (Div, opset 21)",
        "    from input 'a', float16[2, 1] at [1, 0]: 7.75 | 7.75",
        "    from input 'b', float16[2] at [0]: 0.15820312 | 0.158203125",
        "    result, float16[2, 2] at [1, 0]: 49 | 48.98765432098765",
        "  node 'floor' (Floor, opset 21)",
        "    from node 'quotient', float16[2, 2] at [1, 0]: 49 | 48.98765432098765",
        "    result, float16[2, 2] at [1, 0]: 49 | 48",
        "remedy: with --rounding wide, the output agrees",
    ]
    verify(FLOOR_DIVIDE, [A, B], [FLOORS], "--rounding", "wide", status=0)


@pytest.mark.parametrize(
    "step",
    [
        "[step] s = GreaterOrEqual(w, limit)",
        "[step] s = Cast<to = 7>(w)",
        "both = Concat<axis = 0>(w, limit)  [step] s = ArgMax(both)",
    ],
)
def test_other_cliffs_behind_nodes_that_only_move(step):
    text = f"""g (float16[1] a, float16[1] b) => (float[1] y) <float[1] limit = {{49}}> {{
        [quotient] q = Div(a, b)
        w = Cast<to = 1>(q)
        {step}
        y = Cast<to = 1>(s)
    }}"""
    report = verify(text, [A[1], B[:1]], [], "--against", "float64")
    assert summary(report)[:2] == ("cliff", ["quotient", "step"])


def test_an_overflow_and_the_nan_that_follows():
    text = """g (float16[2] x) => (float16[2] y) {
        [square] s = Mul(x, x)
        [root] r = Sqrt(s)
        [ratio] q = Div(r, r)
        y = Neg(q)
    }"""
    report = verify(text, [np.float16([2, 300])], [np.float16([-1, -1])])
    assert summary(report) == ("overflow", ["square", "ratio"], "--rounding wide")
    element = report["cause"]["nodes"][0]["result"]["element"]
    assert (element["index"], element["actual"], element["expected"]) == ([1], "inf", "90000")


def test_a_nan_from_a_rounded_operand():
    text = """g (float[1] x, float[1] tiny) => (float[1] y) {
        sum = Add(x, tiny)  kept = Sub(sum, x)  rest = Sub(kept, tiny)
        padded = Concat<axis = 0>(rest, x, x)
        [root] roots = Sqrt(padded)
        y = ReduceSum(roots)
    }"""
    inputs = [np.float32([1]), np.float32([2**-30])]
    assert summary(verify(text, inputs, [np.float32([2])])) == ("nan", ["root"], None)


def test_a_nan_that_the_model_gives_in_any_type():
    text = "g (float[2] x) => (float[2] y) { n = Neg(x)  [log] l = Log(n)  y = Abs(l) }"
    report = verify(text, [np.float32([-1, 1])], [np.float32([0, 0])])
    assert summary(report) == ("nan", ["log"], None)


def test_an_overflow_that_does_not_matter_is_passed_over():
    text = """g (float16[2, 1] a, float16[2] b, float16[1] big) => (float16[2, 2] y) {
        huge = Mul(big, big)
        one = Tanh(huge)
        [quotient] q = Div(a, b)
        [floor] f = Floor(q)
        y = Mul(f, one)
    }"""
    report = verify(text, [A, B, np.float16([1000])], [FLOORS])
    assert summary(report)[:2] == ("cliff", ["quotient", "floor"])


def test_a_mask_that_overflows_is_passed_over():
    text = """g (float16[2] a, float16[2] b) => (y) <float[2] m = {0, -3.4e38}> {
        mask = Cast<to = 10>(m)  size = Shape(a)  zeros = ConstantOfShape(size)
        [quotient] q = Div(a, b)
        positive = Relu(q)
        [floor] f = Floor(positive)
        s = Add(f, mask)  r = Relu(s)  w = Cast<to = 1>(r)  y = Add(w, zeros)
    }"""
    report = verify(text, [A[::-1, 0], B], [], "--against", "float64")
    assert summary(report)[:2] == ("cliff", ["quotient", "floor"])


def test_a_reference_that_rounds_where_this_build_does_not():
    report = verify(FLOOR_DIVIDE, [A, B], [np.floor(A / B)], "--rounding", "wide")
    assert summary(report) == ("cliff", ["quotient", "floor"], "--rounding strict")


def test_a_cliff_at_a_quantizer():
    text = """g (float16[1] a, float16[1] b) => (y) {
        [quotient] q = Div(a, b)
        [step] y = QuantizeLinear(q, scale, zero)
    }"""
    model = with_constants(text, scale=np.float16(14), zero=np.int8(0))
    report = verify(model, [A[1], B[:1]], [np.int8([3])])
    assert summary(report)[:2] == ("cliff", ["quotient", "step"])


def test_an_epsilon_that_underflows():
    text = """g (float16[1] x) => (y) <float e = {1e-12}> {
        [epsilon] h = Cast<to = 10>(e)  s = Add(x, h)  y = Div(x, s)
    }"""
    report = verify(text, [np.float16([0])], [], "--against", "float64")
    assert summary(report)[:2] == ("rounding", ["epsilon"])
    assert "underflows" in report["cause"]["message"]


def test_a_chaotic_recurrence_is_no_miscompile():
    text = """g (float[100, 1, 16] x, float[1, 128, 16] w, float[1, 128, 128] r) => (y) {
        [rnn] y = RNN<hidden_size = 128>(x, w, r)
    }"""
    assert summary(verify(text, [], [], "--against", "float64"))[:2] == ("rounding", ["rnn"])


def test_a_sum_that_cancels():
    model = "g (float[3] x) => (float[1] y) { [sum] s = ReduceSum(x)  y = Neg(s) }"
    report = verify(model, [np.float32([1e8, 1, -1e8])], [], "--against", "float64", "--rtol=1e-9")
    assert summary(report)[:2] == ("rounding", ["sum"])


def test_a_difference_that_only_fusion_makes_is_found_by_bisection():
    """With the norm folded in, a product overflows before the mean is taken from it."""
    text = """g (float[1, 1, 1, 2] x) => (y) {
        a = Neg(x)  b = Abs(a)
        c = Conv(b, w)
        [norm] n = BatchNormalization(c, big, zero, mean, one)
        d = Neg(n)  y = Abs(d)
    }"""
    numbers = {"big": 1e30, "zero": 0, "mean": 3e8, "one": 1}
    constants = {name: np.float32([number]) for name, number in numbers.items()}
    model = with_constants(text, w=np.float32([[[[1000.1]]]]), **constants)
    report = verify(model, [np.float32([[[[3.5e5, 4e5]]]])], [], "--against", "plain")
    assert summary(report) == ("overflow", ["norm"], "--no-optimize")


def test_control_flow_is_computed_in_float64_too():
    text = """g (float16[1] x) => (float16[1] y) <int64 count = {3000}, bool yes = {1}> {
        [loop] y = Loop<body = body (int64 i, bool go, float16[1] s) => (bool on, float16[1] t) {
            on = Identity(go)  t = Add(s, x)
        }>(count, yes, x)
    }"""
    report = verify(text, [np.float16([1])], [], "--against", "float64")
    assert report["outputs"][0]["first"]["expected"] == "3001"
    assert summary(report) == ("rounding", ["loop", "t"], "--rounding wide")
    # The sum stays at 2048, which is over 1% short of 2069.
    assert report["cause"]["within"] == [{"name": "loop", "op": "Loop", "iteration": 2067}]
    assert "up to iteration 2066 of node 'loop' (Loop)" in report["cause"]["message"]


@pytest.mark.parametrize("against", ["cuda", "float64"])
def test_a_planted_fault_is_called_a_miscompile(tmp_path, against):
    preload = f"{build_saboteur(tmp_path)}:{STANDIN_ENVIRONMENT['LD_PRELOAD']}"
    text = f"""g (float[1] x) => (float[1] y) {{
        n = Floor(x)  [leak] r = LeakyRelu<alpha = {SLOPE}>(n)  y = Exp(r)
    }}"""
    arguments = text, [np.float32([-0.5])], [], "--against", against
    verify(*arguments, status=0, environment=STANDIN_ENVIRONMENT)
    report = verify(*arguments, environment=STANDIN_ENVIRONMENT | {"LD_PRELOAD": preload})
    assert summary(report) == ("miscompile", ["leak"], None)
    assert "gives -0.5 where its operands make -0.337" in report["cause"]["message"]
