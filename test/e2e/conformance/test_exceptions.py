"""The cases that are rejected, and those whose stored outputs no runtime need give."""

import numpy as np
import pytest
from onnx.reference import ReferenceEvaluator
from onnx.reference.op_run import OpRun

from e2e.conformance import suite
from support import harness
from support.numerics import assert_close, info_of
from support.peer import ask_peer

RUNS = 1000
# A mean is this many standard deviations off once in 500 million times.
DEVIATIONS = 6


@pytest.mark.parametrize("case", suite.REJECTED, ids=suite.name_of)
def test_is_rejected_with_a_way_out(case, back_end, tally):
    tally("cases are rejected with a way out")
    error, advice, *_ = harness.rejection(case.model, *back_end.options).splitlines()
    assert "error: node" in error
    assert "ImageDecoder" in error
    assert advice.startswith("  note: ")


@pytest.mark.parametrize("case", suite.UNDEFINED, ids=suite.name_of)
def test_casts_agree_within_the_range(case, back_end, tally):
    tally("cases give the suite's outputs where the spec defines them")
    [x, *_], [stored], [y] = case.inputs, case.expected, case.run(back_end)
    limits = info_of(stored.dtype)
    fits = (x >= limits.min) & (x <= limits.max)
    assert 0 < fits.sum() < fits.size
    assert_close(y[fits], stored[fits])


def invert_transform(case):
    x = case.inputs[0]
    exact = np.fft.ifft(np.float64(x[..., 0]) + 1j * np.float64(x[..., 1]), axis=1)
    return [np.float32(np.stack([exact.real, exact.imag], -1))]


def evaluate(case, new_ops=None):
    feeds = {port.name: x for port, x in zip(case.model.graph.input, case.inputs, strict=True)}
    return ReferenceEvaluator(case.model, new_ops=new_ops).run(None, feeds)


class Softmax(OpRun):
    """Rounds only its result."""

    def _run(self, x, axis):
        weights = np.exp(np.float64(x))
        return ((weights / weights.sum(axis, keepdims=True)).astype(x.dtype),)


ORACLES = {
    **dict.fromkeys(suite.MISROUNDED, invert_transform),
    **dict.fromkeys(suite.CANCELLED, evaluate),
    **dict.fromkeys(suite.OVERROUNDED, lambda case: evaluate(case, [Softmax])),
    **dict.fromkeys(suite.MISCOUNTED, lambda case: ask_peer(case.model, case.inputs)),
}


@pytest.mark.parametrize("case", ORACLES, ids=suite.name_of)
def test_gives_what_its_model_computes(case, back_end, tally):
    tally("cases give what their models compute, which the suite's outputs miss")
    [right], [stored], [y] = ORACLES[case](case), case.expected, case.run(back_end)
    assert not case.tolerance.accepts(right, stored).all()
    assert_close(y, right, case.tolerance)


def draw(case, target):
    """Returns each output of many runs of one session, stacked."""
    runs = target.load(case.model).run_series([case.inputs] * RUNS)
    outputs = [np.stack(arrays) for arrays in zip(*runs, strict=True)]
    kinds = [(y.dtype, y.shape) for y in case.expected]
    assert [(y.dtype, y.shape[1:]) for y in outputs] == kinds
    return outputs


def assert_frequency(events, probability):
    deviation = np.sqrt(probability * (1 - probability) / RUNS)
    assert np.all(abs(events.mean(axis=0) - probability) <= DEVIATIONS * deviation)


@pytest.mark.random
@pytest.mark.parametrize("case", suite.BERNOULLI, ids=suite.name_of)
def test_bernoulli(case, back_end, tally):
    tally("cases have the right distribution")
    [probability], [y] = case.inputs, draw(case, back_end)
    assert set(np.unique(y)) == {0, 1}
    # ONNX's function body for Bernoulli compares the wrong way round.
    assert_frequency(y, 1 - probability if "expanded" in case.name else probability)


@pytest.mark.random
@pytest.mark.parametrize("case", suite.DROPOUT, ids=suite.name_of)
def test_dropout(case, back_end, tally):
    tally("cases have the right distribution")
    [x, ratio, _], [y, *masks] = case.inputs, draw(case, back_end)
    kept = y != 0
    assert_frequency(kept, 1 - ratio)
    np.testing.assert_allclose(y, kept * x / (1 - ratio), rtol=1e-6)
    assert all((mask == kept).all() for mask in masks)
