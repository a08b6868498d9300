"""The PyTorch side of each model: its weights, its sample inputs, and its export to ONNX.

Each builder imports its own library, as any one of them takes seconds to load.
"""

import os
import tempfile
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

import samples
from tensors import Array, Tensors

TOKENS = 128


@dataclass
class Network:
    module: nn.Module
    inputs: Tensors
    outputs: list[str]
    # For each input or output with symbolic dimensions, their names by axis.
    dynamic_axes: dict[str, dict[int, str]] = field(default_factory=dict)


class Positional(nn.Module):  # type: ignore[misc]
    """Gives a Hugging Face model the tensors-in, tensors-out signature that exporters need."""

    def __init__(self, model: nn.Module, call: Callable[..., Any]) -> None:
        super().__init__()
        self.model = model
        self.call = call

    def forward(self, *inputs: torch.Tensor) -> Any:
        return self.call(self.model, *inputs)


def calibrate(module: nn.Module, images: Array) -> None:
    """Gives each BatchNorm of an untrained network the statistics of the data that reaches it.

    Scales and shifts vary by channel so that a kernel which mixes channels up shows. The shifts
    are positive since a random network of centred activations is chaotic: it amplifies rounding
    errors until two correct engines disagree.
    """
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm2d):
            norm.reset_running_stats()
            norm.momentum = 1.0
            nn.init.uniform_(norm.weight, 0.5, 1.0)
            nn.init.uniform_(norm.bias, 0.25, 1.0)
    module.train()
    with torch.no_grad():
        module(torch.from_numpy(images))
    module.eval()


def resnet(repository: str, batch: int = 1) -> Network:
    import timm

    module = timm.create_model(f"hf-hub:{repository}", pretrained=True)
    return Network(module, {"input": samples.standardized_photographs(batch, 224)}, ["logits"])


def torchvision_classifier(architecture: str) -> Network:
    import torchvision

    module = torchvision.models.get_model(architecture, weights=None)
    calibrate(module, samples.standardized_photographs(8, 224, seed=1))
    return Network(module, {"input": samples.standardized_photographs(1, 224)}, ["logits"])


def yolov8n() -> Network:
    with tempfile.TemporaryDirectory() as settings:
        # Left alone, Ultralytics goes online, installs packages and writes to the home directory.
        os.environ.update(YOLO_OFFLINE="true", YOLO_AUTOINSTALL="false", YOLO_CONFIG_DIR=settings)
        os.environ["YOLO_VERBOSE"] = "false"
        from ultralytics.nn.modules import C2f
        from ultralytics.nn.tasks import DetectionModel

    module = DetectionModel("yolov8n.yaml", verbose=False)
    head = module.model[-1]
    # The initial weights and biases give the same box and a score near 0 at every anchor.
    for branch in (*head.cv2, *head.cv3):
        nn.init.kaiming_normal_(branch[-1].weight)
        nn.init.normal_(branch[-1].bias, std=0.5)
    calibrate(module, samples.photographs(2, 640, seed=1))

    # What `yolo export format=onnx` does before it calls PyTorch's exporter.
    module.fuse(verbose=False)
    head.export, head.format = True, "onnx"
    for block in module.modules():
        if isinstance(block, C2f):
            block.forward = block.forward_split
    images = samples.photographs(1, 640)
    module(torch.from_numpy(images))  # Caches the anchors, so that they export as constants.
    return Network(module, {"images": images}, ["output0"])


def bert() -> Network:
    from transformers import BertModel

    def encode(model: nn.Module, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> Any:
        result = model(input_ids=ids, attention_mask=mask, token_type_ids=types)
        return result.last_hidden_state, result.pooler_output

    repository = "google-bert/bert-base-uncased"
    return Network(
        Positional(BertModel.from_pretrained(repository), encode),
        samples.encoder_inputs(repository, 1, TOKENS),
        ["last_hidden_state", "pooler_output"],
    )


def vit() -> Network:
    from transformers import ViTForImageClassification

    model = ViTForImageClassification.from_pretrained("google/vit-base-patch16-224")
    return Network(
        Positional(model, lambda model, pixels: model(pixel_values=pixels).logits),
        {"pixel_values": 2 * samples.photographs(1, 224) - 1},
        ["logits"],
    )


def distilgpt2() -> Network:
    """One decoding step after a left-padded prompt, with the input names that Optimum uses."""
    from transformers import DynamicCache, GPT2LMHeadModel

    def step(model: nn.Module, *inputs: torch.Tensor) -> list[torch.Tensor]:
        ids, mask, positions, *past = inputs
        cache = DynamicCache()
        for layer, (keys, values) in enumerate(zip(past[::2], past[1::2], strict=True)):
            cache.update(keys, values, layer)
            # The update concatenates to an empty tensor, which would be traced into the graph.
            cache.layers[layer].keys, cache.layers[layer].values = keys, values
        result = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return [result.logits, *(t for layer in cache.layers for t in (layer.keys, layer.values))]

    repository = "distilbert/distilgpt2"
    model = GPT2LMHeadModel.from_pretrained(repository).eval()
    ids = samples.token_ids(repository, 1, TOKENS + 1)
    mask = np.ones_like(ids)
    mask[:, :5] = 0
    positions = np.maximum(mask.cumsum(axis=1) - 1, 0)
    with torch.no_grad():
        _, *past = step(model, *(torch.from_numpy(a[:, :-1]) for a in (ids, mask, positions)))

    inputs = {"input_ids": ids[:, -1:], "attention_mask": mask, "position_ids": positions[:, -1:]}
    outputs = ["logits"]
    axes = {name: {0: "batch"} for name in (*inputs, *outputs)}
    axes["attention_mask"][1] = "total"
    for index, tensor in enumerate(past):
        suffix = f"{index // 2}.{('key', 'value')[index % 2]}"
        inputs[f"past_key_values.{suffix}"] = tensor.contiguous().numpy()
        outputs.append(f"present.{suffix}")
        axes[f"past_key_values.{suffix}"] = {0: "batch", 2: "past"}
        axes[f"present.{suffix}"] = {0: "batch", 2: "total"}
    return Network(Positional(model, step), inputs, outputs, axes)


def perceptron() -> Network:
    layers = nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4)
    return Network(nn.Sequential(*layers), {"input": torch.randn(1, 32).numpy()}, ["output"])


BUILDERS: dict[str, Callable[[], Network]] = {
    "resnet18": partial(resnet, "timm/resnet18.a1_in1k"),
    "resnet50": partial(resnet, "timm/resnet50.a1_in1k"),
    "mobilenetv2": partial(torchvision_classifier, "mobilenet_v2"),
    "efficientnet_b0": partial(torchvision_classifier, "efficientnet_b0"),
    "yolov8n": yolov8n,
    "bert": bert,
    "vit": vit,
    "distilgpt2": distilgpt2,
    "resnet50_batch8": partial(resnet, "timm/resnet50.a1_in1k", batch=8),
    "perceptron": perceptron,
}


def export(name: str, exporter: str, path: Path) -> Tensors:
    """Writes a model with the "torchscript" or "dynamo" exporter, and returns its sample inputs."""
    torch.manual_seed(0)
    network = BUILDERS[name]()
    examples = [torch.from_numpy(array) for array in network.inputs.values()]
    options: dict[str, Any]
    if exporter == "torchscript":
        options = {"dynamo": False, "opset_version": 17, "dynamic_axes": network.dynamic_axes}
    else:
        options = {"dynamo": True, "verbose": False}
        if network.dynamic_axes:
            # torch.export takes a dimension of 1 for a constant, so it is shown a batch of 2.
            examples = [torch.cat([example, example]) for example in examples]
            options["dynamic_shapes"] = (tuple(network.dynamic_axes[n] for n in network.inputs),)
    with torch.no_grad():
        torch.onnx.export(
            network.module.eval(),
            tuple(examples),
            path,
            input_names=list(network.inputs),
            output_names=network.outputs,
            **options,
        )
    return network.inputs
