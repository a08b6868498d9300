"""Makes each model's real inputs in the cache, and prints their folders.

They lie in $LAPIDARY_CACHE/samples/NAME/calibration/ and held_out/, as test_data_set_N/. Those
that are held out have the float32 reference's outputs beside them.
"""

import argparse
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from pathlib import Path

import numpy as np
from PIL.Image import Resampling

import models
import tensors
from cache import cache_directory, staged
from command_line import add_models_option, log
from engines import Reference
from models import Model
from narrow import photographs, prose
from tensors import Tensors

CALIBRATION_COUNT, HELD_OUT_COUNT = 32, 16
TOKENS = 128


def images(
    held_out: bool,
    count: int,
    *,
    name: str,
    size: int,
    resampling: Resampling,
    mean: Sequence[float] = (0,),
    deviation: Sequence[float] = (1,),
) -> Iterator[Tensors]:
    shift, scale = (np.array(x, np.float32)[:, None, None] for x in (mean, deviation))
    for crop in photographs.crops(held_out, count, size, resampling):
        yield {name: ((crop - shift) / scale)[None]}


def passages(held_out: bool, count: int, *, repository: str) -> Iterator[Tensors]:
    """The inputs of a BERT-like model, padded with its token 0."""
    for tokens in prose.whole_sentences(repository, held_out, count, TOKENS):
        ids = np.pad(np.array([tokens], np.int64), [(0, 0), (0, TOKENS - len(tokens))])
        mask = (np.arange(TOKENS)[None] < len(tokens)).astype(np.int64)
        yield {"input_ids": ids, "attention_mask": mask, "token_type_ids": np.zeros_like(ids)}


def decoding_steps(held_out: bool, count: int, *, repository: str) -> Iterator[Tensors]:
    """An article's next token, with the cache that PyTorch computes for those before it."""
    import torch
    from transformers import AutoModel

    from kv_cache import by_layer, tensors_in

    model = AutoModel.from_pretrained(repository, dtype=torch.float32).eval()
    for tokens in prose.openings(repository, held_out, count, TOKENS + 1):
        ids = np.array([tokens], np.int64)
        with torch.no_grad():
            cache = model(torch.from_numpy(ids[:, :-1]), use_cache=True).past_key_values
        yield {
            "input_ids": ids[:, -1:],
            "attention_mask": np.ones_like(ids),
            "position_ids": np.array([[TOKENS]], np.int64),
            **{f"past_key_values.{name}": x for name, x in by_layer(tensors_in(cache)).items()},
        }


for_timm = partial(
    images,
    name="input",
    size=224,
    resampling=Resampling.BICUBIC,
    mean=(0.485, 0.456, 0.406),
    deviation=(0.229, 0.224, 0.225),
)
bilinear = partial(images, resampling=Resampling.BILINEAR)

# Each preprocesses as its model was trained.
RECIPES: dict[str, Callable[[bool, int], Iterator[Tensors]]] = {
    **dict.fromkeys(("resnet18", "resnet50", "mobilenetv2_timm", "efficientnet_b0_timm"), for_timm),
    "yolov8n": partial(bilinear, name="images", size=640),
    "minilm": partial(passages, repository=models.MINILM_REPOSITORY),
    "bert": partial(passages, repository="google-bert/bert-base-uncased"),
    "vit": partial(bilinear, name="pixel_values", size=224, mean=(0.5,), deviation=(0.5,)),
    "distilgpt2": partial(decoding_steps, repository="distilbert/distilgpt2"),
}


def fetch(model: Model) -> Path:
    directory = cache_directory() / "samples" / model.name
    if not directory.exists():
        log(f"{model.name}: making samples")
        recipe, reference = RECIPES[model.name], Reference(model.fetch().path)
        with staged(directory) as stage:
            for index, inputs in enumerate(recipe(False, CALIBRATION_COUNT)):
                tensors.save(stage / "calibration" / f"test_data_set_{index}", "input", inputs)
            for index, inputs in enumerate(recipe(True, HELD_OUT_COUNT)):
                data_set = stage / "held_out" / f"test_data_set_{index}"
                tensors.save(data_set, "input", inputs)
                tensors.save(data_set, "output", reference(inputs))
    return directory


def calibration_folder(model: Model) -> Path:
    return fetch(model) / "calibration"


def calibration_inputs(model: Model) -> list[Tensors]:
    folder = calibration_folder(model)
    return [tensors.load(folder / f"test_data_set_{i}", "input") for i in range(CALIBRATION_COUNT)]


def held_out_sets(model: Model) -> list[Path]:
    return [fetch(model) / "held_out" / f"test_data_set_{i}" for i in range(HELD_OUT_COUNT)]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_models_option(parser, models.PRECISION_SET, only=True)
    for model in models.select(parser.parse_args().models, ["dynamo"]):
        print(model.fetch().path, calibration_folder(model), held_out_sets(model)[0].parent)


if __name__ == "__main__":
    main()
