"""A decoder agrees with ONNX Runtime over several steps, however its cache is kept."""

import shutil

import numpy as np
import onnx
import pytest

import decoding
import models
import tensors
from decoding import FedBack, InOneBuffer, LapidaryRunner, WithState
from support import harness

DECODERS = models.select(models.LANGUAGE_SET)
FROM_GENAI = [model for model in DECODERS if model.exporter == "genai"]
# The tokens that a step keeps, and those that it appends. The cache grows, is cut, and starts anew.
STEPS = (0, 17), (17, 1), (18, 1), (19, 70), (89, 1), (40, 1), (41, 1), (0, 3), (3, 1)
# After its first step, Whisper's decoder takes one token at a time.
WHISPER_STEPS = (0, 4), (4, 1), (5, 1), (6, 1), (5, 1), (0, 33), (33, 1)


def decode(model, decoder):
    """The last token's logits, by step."""
    text, logits = decoding.text_for(model, 100), {}
    for start, count in WHISPER_STEPS if decoding.is_whisper(model) else STEPS:
        decoder.prepare(text[:, start : start + count], start)
        decoder.run()
        logits[f"step {len(logits)}"] = decoder.outputs(["logits"])["logits"]
    return logits


def unrounded(model, scratch):
    """The model's file without accuracy_level, whose rounding would hide a small error."""
    if model.fetch() not in FROM_GENAI:
        return model.path
    proto = onnx.load(model.path, load_external_data=False)
    for node in proto.graph.node:
        for attribute in node.attribute:
            if attribute.name == "accuracy_level":
                attribute.i = 0
    onnx.save(proto, scratch / model.path.name)
    shutil.copy(f"{model.path}.data", scratch)
    return scratch / model.path.name


def build(file, scratch, *options):
    harness.lapidary("compile", file, "-o", scratch, "--emit=shared", "--cpu=native", *options)
    return scratch / f"lib{file.stem}.so"


def check(model, scratch, kind, *options, **settings):
    file = unrounded(model, scratch)
    actual = decode(model, kind(build(file, scratch, *options), model.inputs(), 2, **settings))
    expected = decode(model, decoding.reference(file, model.inputs()))
    tolerance = tensors.TOLERANCE if model in FROM_GENAI else model.tolerance
    assert tensors.mismatches(actual, expected, tolerance) == []


@pytest.mark.parametrize("model", DECODERS, ids=str)
def test_with_state(model, scratch):
    check(model, scratch, WithState, *decoding.state_options(model))


@pytest.mark.parametrize("model", DECODERS, ids=str)
def test_presents_fed_back(model, scratch):
    check(model, scratch, FedBack, runner=LapidaryRunner)


@pytest.mark.parametrize("model", FROM_GENAI, ids=str)
def test_past_and_present_in_one_buffer(model, scratch):
    check(model, scratch, InOneBuffer, runner=LapidaryRunner, capacity=100)


@pytest.mark.parametrize("model", FROM_GENAI, ids=str)
def test_int8_activations_lose_about_as_much_as_in_onnxruntime(model, scratch):
    """Two roundings differ by chance, so each is measured from the unrounded logits."""
    inputs = model.fetch().inputs()
    library = build(model.path, scratch, *decoding.state_options(model))
    decoders = (
        WithState(library, inputs, 2),
        decoding.reference(model.path, inputs),
        decoding.reference(unrounded(model, scratch), inputs),
    )
    ours, theirs, exact = (np.array([*decode(model, x).values()]) for x in decoders)
    assert np.linalg.norm(ours - exact) <= 1.5 * np.linalg.norm(theirs - exact)
