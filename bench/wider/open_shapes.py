"""Models whose batch, height, width and length are known only at run time."""

import shutil
from pathlib import Path

import torch
from torch import nn

import networks
import packages
import samples
from exporting import Network, calibrate, export
from tensors import Tensors

RAPIDOCR = "rapidocr==3.10.0"
# The names of an input's dimensions, by its rank.
AXES = {2: {0: "batch", 1: "tokens"}, 4: {0: "batch", 2: "height", 3: "width"}}


def with_open_shapes(network: Network) -> Network:
    network.dynamic_axes = {name: AXES[array.ndim] for name, array in network.inputs.items()}
    return network


def opened(path: Path) -> Tensors:
    """The network of the speed set that `path` is named for."""
    name = path.stem.removesuffix("_open")

    def build() -> Network:
        network = networks.BUILDERS[name]()
        if name == "yolov8n":
            network.module.model[-1].dynamic = True  # The anchors follow the image's size.
        return with_open_shapes(network)

    return export(build, path)


def convolve_twice(inputs: int, outputs: int) -> nn.Module:
    layers: list[nn.Module] = []
    for channels in inputs, outputs:
        layers += nn.Conv2d(channels, outputs, 3, padding=1), nn.BatchNorm2d(outputs), nn.ReLU()
    return nn.Sequential(*layers)


class UNet(nn.Module):  # type: ignore[misc]
    """Halves the image and doubles the channels `depth` times, and comes back up."""

    def __init__(self, inputs: int, channels: int, depth: int) -> None:
        super().__init__()
        self.enter = convolve_twice(inputs, channels)
        self.depth = depth
        if depth:
            self.below = nn.Sequential(
                nn.MaxPool2d(2),
                UNet(channels, 2 * channels, depth - 1),
                nn.ConvTranspose2d(2 * channels, channels, 2, stride=2),
            )
            self.leave = convolve_twice(2 * channels, channels)

    def forward(self, x: torch.Tensor) -> torch.Tensor:
        x = self.enter(x)
        return self.leave(torch.cat([x, self.below(x)], dim=1)) if self.depth else x


def unet(path: Path) -> Tensors:
    def build() -> Network:
        module = nn.Sequential(UNet(3, 32, depth=4), nn.Conv2d(32, 2, 1))
        calibrate(module, samples.standardized_photographs(2, 128, seed=1))
        images = samples.standardized_photographs(1, 256)
        return with_open_shapes(Network(module, {"image": images}, ["mask"]))

    return export(build, path)


def rapidocr_detector(path: Path) -> Tensors:
    """With a page of text, at the size to which RapidOCR scales a small square image."""
    [file] = packages.install(RAPIDOCR).glob("rapidocr/models/*_det_*.onnx")
    shutil.copyfile(file, path)
    return {"x": 2 * samples.page(736) - 1}
