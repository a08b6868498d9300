"""One portable library serves every batch size and length, unless they are fixed."""

import numpy as np
import pytest

import models
import samples
import tensors
import toolchain
from engines import Reference
from support.binding import LapidaryError, LoadedLibrary

minilm = pytest.mark.parametrize("model", models.select(["minilm"]), ids=str)
distilgpt2 = pytest.mark.parametrize("model", models.select(["distilgpt2"]), ids=str)
whisper = pytest.mark.parametrize("model", models.select(["whisper_merged"]), ids=str)

ENCODER_INPUTS = "input_ids", "attention_mask", "token_type_ids"
DECODING_STEPS = 4


def sentences(batch, length):
    return samples.encoder_inputs(models.MINILM_REPOSITORY, batch, length)


def run(session, inputs, names):
    session.set_inputs(*inputs.values())
    session.run()
    return {name: session.output(index) for index, name in enumerate(names)}


def mismatches(session, reference, inputs):
    expected = reference(inputs)
    return tensors.mismatches(run(session, inputs, list(expected)), expected)


@minilm
def test_one_library_serves_any_shape(model, scratch):
    library = toolchain.compile_shared(model.fetch(), scratch)
    reference = Reference(model.path)
    # Sizes grow, shrink and recur, which a stale arena or a stale plan would not survive.
    shapes = (1, 128), (1, 1), (3, 17), (2, 64), (5, 1), (1, 512), (8, 33), (1, 7), (1, 128)
    with LoadedLibrary(library).session() as session:
        for shape in shapes:
            assert mismatches(session, reference, sentences(*shape)) == [], shape
        # These break the hints in the names of the dimensions, and broadcast.
        inputs = sentences(3, 17)
        for name, cut in ("attention_mask", np.s_[:1]), ("token_type_ids", np.s_[:1, :1]):
            assert mismatches(session, reference, inputs | {name: inputs[name][cut]}) == [], name


@minilm
@pytest.mark.parametrize(
    ("options", "served", "refused"),
    [
        pytest.param(["--dim", "batch_size=2"], [(2, 19), (2, 40)], [(1, 19)], id="one-dim"),
        pytest.param(
            ["--dim", "batch_size=1", "--dim", "sequence_length=48"],
            [(1, 48)],
            [(2, 48), (1, 47)],
            id="both-dims",
        ),
        pytest.param(
            [word for name in ENCODER_INPUTS for word in ("--shape", f"{name}=3x21")],
            [(3, 21)],
            [(1, 21), (3, 22)],
            id="shapes",
        ),
    ],
)
def test_fixed_dimensions(model, options, served, refused, scratch):
    library = toolchain.compile_shared(model.fetch(), scratch, "--cpu", "native", *options)
    reference = Reference(model.path)
    with LoadedLibrary(library).session() as session:
        for shape in refused:
            with pytest.raises(LapidaryError):
                run(session, sentences(*shape), [])
        for shape in served:
            assert mismatches(session, reference, sentences(*shape)) == [], shape


def next_step(inputs, outputs, tokens):
    """The inputs that follow a decoding step. The cache is the step's outputs, not a copy."""
    step = {
        "input_ids": tokens,
        "attention_mask": np.hstack([inputs["attention_mask"], np.ones_like(tokens)]),
        "position_ids": inputs["position_ids"] + 1,
    }
    for name, cache in outputs.items():
        if name.startswith("present."):
            step[name.replace("present.", "past_key_values.")] = cache
    return step


def short_batch(inputs, batch, past):
    """Several different sequences, cut from the end of the one sample's cache."""
    rows = np.arange(batch)[:, None]
    step = {
        "input_ids": inputs["input_ids"] + rows,
        "attention_mask": (np.arange(past + 1) >= rows).astype(np.int64),
        "position_ids": past - rows,
    }
    for name, cache in inputs.items():
        if name.startswith("past_key_values."):
            step[name] = np.concatenate(np.split(cache[:, :, -batch * past :], batch, axis=2))
    return step


@distilgpt2
def test_decoding_feeds_on_its_own_cache(model, scratch):
    library = toolchain.compile_shared(model.fetch(), scratch)
    reference = Reference(model.path)
    sample = model.inputs()
    with LoadedLibrary(library).session() as session:
        for start in sample, short_batch(sample, batch=3, past=5):
            ours = theirs = start
            for step in range(DECODING_STEPS):
                expected = reference(theirs)
                actual = run(session, ours, list(expected))
                assert tensors.mismatches(actual, expected) == [], f"step {step}"
                # Both take the same tokens, so that a near tie cannot send them apart.
                tokens = expected["logits"].argmax(axis=-1)
                ours, theirs = next_step(ours, actual, tokens), next_step(theirs, expected, tokens)


def next_whisper_step(inputs, outputs, tokens):
    """Only the first step gives the encoder's keys and values, so those are kept."""
    step = inputs | {"input_ids": tokens, "use_cache_branch": np.array([True])}
    for name, cache in outputs.items():
        past = name.replace("present.", "past_key_values.")
        if ".decoder." in name:
            step[past] = cache
        elif ".encoder." in name and not inputs["use_cache_branch"]:
            step[past] = cache.copy()
    return step


@whisper
@pytest.mark.parametrize(("batch", "cache_batch"), [(1, 1), (2, 0)])
def test_a_merged_decoder_starts_with_an_empty_cache(model, batch, cache_batch, scratch):
    """With a batch of 0, the caches of the first step break the hint in `batch_size`."""
    library = toolchain.compile_shared(model.fetch(), scratch, "--cpu", "native")
    reference = Reference(model.path)
    ours = theirs = {
        name: x if x.ndim == 1 else x.repeat(cache_batch if "past" in name else batch, axis=0)
        for name, x in model.inputs().items()
    }
    with LoadedLibrary(library).session() as session:
        for step in range(DECODING_STEPS):
            expected = reference(theirs)
            actual = run(session, ours, list(expected))
            assert tensors.mismatches(actual, expected) == [], f"step {step}"
            tokens = expected["logits"][:, -1:].argmax(axis=-1)
            ours = next_whisper_step(ours, actual, tokens)
            theirs = next_whisper_step(theirs, expected, tokens)
