"""Pooling, resizing and sampling."""

from patterns.pattern import Operand, Pattern, constant, floats, integers, normal, uniform
from patterns.reductions import boxes

FEATURES = "n=1 64 h=112 w=112"
PHOTOGRAPH = "n=1 3 h=720 w=1280"


def pool(op: str, shape: str, size: int, stride: int, pad: int) -> Pattern:
    _, channels, *sides = shape.split()
    rank = len(sides)
    window = f"kernel_shape={[size] * rank}, strides={[stride] * rank}, pads={[pad] * 2 * rank}"
    name = f"{op} {'x'.join([str(size)] * rank)}/{stride} of {channels}"
    return Pattern(name, f"y = {op}<{window}>(x)", x=normal(shape))


def resize(name: str, x: Operand, attributes: str, *scales: float) -> Pattern:
    """ONNX Runtime's weights for bytes have 10 bits, so its pixels may be one off."""
    nodes = f'y = Resize<{attributes}>(x, "", s)'
    tolerance = 1.5 / 255 if x.dtype == "uint8" else 1e-4
    return Pattern(f"Resize, {name}", nodes, tolerance=tolerance, x=x, s=floats(scales))


def grid_sample(channels: int, side: int) -> Pattern:
    return Pattern(
        f"GridSample of {channels}",
        "y = GridSample(x, g)",
        x=normal(f"n=1 {channels} h={side} w={side}"),
        g=uniform(f"n=1 h={side} w={side} 2", -1.05, 1.05),
    )


NEAREST, LINEAR, CUBIC = (f'mode="{mode}"' for mode in ("nearest", "linear", "cubic"))
SMALL = normal("n=1 64 h=56 w=56")

PATTERNS = [
    pool("MaxPool", FEATURES, 3, 2, 1),
    pool("MaxPool", FEATURES, 2, 2, 0),
    pool("MaxPool", "n=1 256 h=20 w=20", 5, 1, 2),
    pool("MaxPool", "n=1 512 h=20 w=20", 13, 1, 6),
    pool("MaxPool", "n=1 1 h=480 w=640", 9, 1, 4),
    pool("MaxPool", "n=1 128 t=8000", 3, 3, 0),
    pool("MaxPool", "n=1 64 16 h=56 w=56", 2, 2, 0),
    pool("AveragePool", FEATURES, 2, 2, 0),
    pool("AveragePool", "n=1 192 h=35 w=35", 3, 1, 1),
    pool("AveragePool", "n=1 3 h=256 w=256", 11, 1, 5),
    Pattern("GlobalAveragePool", "y = GlobalAveragePool(x)", x=normal("n=1 2048 h=7 w=7")),
    Pattern(
        "MaxPool with indices",
        "y, z = MaxPool<kernel_shape=[2,2], strides=[2,2]>(x)",
        "y, z",
        x=normal(FEATURES),
    ),
    resize("nearest, up", SMALL, NEAREST, 1, 1, 2, 2),
    resize("linear, up", SMALL, LINEAR, 1, 1, 2, 2),
    resize("linear, up 8 times", normal("n=1 21 h=64 w=64"), LINEAR, 1, 1, 8, 8),
    resize("linear, down", normal(PHOTOGRAPH), LINEAR, 1, 1, 0.3, 0.3),
    resize("linear, antialiased", normal(PHOTOGRAPH), f"{LINEAR}, antialias=1", 1, 1, 0.25, 0.25),
    resize("cubic, up", normal("n=1 3 h=256 w=256"), CUBIC, 1, 1, 2, 2),
    resize("linear, uint8", integers(PHOTOGRAPH, 256, "uint8"), LINEAR, 1, 1, 0.5, 0.5),
    resize(
        "linear, uint8 with channels last",
        integers("n=1 h=720 w=1280 3", 256, "uint8"),
        LINEAR,
        *(1, 0.5, 0.5, 1),
    ),
    resize("nearest, uint8", integers(PHOTOGRAPH, 256, "uint8"), NEAREST, 1, 1, 0.5, 0.5),
    resize("linear, of a signal", normal("n=1 128 t=1000"), LINEAR, 1, 1, 4),
    grid_sample(3, 256),
    grid_sample(32, 96),
    Pattern(
        "RoiAlign",
        """y = RoiAlign<output_height=7, output_width=7, sampling_ratio=2, spatial_scale=0.0625>
        (x, r, b)""",
        x=normal("1 256 h=50 w=50"),
        r=Operand("k=100 4", boxes),
        b=integers("k=100", 1),
    ),
    Pattern(
        "Col2Im",
        "y = Col2Im<pads=[1,1,1,1]>(x, image, block)",
        x=normal("n=1 288 3136"),
        image=constant([56, 56]),
        block=constant([3, 3]),
    ),
]
