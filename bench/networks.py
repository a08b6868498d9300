"""The PyTorch side of each timed model: its weights and its sample inputs.

Each builder imports its own library, as any one of them takes seconds to load.
"""

import os
import tempfile
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import nn

import samples
from exporting import Network, Positional, calibrate
from kv_cache import add_cache, by_layer, cache_of, tensors_in

TOKENS = 128


def timm_classifier(repository: str, batch: int = 1) -> Network:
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


def bert(attention: str = "sdpa") -> Network:
    from transformers import BertModel

    def encode(model: nn.Module, ids: torch.Tensor, mask: torch.Tensor, types: torch.Tensor) -> Any:
        result = model(input_ids=ids, attention_mask=mask, token_type_ids=types)
        return result.last_hidden_state, result.pooler_output

    repository = "google-bert/bert-base-uncased"
    return Network(
        Positional(BertModel.from_pretrained(repository, attn_implementation=attention), encode),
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


def decoding_step(repository: str) -> Network:
    """One step of a language model after a left-padded prompt, with Optimum's input names."""
    from transformers import AutoModelForCausalLM

    def step(model: nn.Module, *inputs: torch.Tensor) -> list[torch.Tensor]:
        ids, mask, positions, *past = inputs
        cache = cache_of(past)
        result = model(ids, attention_mask=mask, position_ids=positions, past_key_values=cache)
        return [result.logits, *tensors_in(cache)]

    model = AutoModelForCausalLM.from_pretrained(repository, dtype=torch.float32).eval()
    ids = samples.token_ids(repository, 1, TOKENS + 1)
    mask = np.ones_like(ids)
    mask[:, :5] = 0
    positions = np.maximum(mask.cumsum(axis=1) - 1, 0)
    with torch.no_grad():
        _, *past = step(model, *(torch.from_numpy(a[:, :-1]) for a in (ids, mask, positions)))

    inputs = {"input_ids": ids[:, -1:], "attention_mask": mask, "position_ids": positions[:, -1:]}
    axes = {name: {0: "batch"} for name in (*inputs, "logits")}
    axes["attention_mask"][1] = "total"
    network = Network(Positional(model, step), inputs, ["logits"], axes)
    add_cache(network, by_layer(past))
    return network


def perceptron() -> Network:
    layers = nn.Linear(32, 64), nn.ReLU(), nn.Linear(64, 64), nn.ReLU(), nn.Linear(64, 4)
    return Network(nn.Sequential(*layers), {"input": torch.randn(1, 32).numpy()}, ["output"])


BUILDERS: dict[str, Callable[[], Network]] = {
    "resnet18": partial(timm_classifier, "timm/resnet18.a1_in1k"),
    "resnet50": partial(timm_classifier, "timm/resnet50.a1_in1k"),
    "mobilenetv2": partial(torchvision_classifier, "mobilenet_v2"),
    "efficientnet_b0": partial(torchvision_classifier, "efficientnet_b0"),
    "mobilenetv2_timm": partial(timm_classifier, "timm/mobilenetv2_100.ra_in1k"),
    "efficientnet_b0_timm": partial(timm_classifier, "timm/efficientnet_b0.ra_in1k"),
    "yolov8n": yolov8n,
    "bert": bert,
    "vit": vit,
    "distilgpt2": partial(decoding_step, "distilbert/distilgpt2"),
    "resnet50_batch8": partial(timm_classifier, "timm/resnet50.a1_in1k", batch=8),
    "perceptron": perceptron,
}
