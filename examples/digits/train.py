"""Trains the demo's network and writes digits.onnx beside this script.

The data is made up here: pen strokes for each digit, randomly bent and drawn on an 8x8 grid.
Run it in the environment of bench/environment.yml.
"""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import NDArray
from torch import nn

# Ways to write each digit. "27" is the point x=2, y=7 on a 10x10 grid, with y downwards; a line
# joins the points, and "|" lifts the pen.
STROKES = [
    ["40 12 06 38 59 87 93 70 40", "20 70 92 97 79 29 07 02 20"],
    ["50 59", "22 50 59", "22 50 59 | 19 89"],
    ["12 30 60 82 74 19 99", "01 20 70 92 84 26 09 99"],
    ["11 40 71 72 44 86 88 59 18", "00 70 92 74 34 74 96 98 69 09"],
    ["79 70 06 96", "20 05 95 | 71 79", "00 05 95 | 90 99"],
    ["80 20 14 54 86 88 59 18", "90 00 04 74 96 98 69 09"],
    ["70 31 14 17 39 69 87 75 44 16", "80 30 03 07 29 79 97 95 74 04"],
    ["00 90 39", "00 90 64 49", "10 90 49 | 35 95"],
    ["50 21 23 76 88 59 28 26 73 81 50", "20 70 92 74 24 02 20 | 24 07 29 79 97 74"],
    ["82 60 30 12 24 55 83 | 82 86 69 29", "95 25 03 01 20 70 92 97 79 19", "81 40 12 34 83 81 79"],
]

Image = NDArray[np.float32]


def draw(digit: int, rng: np.random.Generator) -> Image:
    """An 8x8 image, 0 for paper and 1 for ink, with a random slant, size, place and pen."""
    transform = np.diag(rng.uniform((0.35, 0.6), (0.7, 0.8))) + rng.normal(0, 0.05, (2, 2))
    centre = rng.normal(3.5, (0.5, 0.3))
    path = []
    for stroke in rng.choice(STROKES[digit]).split("|"):
        points = np.array([[int(x), int(y)] for x, y in stroke.split()]) - 4.5
        points = (points + rng.normal(0, 0.4, points.shape)) @ transform + centre
        path.append(np.linspace(points[:-1], points[1:], 12).reshape(-1, 2))
    pixels = np.stack(np.meshgrid(range(8), range(8)), axis=-1)
    distance = np.linalg.norm(pixels[:, :, None] - np.concatenate(path), axis=-1).min(axis=-1)
    ink = 0.5 + (rng.uniform(0.5, 0.9) - distance) * rng.choice((1.5, 3, 100))
    return np.asarray(ink.clip(0, 1), np.float32)


def data_set(size: int, rng: np.random.Generator) -> tuple[torch.Tensor, torch.Tensor]:
    labels = rng.integers(10, size=size)
    images = np.stack([draw(label, rng) for label in labels])
    return torch.from_numpy(images[:, None]), torch.from_numpy(labels)


def main() -> None:
    torch.manual_seed(0)
    rng = np.random.default_rng(0)
    images, labels = data_set(30_000, rng)
    network = nn.Sequential(
        nn.Conv2d(1, 16, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Conv2d(16, 32, 3, padding=1),
        nn.ReLU(),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(128, 10),
    )
    optimizer = torch.optim.AdamW(network.parameters(), lr=3e-3)
    for _ in range(10):
        for batch in torch.randperm(len(labels)).split(128):
            optimizer.zero_grad()
            nn.functional.cross_entropy(network(images[batch]), labels[batch]).backward()
            optimizer.step()

    images, labels = data_set(2_000, rng)
    accuracy = (network(images).argmax(dim=1) == labels).float().mean()
    print(f"Accuracy on {len(labels)} new drawings: {accuracy:.1%}")

    # The TorchScript exporter writes one file, and records no source paths in it.
    torch.onnx.export(
        network.append(nn.Softmax(dim=1)).eval(),
        (images[:1],),
        Path(__file__).with_name("digits.onnx"),
        input_names=["image"],
        output_names=["probabilities"],
        opset_version=17,
        dynamo=False,
    )


if __name__ == "__main__":
    main()
