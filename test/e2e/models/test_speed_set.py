"""Each model, from each exporter and in each type, matches ONNX Runtime on each target."""

import functools

import pytest

import models
from e2e.models import oracle
from engines import Reference

pytestmark = [pytest.mark.products, pytest.mark.full_size]


@functools.cache
def expected_outputs(model):
    return Reference(model.path)(model.inputs())


def check(model, target):
    outputs = target.run(model.fetch().path, list(model.inputs().values()))
    expected = expected_outputs(model.original.fetch())
    assert oracle.mismatches(model, outputs, expected) == []
    if model.name == "yolov8n":
        # The scores share a tensor with boxes some 700 times larger, which would hide errors.
        [actual], [wanted] = outputs, expected.values()
        assert oracle.mismatches(model, [actual[:, 4:]], {"scores": wanted[:, 4:]}) == []


@pytest.mark.parametrize(
    "model", models.select(dict.fromkeys([*models.TIMED_SET, *models.PRECISION_SET])), ids=str
)
def test_matches_onnxruntime(model, target):
    check(model, target)


@pytest.mark.parametrize(
    "model", models.select(models.SPEED_SET, dtypes=["float16", "bfloat16"]), ids=str
)
def test_16_bit_versions(model, back_end):
    check(model, back_end)
