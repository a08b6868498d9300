"""Random ops: the exact stream, which every target must give, and the distributions."""

import math

import numpy as np
import pytest

from support.cases import Const, check, join, node, run
from support.harness import LapidaryError, type_code
from support.numerics import BOOL, FLOATS, Tolerance, assert_close, sample, widen
from support.targets import NATIVE

pytestmark = pytest.mark.random

COUNT = 20_000
SEED = 7.5
KEY = int(np.float32(SEED).view(np.uint32))


def philox(counter, key):
    a, b, c, d = (np.asarray(word, np.uint64) for word in counter)
    mask = 2**32 - 1
    for step in range(10):
        p, q = a * 0xD2511F53, c * 0xCD9E8D57
        keys = (key + step * 0x9E3779B9) & mask, ((key >> 32) + step * 0xBB67AE85) & mask
        a, b, c, d = (q >> 32) ^ b ^ keys[0], q & mask, (p >> 32) ^ d ^ keys[1], p & mask
    return a, b, c, d


def fractions(shape, key=KEY, earlier_runs=0):
    positions = np.arange(math.prod(shape)).reshape(shape)
    a, b, c, d = philox([positions, 0, earlier_runs, 0], key)
    return [((high >> 5) * 2**26 + (low >> 6)) / 2**53 for high, low in [(a, b), (c, d)]]


def test_the_oracle_is_philox():
    """The known answer for the digits of pi, from the generator's authors."""
    words = philox([0x243F6A88, 0x85A308D3, 0x13198A2E, 0x03707344], 0x299F31D0_A4093822)
    assert list(words) == [0xD16CFE09, 0x94FDCCEB, 0x5001E420, 0x24126EA1]


def test_the_stream(check_shapes):
    x = sample(np.float32, 3, 19)
    u, v = fractions(x.shape)
    normal = np.sqrt(-2 * np.log(1 - u)) * np.sin((v - 0.5) * np.pi)
    kept = fractions(x.shape, key=2**40 + 3)[0] >= 0.25
    dropped = [x * kept * np.float32(1 / 0.75), kept]
    odds = np.cumsum(np.exp(widen(x)), 1)
    drawn = (odds[:, None] <= (fractions((3, 5))[0] * odds[:, -1:])[..., None]).sum(-1)
    double = {"dtype": type_code(np.float64), "seed": SEED}
    check_shapes(
        [
            node("RandomUniform", [], u, shape=x.shape, **double),
            node("RandomUniformLike", [x], np.float32(u * 5 - 2), low=-2.0, high=3.0, seed=SEED),
            node("RandomNormal", [], normal, Tolerance(ulps=8), shape=x.shape, **double),
            node(
                "RandomNormalLike", [x], np.float32(1 + 2 * normal), mean=1.0, scale=2.0, seed=SEED
            ),
            node("Bernoulli", [abs(x)], u < abs(x), dtype=type_code(BOOL), seed=SEED),
            node("Dropout", [x, np.float16(0.25), np.array(True)], dropped, seed=2**40 + 3),
            node("Dropout", [x, np.float32(9), np.array(False)], [x, np.ones_like(kept)]),
            node("Multinomial", [x], np.int32(drawn), sample_size=5, seed=SEED),
        ]
    )


def test_normal_doubles_have_the_same_bits_everywhere(target):
    case = node("RandomNormalLike", [np.zeros(999)], np.zeros(999), seed=SEED)
    case.expected = run([case], NATIVE)
    check([case], target)


def assert_distributed(values, distribution):
    """Kolmogorov and Smirnov's test, at a level of one in a million."""
    values = np.sort(widen(values).ravel())
    gap = abs(distribution(values) - (np.arange(values.size) + 0.5) / values.size).max()
    assert gap < 2.7 / math.sqrt(values.size)


def test_distributions(back_end):
    cases = []
    for dtype in FLOATS:
        like = np.zeros(COUNT, dtype)
        cases += [node("RandomUniformLike", [like], like), node("RandomNormalLike", [like], like)]
    p, logits = np.tile(np.float32([0, 0.3, 1]), (COUNT, 1)), np.log([[0, 1, 0, 3, 0]]) + 1000
    cases += [
        node("Bernoulli", [p], p),
        node("Dropout", [p, None, Const(np.array(True))], p),
        node(
            "Multinomial", [logits], np.int64([[0]]), sample_size=COUNT, dtype=type_code(np.int64)
        ),
    ]
    *pairs, coins, dropped, classes = run(cases, back_end)
    for uniform, normal in zip(pairs[::2], pairs[1::2], strict=True):
        assert widen(uniform).min() >= 0 and widen(uniform).max() < 1
        assert_distributed(uniform, lambda x: x)
        assert_distributed(normal, np.vectorize(lambda x: math.erfc(-x / math.sqrt(2)) / 2))
    error = 5 * 0.5 / math.sqrt(COUNT)
    assert coins[:, 0].max() == 0 and coins[:, 2].min() == 1
    assert coins[:, 1].mean() == pytest.approx(0.3, abs=error)
    assert set(dropped[:, 2]) == {0, 2}
    assert (dropped[:, 2] == 0).mean() == pytest.approx(0.5, abs=error)
    assert set(classes[0]) == {1, 3}
    assert (classes == 3).mean() == pytest.approx(0.75, abs=error)


TWO_NODES = """
    g () => (double[] seeded, double[] a, double[] b) {
      seeded = RandomUniform <shape = [8], dtype = 11, seed = 7.5> ()
      a = RandomUniform <shape = [8], dtype = 11> ()
      b = RandomUniform <shape = [8], dtype = 11> ()
    }"""


def test_each_run_and_each_node_draws_new_numbers(back_end):
    runs = back_end.load(TWO_NODES).run_series([[]] * 4)
    assert np.unique(runs).size == np.size(runs)
    for earlier_runs, (seeded, _, _) in enumerate(runs):
        assert_close(seeded, fractions([8], earlier_runs=earlier_runs)[0])


def test_the_sessions_seed_serves_nodes_without_one():
    library = NATIVE.load(TWO_NODES)
    first, again, other = (np.array(library.run([], seed=seed)) for seed in (1, 1, 2))
    assert (first == again).all()
    assert (first[0] == other[0]).all() and (first[1:] != other[1:]).all()


def test_each_step_of_a_loop_draws_new_numbers(back_end):
    text = """
        g () => (double[] y) <int64 steps = {3}> {
          y = Loop (steps, "") <body = step (int64 i, bool go) => (bool on, double[] u) {
            on = Identity (go)
            u = RandomUniform <shape = [8], dtype = 11, seed = 7.5> ()
          }>
        }"""
    assert np.unique(back_end.load(text).run_series([[]] * 2)).size == 2 * 3 * 8


def test_a_ratio_out_of_range_is_an_error(back_end):
    x = np.ones(4, np.float32)
    library = back_end.load(join([node("Dropout", [x, np.float32(0), np.array(True)], x)]))
    for ratio in (1, -0.001):
        with pytest.raises(LapidaryError, match="ratio"):
            library.run([x, np.float32(ratio), np.array(True)])
