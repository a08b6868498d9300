"""Real models under QEMU, with inputs that are small enough for it."""

import pytest

import models
import samples
from e2e.models import oracle
from e2e.models.test_cuda import BATCH, IMAGE_SIZE, shrink
from engines import Reference


@pytest.mark.parametrize("model", models.select(["resnet18"], ["torchscript"]), ids=str)
def test_small_images(model, arm, tmp_path_factory):
    # Both CPUs get the same file, and so the same library.
    path = shrink(model, tmp_path_factory.getbasetemp())
    images = samples.standardized_photographs(BATCH, IMAGE_SIZE)
    outputs = arm.load(path).run([images], threads=2)
    assert oracle.mismatches(model, outputs, Reference(path)({"input": images})) == []


def check_short_sentences(model, target):
    """One session of one library serves both shapes."""
    shapes = (2, 7), (1, 3)
    series = [samples.encoder_inputs(models.MINILM_REPOSITORY, *shape) for shape in shapes]
    results = target.load(model.fetch().path).run_series(series, threads=2)
    reference = Reference(model.path)
    for inputs, outputs in zip(series, results, strict=True):
        assert oracle.mismatches(model, outputs, reference(inputs)) == []


@pytest.mark.parametrize("model", models.select(["minilm"]), ids=str)
def test_short_sentences(model, arm):
    check_short_sentences(model, arm)


@pytest.mark.parametrize("model", models.select(["minilm_int8"]), ids=str)
def test_short_sentences_in_int8(model, arm_level):
    check_short_sentences(model, arm_level)
