"""Repeatable inputs that resemble real ones: synthetic photographs and tokenized prose."""

import textwrap

import numpy as np
from huggingface_hub import hf_hub_download
from PIL import Image, ImageDraw
from tokenizers import Tokenizer

from tensors import Array, Tensors

PROSE = (
    "A lapidary cuts a rough stone in stages. She first studies it under a lamp, looking for "
    "cracks and for the direction in which its colour is deepest. Then she saws away the waste, "
    "glues what is left to a brass rod, and grinds the facets one at a time against a spinning "
    "wheel. Each angle is set to a tenth of a degree, because light that meets a facet too "
    "steeply leaks out of the back instead of returning to the eye. Polishing takes the longest. "
    "By evening, two thirds of the weight has gone down the drain as grey mud, and what remains "
    "is worth ten times as much as it was in the morning. Nobody who wears it will think of her. "
)


def photographs(batch: int, size: int, seed: int = 0) -> Array:
    """RGB images in [0, 1] with detail at every scale, where white noise would average out."""
    rng = np.random.default_rng(seed)
    images = np.zeros((batch, 3, size, size))
    for cell in (1, 2, 4, 8, 16, 32, 64):
        cells = -(-size // cell)
        brightness = rng.normal(size=(batch, 1, cells, cells))
        colour = brightness + 0.5 * rng.normal(size=(batch, 3, cells, cells))
        images += colour.repeat(cell, axis=2).repeat(cell, axis=3)[:, :, :size, :size]
    return np.clip(0.5 + images / 13, 0, 1).astype(np.float32)


def standardized_photographs(batch: int, size: int, seed: int = 0) -> Array:
    """Photographs with about the zero mean and unit variance that classifiers are trained on."""
    return (photographs(batch, size, seed) - np.float32(0.5)) / np.float32(0.225)


def page(size: int) -> Array:
    """An RGB image in [0, 1] of PROSE, in black on white."""
    image = Image.new("RGB", (size, size), "white")
    ImageDraw.Draw(image).text((20, 20), textwrap.fill(PROSE, 50), "black", font_size=size // 28)
    return np.asarray(image, np.float32).transpose(2, 0, 1)[None].copy() / np.float32(255)


def token_ids(repository: str, batch: int, length: int) -> Array:
    """Consecutive stretches of PROSE, repeated as needed, in a Hugging Face model's vocabulary."""
    tokenizer = Tokenizer.from_file(hf_hub_download(repository, "tokenizer.json"))
    tokenizer.no_padding()
    tokenizer.no_truncation()
    return np.resize(np.array(tokenizer.encode(PROSE).ids, np.int64), (batch, length))


def encoder_inputs(repository: str, batch: int, length: int) -> Tensors:
    """The inputs of a BERT-like model: two segments, and more padding in each further row."""
    positions = np.arange(length)
    used = np.maximum(1, length - length // 8 - np.arange(batch))
    mask = (positions < used[:, None]).astype(np.int64)
    return {
        "input_ids": token_ids(repository, batch, length) * mask,
        "attention_mask": mask,
        "token_type_ids": (positions > length // 2) * mask,
    }
