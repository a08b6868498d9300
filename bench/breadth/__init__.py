"""The breadth set: models of many kinds, which must compile as their makers' tools write them.

A recipe names a function of this package that writes the model and returns its sample inputs.
They are imported late, as each needs libraries that take seconds to load.
"""

import importlib
from dataclasses import dataclass
from pathlib import Path

from tensors import Tensors

LIGHT_MODELS = (
    "bvlc_alexnet",
    "densenet121",
    "inception_v1",
    "inception_v2",
    "resnet50",
    "shufflenet",
    "squeezenet",
    "vgg19",
    "zfnet512",
)
PIPELINES = ("linear", "svm", "forest", "one_hot", "tfidf")


@dataclass(frozen=True)
class Recipe:
    source: str
    function: str
    # What gives the expected outputs for the inputs, in place of ONNX Runtime.
    oracle: str | None = None


RECIPES = {
    "whisper_encoder": Recipe("torchscript", "speech.whisper_encoder"),
    "whisper_decoder": Recipe("torchscript", "speech.whisper_decoder"),
    "whisper_merged": Recipe("published", "speech.whisper_merged"),
    "t5_encoder": Recipe("torchscript", "language.t5_encoder"),
    "t5_decoder": Recipe("torchscript", "language.t5_decoder"),
    "detr": Recipe("torchscript", "vision.detr"),
    "wav2vec2": Recipe("torchscript", "speech.wav2vec2"),
    "piper": Recipe("published", "voices.piper"),
    "kokoro": Recipe("published", "voices.kokoro"),
    "kokoro_cut": Recipe("edited", "voices.kokoro_cut"),
    "silero_vad": Recipe("published", "voices.silero_vad"),
    "mask_rcnn": Recipe("torchscript", "vision.mask_rcnn", "vision.mask_rcnn_outputs"),
    "ssdlite": Recipe("torchscript", "vision.ssdlite"),
    "bert_fused": Recipe("onnxruntime", "language.bert_fused"),
    "smollm2_4bit": Recipe("onnxruntime", "language.smollm2_4bit"),
    **{f"sklearn_{name}": Recipe("skl2onnx", f"pipelines.{name}") for name in PIPELINES},
    **{f"light_{name}": Recipe("seeded", "light.seed") for name in LIGHT_MODELS},
}


def call(function: str, argument: Path | Tensors) -> Tensors:
    module, name = function.split(".")
    tensors: Tensors = getattr(importlib.import_module(f"breadth.{module}"), name)(argument)
    return tensors


def make(name: str, path: Path, data_set: Path) -> Tensors:
    """Writes a model to `path` and its expected outputs to `data_set`, and returns its inputs."""
    from breadth import oracle

    recipe = RECIPES[name]
    inputs = call(recipe.function, path)
    outputs = call(recipe.oracle, inputs) if recipe.oracle else oracle.ask_onnxruntime(path, inputs)
    oracle.save_outputs(outputs, data_set)
    return inputs
