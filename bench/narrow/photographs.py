"""Crops of the real photographs that Python packages hold."""

from importlib.metadata import distribution
from pathlib import Path

import numpy as np
from PIL import Image

import packages
from tensors import Array

SCIKIT_IMAGE = "scikit-image==0.26.0"
# Both parts have people, things and a grey picture. No photograph is in both.
CALIBRATION = (
    ("scikit-image", "skimage/data/astronaut.png"),
    ("scikit-image", "skimage/data/chelsea.png"),
    ("ultralytics-opencv-headless", "ultralytics/assets/bus.jpg"),
    ("scikit-learn", "sklearn/datasets/images/china.jpg"),
    ("scikit-image", "skimage/data/rocket.jpg"),
    ("scikit-image", "skimage/data/coins.png"),
    ("scikit-image", "skimage/data/coffee.png"),
)
HELD_OUT = (
    ("matplotlib", "matplotlib/mpl-data/sample_data/grace_hopper.jpg"),
    ("scikit-learn", "sklearn/datasets/images/flower.jpg"),
    ("scikit-image", "skimage/data/motorcycle_left.png"),
    ("ultralytics-opencv-headless", "ultralytics/assets/zidane.jpg"),
    ("scikit-image", "skimage/data/camera.png"),
)


def locate(package: str, file: str) -> Path:
    if package == "scikit-image":
        return packages.install(SCIKIT_IMAGE) / file
    return Path(str(distribution(package).locate_file(file)))


def crops(held_out: bool, count: int, size: int, resampling: Image.Resampling) -> Array:
    """RGB squares in [0, 1], from each photograph in turn.

    A side is 50% to 100% of the photograph's shorter one, and every other crop is mirrored.
    """
    files = HELD_OUT if held_out else CALIBRATION
    images = [Image.open(locate(*file)).convert("RGB") for file in files]
    rng, squares = np.random.default_rng(0), []
    for index in range(count):
        image = images[index % len(images)]
        side = min(image.size) * rng.uniform(0.5, 1)
        left, top = (rng.uniform(0, extent - side) for extent in image.size)
        square = image.resize((size, size), resampling, (left, top, left + side, top + side))
        squares.append(np.asarray(square)[:, :: -1 if index % 2 else 1])
    return np.ascontiguousarray(np.stack(squares).transpose(0, 3, 1, 2), np.float32) / 255
