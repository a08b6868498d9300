"""Reductions, normalizations, running sums and sorts."""

import numpy as np

from patterns.pattern import (
    Operand,
    Pattern,
    Random,
    constant,
    flags,
    floats,
    integers,
    normal,
    uniform,
    weight,
)
from tensors import Array

TOKENS = "n=1 t=512 768"
FEATURES = "n=1 64 h=112 w=112"
MASKS = "n=1 21 h=256 w=256"


def reduction(name: str, op: str, shape: str, *axes: int) -> Pattern:
    return Pattern(f"{op} {name}", f"y = {op}(x, a)", x=uniform(shape, 0, 1), a=constant(axes))


def running_sum(name: str, x: Operand, axis: int) -> Pattern:
    return Pattern(f"CumSum {name}", "y = CumSum(x, a)", x=x, a=constant(axis))


def top(name: str, shape: str, count: int, axis: int = -1) -> Pattern:
    nodes = f"y, z = TopK<axis={axis}>(x, k)"
    return Pattern(f"TopK {name}", nodes, "y, z", x=normal(shape), k=constant([count]))


def boxes(random: Random, sizes: tuple[int, ...]) -> Array:
    corners = random.uniform(0, 600, (*sizes[:-1], 2))
    return np.concatenate([corners, corners + random.uniform(20, 200, corners.shape)], -1)


PATTERNS = [
    reduction("of rows", "ReduceSum", TOKENS, 2),
    reduction("of columns", "ReduceSum", TOKENS, 1),
    reduction("to one value", "ReduceSum", "n=4000000", 0),
    reduction("of short rows", "ReduceSum", "n=200000 3", 1),
    reduction("of few columns", "ReduceSum", "n=200000 4", 0),
    reduction("of images", "ReduceMean", FEATURES, 2, 3),
    reduction("of channels", "ReduceMean", FEATURES, 1),
    reduction("of classes", "ReduceMax", "n=1 b=8400 80", 2),
    reduction("to one value", "ReduceMax", FEATURES, 0, 1, 2, 3),
    reduction("of rows", "ReduceL2", TOKENS, 2),
    reduction("of rows", "ReduceLogSumExp", "n=64 32000", 1),
    Pattern("ArgMax of a vocabulary", "y = ArgMax<axis=-1>(x)", x=normal("n=1 150000")),
    Pattern("ArgMax of classes", "y = ArgMax<axis=-1>(x)", x=normal("n=1 b=8400 80")),
    Pattern("ArgMax of channels", "y = ArgMax<axis=1>(x)", x=normal(MASKS)),
    Pattern("Softmax of scores", "y = Softmax(x)", x=normal("n=1 12 t=197 t=197")),
    Pattern("Softmax of a vocabulary", "y = Softmax(x)", x=normal("n=1 150000")),
    Pattern("Softmax of channels", "y = Softmax<axis=1>(x)", x=normal(MASKS)),
    Pattern("Softmax of pairs", "y = Softmax(x)", x=normal("n=1 b=16800 2")),
    Pattern("LogSoftmax", "y = LogSoftmax(x)", x=normal("n=200 5000")),
    Pattern(
        "LayerNormalization",
        "y = LayerNormalization(x, s, b)",
        x=normal(TOKENS),
        s=weight("768"),
        b=weight("768"),
    ),
    Pattern(
        "LayerNormalization of channels",
        """t = Transpose<perm=[0,2,3,1]>(x) l = LayerNormalization(t, s, b)
        y = Transpose<perm=[0,3,1,2]>(l)""",
        x=normal("n=1 96 h=56 w=56"),
        s=weight("96"),
        b=weight("96"),
    ),
    *(
        Pattern(op, f"y = {op}{rest}(x, s, b)", x=normal(FEATURES), s=weight("64"), b=weight("64"))
        for op, rest in (("InstanceNormalization", ""), ("GroupNormalization", "<num_groups=8>"))
    ),
    Pattern(
        "BatchNormalization",
        "v = Abs(s) y = BatchNormalization(x, s, b, b, v)",
        x=normal(FEATURES),
        s=weight("64"),
        b=weight("64"),
    ),
    Pattern("LpNormalization", "y = LpNormalization(x)", x=normal(TOKENS)),
    Pattern("LRN", "y = LRN<size=5>(x)", x=normal("n=1 96 h=55 w=55")),
    running_sum("of rows", normal(TOKENS), 2),
    running_sum("of columns", normal(TOKENS), 1),
    running_sum("down an image", normal(FEATURES), 2),
    running_sum("of a signal", uniform("n=1 t=240000 9", 0, 0.01), 1),
    running_sum("of one row, int64", integers("n=500000", 2), 0),
    top("of 300 in 24,000", "n=1 b=24000", 300),
    top("of 50 in 150,000", "n=1 150000", 50),
    top("of 5 in 1,000", "n=64 1000", 5),
    top("of 2 in 8", "n=4096 8", 2),
    top("of 20 in 1,024 neighbours", "n=1 p=1024 p=1024", 20),
    top("of 3 channels", MASKS, 3, axis=1),
    top("as a sort of 100,000", "n=1 100000", 100000),
    top("as a sort of rows", "n=256 512", 512),
    Pattern("Unique of 1,000 values", "y, a, z = Unique(x)", "y, z", x=integers("n=100000", 1000)),
    Pattern("Unique of floats", "y, a, z = Unique(x)", "y, z", x=normal("n=100000")),
    Pattern("NonZero", "y = NonZero(x)", x=flags("h=512 w=512", 0.1)),
    Pattern("Compress", "y = Compress<axis=0>(x, c)", x=normal("n=25200 85"), c=flags("n=25200")),
    Pattern(
        "NonMaxSuppression",
        "y = NonMaxSuppression(b, s, most, overlap, least)",
        b=Operand("1 b=8400 4", boxes),
        s=Operand("1 80 b=8400", lambda random, sizes: random.random(sizes) ** 200),
        most=constant([100]),
        overlap=floats([0.5]),
        least=floats([0.25]),
    ),
]
