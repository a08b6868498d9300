"""One library agrees with ONNX Runtime at sizes that grow and shrink from run to run."""

import numpy as np
import pytest

import models
import samples
import tensors
import toolchain
import wider
from engines import onnxruntime_session
from support.binding import LoadedLibrary
from wider import layers

# Batches, heights and widths. Networks that join two scales need multiples of 32.
IMAGES = (1, 224, 224), (3, 32, 96), (1, 480, 352), (2, 64, 32)
ODD_IMAGES = (1, 131, 77), (2, 33, 250)


def images(*sizes):
    return [[samples.photographs(n, max(h, w))[:, :, :h, :w].copy()] for n, h, w in sizes]


def series_for(name):
    if name == "bert_open":
        sizes = (1, 128), (3, 17), (1, 512), (2, 1)
        return [[*samples.encoder_inputs(models.MINILM_REPOSITORY, *x).values()] for x in sizes]
    if name == "vit_open":
        # Its table of positions fixes the number of patches.
        return images((1, 224, 224), (3, 224, 224), (1, 112, 448))
    if name == "rapidocr_detector":
        # Without the margin, so that each crop has text to find.
        page = 2 * samples.page(736)[:, :, 20:, 20:] - 1
        return [[page[:, :, :h, :w].repeat(n, axis=0)] for n, h, w in IMAGES]
    if name in wider.ATTENTION:
        return [[*layers.attention_inputs(tokens).values()] for tokens in (128, 1, 1500, 37)]
    if name.startswith("mlp_qdq"):
        random = np.random.default_rng(1)
        return [[random.standard_normal((rows, 2048), np.float32)] for rows in (1, 3, 130)]
    return images(*IMAGES, *([] if name in ("unet", "yolov8n_open") else ODD_IMAGES))


NAMES = [name for name in wider.RECIPES if name not in models.LANGUAGE_SET]


@pytest.mark.parametrize("model", models.select(NAMES), ids=str)
def test_one_library_serves_every_size(model, scratch):
    library = LoadedLibrary(toolchain.compile_shared(model.fetch(), scratch, "--cpu", "native"))
    # Its optimizer would round the activations that meet narrow weights to int8.
    reference = onnxruntime_session(model.path, optimize=False)
    with library.session() as session:
        for inputs in series_for(model.name):
            expected = reference.run(None, dict(zip(model.inputs(), inputs, strict=True)))
            actual = session.evaluate(inputs)
            problems = tensors.mismatches(dict(enumerate(actual)), dict(enumerate(expected)))
            assert problems == [], inputs[0].shape
