"""ONNX's own test runner, through `lapidary_onnx.backend`.

With --sweep it runs each case that has one right answer, and else a sample.
"""

import re
import unittest
import warnings

import numpy as np
import onnx.backend.test
import pytest
from onnx import helper
from onnx.backend.test.loader import load_model_tests

from e2e.conformance import suite
from e2e.python.samples import AFFINE, X, Y
from lapidary_onnx import backend
from support import harness

# Beside each 40th, those whose values are no plain tensors.
SAMPLED = (
    r"test_(identity_(opt|sequence)|sequence_insert_at_back|string_concat|cast_FLOAT_to_BFLOAT16)$"
)


# The runner cannot compare a scalar in a sequence, not even with itself.
[UNCOMPARABLE] = suite.named("test_loop16_seq_none")


def list_cases():
    """The kind `real` would download its models."""
    cases = [*load_model_tests(kind="node"), *load_model_tests(kind="simple")]
    left_out = {case.name for case in [*suite.EXCEPTIONS, UNCOMPARABLE]}
    for index, name in enumerate(sorted({case.name for case in cases} - left_out)):
        is_sampled = index % 40 == 0 or re.match(SAMPLED, name)
        yield pytest.param(name, marks=[] if is_sampled else [pytest.mark.sweep])


@pytest.fixture(scope="module")
def runners_tests():
    with warnings.catch_warnings(action="ignore"):
        return onnx.backend.test.BackendTest(backend, __name__).tests


@pytest.mark.parametrize("name", list(list_cases()))
def test_the_standards_runner_passes(name, runners_tests):
    try:
        runners_tests(f"{name}_cpu").debug()
    except unittest.SkipTest as reason:
        pytest.fail(f"the runner skipped it: {reason}")


def test_the_case_that_the_runner_cannot_compare():
    [case] = (case for case in load_model_tests(kind="node") if case.name == UNCOMPARABLE.name)
    [(inputs, expected)] = case.data_sets
    with pytest.raises(TypeError, match="Unable to compare"):
        onnx.backend.test.BackendTest.assert_similar_outputs(expected, expected, 0, 0)
    [actual] = backend.run_model(case.model, inputs)
    assert [y.tolist() for y in actual] == [np.asarray(y).tolist() for y in expected[0]]


def test_inputs_and_outputs_go_by_place_or_by_name():
    prepared = backend.prepare(harness.parse(AFFINE))
    for inputs in (X, [X], {"x": X}):
        outputs = prepared.run(inputs)
        assert (outputs[0] == Y).all() and outputs["twice"].tolist() == [2, 4, 6]


def test_run_node():
    node = helper.make_node("Clip", ["x", "", "high"], ["y"])
    assert (backend.run_node(node, [X, np.float32(2)])[0] == np.minimum(X, 2)).all()
