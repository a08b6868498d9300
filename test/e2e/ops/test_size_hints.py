"""`--dim NAME=MIN..MAX` and `--typical` steer the code, and change no result."""

import numpy as np
import pytest
from onnx import numpy_helper

from support import harness
from support.harness import LapidaryError
from support.numerics import SUMMED, assert_close, sample
from support.peer import open_peer

ADD = """g (float[batch, length] x, float[batch, 1] bias) => (float[] y) { y = Add (x, bias) }"""


def layers():
    """A window, a product, attention and a long sum, each of which is scheduled by its sizes."""
    model = harness.parse("""
        g (float[batch, 8, length] x) => (float[] y, float[] mean) <int64[1] time = {1}> {
          c = Conv <pads = [1, 1]> (x, kernel)
          t = Transpose <perm = [0, 2, 1]> (c)
          q = MatMul (t, w)
          scores = MatMul (q, c)
          odds = Softmax (scores)
          y = MatMul (odds, t)
          mean = ReduceMean (y, time)
        }""")
    rng = np.random.default_rng(0)
    for name, shape in {"kernel": (32, 8, 3), "w": (32, 32)}.items():
        weights = rng.normal(0, 0.1, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(weights, name))
    return model


@pytest.mark.parametrize(
    ("hints", "sizes"),
    [
        ("--dim batch=1..2 --dim length=1..3", [(1, 1), (2, 3), (1, 2)]),
        ("--dim batch=2..3 --dim length=17..70 --typical length=17", [(2, 17), (3, 70)]),
        ("--typical batch=1 --typical length=1", [(1, 1), (3, 37)]),
        ("--typical batch=0 --typical length=0", [(1, 1), (2, 19)]),
        ("--typical batch=1000 --typical length=100000", [(1, 1), (2, 19)]),
    ],
    ids=["small", "never-one", "typically-one", "typically-empty", "typically-huge"],
)
def test_each_size_in_the_range_is_right(target, hints, sizes):
    library, peer = target.load(layers(), *hints.split()), open_peer(layers())
    rng = np.random.default_rng(1)
    series = [[rng.normal(size=(batch, 8, n)).astype(np.float32)] for batch, n in sizes]
    for [x], outputs in zip(series, library.run_series(series), strict=True):
        for actual, expected in zip(outputs, peer.run(None, {"x": x}), strict=True):
            assert_close(actual, expected, SUMMED)


def test_a_run_outside_the_range_fails_and_says_where(back_end):
    library = back_end.load(ADD, "--dim", "batch=2..4", "--dim", "length=0..5")

    def run(batch, length, biases):
        return library.run([sample(np.float32, batch, length), sample(np.float32, biases, 1)])[0]

    for sizes, message in {
        (1, 3, 1): r"input 'x'.*'batch' is below the range 2\.\.4 .*sizes are 1 and 2",
        (4, 6, 4): r"input 'x'.*'length' is above the range 0\.\.5 .*sizes are 6 and 5",
        (4, 3, 1): r"input 'bias'.*'batch' is below the range 2\.\.4",
    }.items():
        with pytest.raises(LapidaryError, match=message):
            run(*sizes)
    assert run(2, 0, 2).shape == (2, 0)
    assert_close(run(4, 5, 4), sample(np.float32, 4, 5) + sample(np.float32, 4, 1))


def test_an_absent_optional_is_within_any_range():
    model = """g (float[n] x, optional(float[n]) maybe) => (bool given) {
        given = OptionalHasElement (maybe)
    }"""
    assert not harness.run(model, {"x": sample(np.float32, 2)}, "--dim", "n=2..3")[0]
