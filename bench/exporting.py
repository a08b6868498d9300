"""A PyTorch module with its sample inputs, and its export to ONNX."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch
from torch import nn

from tensors import Array, Tensors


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
        if isinstance(norm, nn.BatchNorm2d | nn.BatchNorm3d):
            norm.reset_running_stats()
            norm.momentum = 1.0
            nn.init.uniform_(norm.weight, 0.5, 1.0)
            nn.init.uniform_(norm.bias, 0.25, 1.0)
    module.train()
    with torch.no_grad():
        module(torch.from_numpy(images))
    module.eval()


def seeded(build: Callable[[], Network]) -> Network:
    torch.manual_seed(0)
    return build()


def export(build: Callable[[], Network], path: Path, exporter: str = "torchscript") -> Tensors:
    """Writes a model with the "torchscript" or "dynamo" exporter, and returns its sample inputs."""
    network = seeded(build)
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
