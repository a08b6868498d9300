"""The sizes and values that a bare `bench` makes up. No name here says what it is for."""

import re
import shlex

import numpy as np
import pytest

from e2e.commands.bench.steps import CONTRIB, noise, with_weights
from support.harness import lapidary, save

NUMBERS = "int64[1] zero = {0}, int64[1] one = {1}, int64 none = {0}, int64 unit = {1}"
STEP = f"""g (float[b, s, 4] x, float[b, p, 4] past, int64[b, t] mask)
        => (y, present) <{NUMBERS}> {{
    present = Concat<axis = 1>(past, x)
    keys = Transpose<perm = [0, 2, 1]>(present)
    scores = MatMul(x, keys)
    length = Shape<start = 1, end = 2>(present)
    MASKING
    floats = Cast<to = 1>(seen)
    bias = Unsqueeze(floats, one)
    y = Add(scores, bias)
}}"""
# How three generations of exporters use a mask.
ADDED = STEP.replace("MASKING", "seen = Identity(mask)")
SLICED = STEP.replace("MASKING", "seen = Slice(mask, zero, length, one)")
GATHERED = STEP.replace(
    "MASKING", "n = Squeeze(length)  at = Range(none, n, unit)  seen = Gather<axis = 1>(mask, at)"
)
GROUPED = f"""{CONTRIB} g (float[b, s, 32] x, float[b, 1, p, 16] k, float[b, 1, p, 16] v,
        float[b, s, 16] fresh, int64[b, t] mask) => (y, keys, values) <{NUMBERS}> {{
    count = ReduceSum(mask, one)  last = Sub(count, one)  lasts = Cast<to = 6>(last)
    shape = Shape(mask)  length = Gather(shape, unit)  total = Cast<to = 6>(length)
    y, keys, values = com.microsoft.GroupQueryAttention<num_heads = 2, kv_num_heads = 1>(
        x, fresh, fresh, k, v, lasts, total)
}}"""
MERGED = """g (float[b, s, 4] x, float[b, p, 4] past, float[b, t, 4] mask, bool[1] flag) => (y) {
    y = If(flag) <
        then_branch = later () => (a) {
            all = Concat<axis = 1>(past, x)  [cached] a = Add(all, mask)
        },
        else_branch = first () => (c) { [uncached] c = Add(x, mask) }>
}"""


def bench(model, folder, *options, status=0):
    arguments = save(model, folder), "--cpu", "native", "--runs", 1, *options
    return lapidary("bench", *arguments, status=status)


def choose(model, folder, *options, **fixed):
    options += tuple(f"--dim={name}={size}" for name, size in fixed.items())
    line = re.search(r"^sizes: (.*) \(", bench(model, folder, *options).stdout, re.M)[1]
    pairs = (word.rstrip(",").rpartition("=") for word in shlex.split(line))
    return {name: int(size) for name, _, size in pairs}


@pytest.mark.parametrize(
    "model",
    [ADDED, SLICED, GATHERED, GROUPED, MERGED],
    ids=["added", "sliced", "gathered", "grouped", "merged"],
)
def test_a_mask_covers_the_past_and_the_new_tokens(tmp_path, model):
    assert choose(model, tmp_path) == {"b": 1, "s": 1, "p": 1, "t": 2}
    assert choose(model, tmp_path, p=5000, s=3) == {"b": 1, "t": 5003}


@pytest.mark.parametrize("model", [ADDED, GROUPED], ids=["added", "grouped"])
def test_a_long_mask_makes_the_past_long(tmp_path, model):
    assert choose(model, tmp_path, t=100) == {"b": 1, "s": 1, "p": 99}


def test_a_prompt_has_no_past(tmp_path):
    assert choose(ADDED, tmp_path, t=8, s=8) == {"b": 1, "p": 0}


@pytest.mark.parametrize("model", [ADDED, GROUPED], ids=["added", "grouped"])
def test_a_typical_size_is_kept(tmp_path, model):
    assert choose(model, tmp_path, "--typical=p=5000") == {"b": 1, "s": 1, "p": 5000, "t": 5001}
    assert choose(model, tmp_path, "--typical=t=100") == {"b": 1, "s": 1, "p": 99, "t": 100}


def test_a_size_keeps_to_its_range(tmp_path):
    assert choose(ADDED, tmp_path, b="2..4", p="7..9") == {"b": 2, "s": 1, "p": 7, "t": 8}
    assert choose(ADDED, tmp_path, t=100, p="0..10") == {"b": 1, "s": 99, "p": 1}
    assert choose(GATHERED, tmp_path, p=9, t="1..10") == {"b": 1, "s": 1, "t": 10}
    message = bench(GATHERED, tmp_path, "--dim=p=9", "--dim=t=1..9", status=1).stderr
    assert "no seeded inputs were found" in message


def test_a_typical_size_that_cannot_run_gives_way_to_the_nearest(tmp_path):
    text = "g (float[n] x) => (y) <int64[2] shape = {-1, 32}> { y = Reshape(x, shape) }"
    assert choose(text, tmp_path, "--typical=n=9000") == {"n": 8992}
    assert choose(text, tmp_path, "--typical=n=9000", n="9000..9999") == {"n": 9024}


def test_an_input_that_is_given_counts(tmp_path):
    np.save(tmp_path / "past.npy", noise(2, 7, 4))
    assert choose(ADDED, tmp_path, "--input", f"past={tmp_path}/past.npy") == {"s": 1, "t": 8}


def test_a_name_is_only_a_name(tmp_path):
    model = ADDED.replace("[b, t]", '[b, "p + 1"]')
    assert choose(model, tmp_path, s=4) == {"b": 1, "p": 1, "p + 1": 5}


def test_the_branch_with_a_cache_is_timed(tmp_path):
    text = bench(MERGED, tmp_path, "--profile").stdout
    assert ": cached" in text and "uncached" not in text


def test_a_signal_is_as_long_as_the_windows_need(tmp_path):
    text = "g (float[1, 1, n] x) => (y) { h = Conv<strides = [5]>(x, w)  y = Conv(h, w) }"
    assert choose(with_weights(text, w=noise(1, 1, 10)), tmp_path) == {"n": 55}


def test_sizes_with_no_name(tmp_path):
    text = """g (float[?, ?] a, float[?, 3] b, float[5, 2] c) => (y) {
        p = MatMul(b, a)  y = MatMul(p, c)
    }"""
    assert choose(text, tmp_path) == {"a.shape[0]": 3, "a.shape[1]": 5, "b.shape[0]": 1}


def test_an_index_that_can_only_be_0(tmp_path):
    text = """g (float[1] x, int64[1] i, int64[1] n) => (y) {
        one = Gather(x, i)  many = Expand(one, n)  zero = Sub(n, n)  y = Gather(many, zero)
    }"""
    assert "latency" in bench(text, tmp_path).stdout


def test_it_says_which_sizes_it_needs(tmp_path):
    text = """g (float[1, "a b"] x, float[1, ?] z, float[n] u) => (y, u)
            <int64[3] shape = {0, 4201, -1}> {
        both = Concat<axis = 1>(x, z)  r = Reshape(both, shape)  y = Conv(r, k)
    }"""
    model = with_weights(text, k=noise(1, 4201, 3))
    message = bench(model, tmp_path, status=1).stderr
    assert message.endswith("give the sizes with --dim 'a b=SIZE' --shape z=SHAPE\n")
    bench(model, tmp_path, "--dim", f"a b={3 * 4201 - 1}")


def test_it_says_when_it_needs_values(tmp_path):
    text = """g (float[2] x, int64[n] i) => (y) <int64 far = {9}> {
        j = Add(i, far)  [lookup] y = Gather(x, j)
    }"""
    message = bench(text, tmp_path, status=1).stderr
    assert "'lookup': an index is out of range" in message
    assert "with --dim n=SIZE, or give the values with --input NAME=FILE" in message


@pytest.mark.parametrize("model", [GATHERED, GROUPED], ids=["gathered", "grouped"])
def test_verify_finds_them_too(tmp_path, model):
    assert "agrees" in lapidary("verify", save(model, tmp_path), "--cpu", "native").stdout
