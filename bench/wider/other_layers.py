"""Networks of the kinds of layers that the speed set lacks. Their weights are seeded."""

from pathlib import Path

import numpy as np
import torch
import torchvision
from torch import nn

import networks
import samples
from exporting import Network, Positional, calibrate, export
from tensors import Tensors


def classifier(path: Path) -> Tensors:
    """The torchvision network that `path` is named for."""
    return export(lambda: networks.torchvision_classifier(path.stem), path, "dynamo")


def r3d_18(path: Path) -> Tensors:
    def clips(count: int, seed: int) -> Tensors:
        frames = samples.standardized_photographs(count * 16, 112, seed)
        return {"clip": np.ascontiguousarray(frames.reshape(count, 16, 3, 112, 112).swapaxes(1, 2))}

    def build() -> Network:
        module = torchvision.models.video.r3d_18()
        calibrate(module, clips(2, seed=1)["clip"])
        return Network(module, clips(1, seed=0), ["logits"])

    return export(build, path, "dynamo")


def bidirectional_lstm(path: Path) -> Tensors:
    """Tags 128 tokens."""

    def build() -> Network:
        layers = [nn.LSTM(256, 256, 2, batch_first=True, bidirectional=True), nn.Linear(512, 32)]
        module = Positional(nn.ModuleList(layers), lambda parts, x: parts[1](parts[0](x)[0]))
        return Network(module, {"tokens": torch.randn(1, 128, 256).numpy()}, ["tags"])

    return export(build, path)


class Residual(nn.Sequential):  # type: ignore[misc]
    def forward(self, x: torch.Tensor) -> torch.Tensor:
        return x + super().forward(x)


def super_resolution(path: Path) -> Tensors:
    """SRResNet's layers, with 4 blocks and one doubling."""

    def convolve(inputs: int, outputs: int, size: int = 3) -> nn.Module:
        return nn.Conv2d(inputs, outputs, size, padding=size // 2)

    def build() -> Network:
        blocks = (Residual(convolve(64, 64), nn.PReLU(), convolve(64, 64)) for _ in range(4))
        module = nn.Sequential(
            *(convolve(3, 64, 9), nn.PReLU(), Residual(*blocks, convolve(64, 64))),
            *(convolve(64, 256), nn.PixelShuffle(2), nn.PReLU(), convolve(64, 3, 9)),
        )
        return Network(module, {"image": samples.photographs(1, 96)}, ["enlarged"])

    return export(build, path, "dynamo")
