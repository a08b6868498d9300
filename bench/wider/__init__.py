"""The wider speed sets: language models, open shapes, other layers, and models that test memory.

A recipe names a function of this package that writes the model and returns its sample inputs.
They are imported late, as each needs libraries that take seconds to load.
"""

import importlib
from pathlib import Path

from tensors import Tensors

# The networks of the speed set that are exported with fixed shapes there.
OPENED = "resnet18", "resnet50", "mobilenetv2", "efficientnet_b0", "yolov8n", "bert", "vit"
ATTENTION = "attention_products", "attention_onnx", "attention_contrib"

# For each model, the tool that writes it and its recipe.
RECIPES = {
    "smollm2_genai": ("genai", "decoders.smollm2_genai"),
    "smollm2_optimum": ("optimum", "decoders.smollm2_optimum"),
    "llama_1b_genai": ("genai", "decoders.llama_1b_genai"),
    "whisper_merged_int8": ("onnxruntime", "quantized.whisper_merged_int8"),
    "mlp_qdq_int8": ("seeded", "quantized.mlp_qdq_int8"),
    "mlp_qdq_int4": ("onnxruntime", "quantized.mlp_qdq_int4"),
    **{f"{name}_open": ("torchscript", "open_shapes.opened") for name in OPENED},
    "unet": ("torchscript", "open_shapes.unet"),
    "rapidocr_detector": ("published", "open_shapes.rapidocr_detector"),
    **dict.fromkeys(("swin_t", "resnext50_32x4d"), ("dynamo", "other_layers.classifier")),
    "r3d_18": ("dynamo", "other_layers.r3d_18"),
    "bidirectional_lstm": ("torchscript", "other_layers.bidirectional_lstm"),
    "super_resolution": ("dynamo", "other_layers.super_resolution"),
    **dict.fromkeys(ATTENTION, ("seeded", "layers.attention")),
    "convolutions": ("seeded", "layers.convolutions"),
}


def make(name: str, path: Path) -> Tensors:
    """Writes a model to `path`, and returns its sample inputs."""
    module, function = RECIPES[name][1].split(".")
    inputs: Tensors = getattr(importlib.import_module(f"wider.{module}"), function)(path)
    return inputs
