"""The flag --state on the command line."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from e2e.state.models import CONCAT, DECODERS, FLAG
from support import harness, values

PORTS = """
    g (float[n] a, float[n] b, int64[2] count, string[2] words, seq(float[2]) list,
       float[] open, float[1] given, uint4[2] nibbles)
   => (float[n] x, float[n] y, string[2] texts, seq(float[2]) same) <float[1] given = {1}> {
        x = Neg(a)  y = Neg(b)  texts = Identity(words)  same = Identity(list)
    }"""


@pytest.mark.parametrize(
    ("pairs", "message"),
    [
        (["a"], "INPUT=OUTPUT"),
        (["z=x"], "the model has no input 'z'; it has 'a', 'b', 'count'"),
        (["past.*=present.*"], "the model has no input 'past.*'"),
        (["a=z"], "the model has no output 'z' for input 'a'; it has 'x', 'y'"),
        (["a*=x"], "'a*' and 'x' must have equally many '*'"),
        (["a=x", "b=x"], "output 'x' is in two pairs"),
        (["a=x", "a*=y*"], "input 'a' is in two pairs"),
        (["count=x"], "input 'count' is int64, but output 'x' is float32"),
        (["a=same"], "but output 'same' is"),
        (["words=texts"], "a state must be a tensor of numbers"),
        (["list=same"], "a state must be a tensor of numbers"),
        (["nibbles=x"], "that take a byte or more"),
        (["open=x"], "has no declared rank"),
        (["given=x"], "has a default, but a state starts as zeros"),
    ],
)
def test_pairs_that_make_no_state(pairs, message, tmp_path):
    flags = [f"--state={pair}" for pair in pairs]
    process = harness.lapidary("check", harness.save(PORTS, tmp_path), *flags, status=2)
    assert message in process.stderr


@pytest.mark.parametrize(
    ("past", "node", "cause", "cure"),
    [
        ("[2, 3]", "Flatten<axis = 0>(x)", "on axis 0 is fixed at 2", "leave a size that grows"),
        ("[3]", "Concat<axis = 0>(past_a, x)", "on axis 0 is fixed at 3", "--dim and --shape"),
        ("[2, m]", "Neg(x)", "it has rank 2, but its output has rank 1", ""),
        ("[m]", "Neg(past_a)", "nothing tells what its size 'm'", "--dim or --shape"),
        ("[m]", "Squeeze(x)", "only a run could tell the rank", ""),
    ],
)
def test_shapes_that_make_no_state(past, node, cause, cure):
    model = f"g (float[n] x, float{past} past_a) => (float[] present_a) {{ present_a = {node} }}"
    report = harness.rejection(model, *FLAG)
    assert all(text in report for text in ("input 'past_a'", cause, cure))


def test_several_stars_and_flags(tmp_path):
    model = """g (float[1] "past.0.own.k", float[1] "past.0.other.k", float[1] h)
              => (float[1] "next.0.own.k", float[1] "next.0.other.k", float[1] hn) {
        "next.0.own.k" = Neg("past.0.own.k")  "next.0.other.k" = Neg("past.0.other.k")  hn = Neg(h)
    }"""
    library = harness.Library(model, "--state", "past.*.own.*=next.*.own.*", "--state", "h=hn")
    assert [library.count(noun) for noun in ("input", "output", "state")] == [1, 1, 2]


def test_run_takes_the_first_step(tmp_path):
    np.save(tmp_path / "x.npy", CONCAT.steps[0][0])
    model = harness.save(CONCAT.model, tmp_path)
    harness.lapidary("run", model, *FLAG, "--input", f"x={tmp_path}/x.npy", "--outputs", tmp_path)
    (y,) = values.read_all(tmp_path, "output", harness.load(model).graph.output[1:2])
    assert_allclose(y, CONCAT.feed_by_hand()[0][0][0], atol=2e-5)
    assert not (tmp_path / "output_1.pb").exists()


@pytest.mark.parametrize("name", ["concat", "attention"])
def test_bench_and_verify_take_a_state_as_they_take_an_input(name, tmp_path):
    model = harness.save(DECODERS[name].model, tmp_path)
    report = harness.lapidary("bench", model, *FLAG, "--cpu", "native", "--runs", 3).stdout
    assert "input 'past_key'" in report
    assert "present_key" in harness.lapidary("verify", model, *FLAG, "--json").stdout
