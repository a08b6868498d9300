"""Seeded graphs of every type, with special values and with odd, empty and dynamic sizes.

The steps of `tuned.random_graphs` give the views, layouts, products and folds. Those here add the
operators that step or wrap, and the sizes that data decides; those of `flow` add subgraphs.
"""

import random
from functools import partial

import ml_dtypes
import numpy as np
from onnx import helper

from e2e.tuned import layers
from e2e.tuned.graphs import BOOL, FLOAT, INT64, each_run, product
from e2e.tuned.random_graphs import SIZES, Generator
from fuzz.graphs import flow
from fuzz.graphs.graph import REAL, EvaluatedGraph, list_reads
from fuzz.graphs.oracle import Unsuitable, is_float, require
from support.binding import CODES
from support.harness import type_code
from support.values import STRING

FLOATS = [
    np.dtype(name) for name in ("float32", "float32", "float16", ml_dtypes.bfloat16, "float64")
]
NARROW = [
    *("float8_e4m3fn", "float8_e5m2", "float8_e4m3fnuz", "float8_e5m2fnuz", "float4_e2m1fn"),
    *("float8_e8m0fnu", "int4", "uint4", "int2", "uint2"),
]


def dtype_of(x):
    return helper.tensor_dtype_to_np_dtype(x.type)


class TypedGenerator(Generator):
    flavours = (*["normal", "integers"] * 4, "special", "special", "outliers", "zeros")

    def __init__(self, seed):
        traits = random.Random(f"traits of {seed}")
        flavour = traits.choice(self.flavours)
        super().__init__(seed, EvaluatedGraph(seed, flavour))
        self.g.dtype = traits.choice(FLOATS if flavour in REAL else [*FLOATS, *CODES])
        self.is_dynamic, self.has_empties = traits.random() < 0.5, traits.random() < 0.15
        # Only the large ones are shared among threads, and they are slow to emulate.
        self.most_elements = 60_000 if traits.random() < 0.05 else 4_000
        self.is_image = self.g.dtype in FLOATS and traits.random() < 0.25
        self.depth = 0

    def size(self):
        return 0 if self.has_empties and self.chance(0.15) else self.pick(SIZES)

    def new_input(self):
        while True:
            count = len(self.g.inputs)
            x = super().new_input()
            del self.g.inputs[count:]
            if x.rank == 4 or not self.is_image:
                return self.g.input(*(x.sizes if self.is_dynamic else x.shape(0)))

    def operand(self, sizes):
        others, self.tensors = (
            self.tensors,
            [x for x in self.tensors if dtype_of(x) == self.g.dtype],
        )
        try:
            return super().operand(sizes)
        finally:
            self.tensors = others

    def other(self, x):
        operands = [x, self.operand(self.broadcastable(x))]
        self.random.shuffle(operands)
        return operands

    def scale(self, x, depth):
        return super().scale(x, depth) if self.g.flavour in REAL else x

    def stepping(self, x):
        g = self.g
        return self.pick([g.Floor, g.Ceil, g.Round, g.Sign, g.Sqrt, g.BitwiseNot, g.Not, g.IsNaN])(
            x
        )

    def arithmetic(self, x):
        ops = {"b": ["And", "Or", "Xor"], "O": ["StringConcat"]}.get(
            self.g.dtype.kind, ["Div", "Div", "Min", "BitwiseAnd", "BitwiseXor", "Mod"]
        )
        op = self.pick(ops)
        return self.g.node(
            op, *self.other(x), **{"fmod": 1} if op == "Mod" and is_float(self.g.dtype) else {}
        )

    def select(self, x):
        g = self.g
        mask = self.pick([g.Less, g.GreaterOrEqual, g.Equal])(*self.other(x))
        return mask if self.chance(0.2) else g.Where(mask, *self.other(x))

    def cast(self, x):
        return self.g.Cast(x, to=type_code(self.pick([*FLOATS, *CODES])))

    def fold(self, x):
        g = self.g
        if self.chance(0.4):
            pick = self.pick([g.ArgMax, g.ArgMin])
            return pick(
                x,
                axis=self.axis(x),
                keepdims=self.between(0, 1),
                select_last_index=self.between(0, 1),
            )
        if self.chance(0.3):
            return g.CumSum(x, np.int64(self.axis(x)), reverse=self.between(0, 1))
        return self.pick([g.ReduceSum, g.ReduceSum, g.ReduceMin])(
            x, self.some_axes(x), keepdims=self.between(0, 1)
        )

    def gemm(self, x):
        require(x.rank == 2)
        flip, columns = self.between(0, 1), self.size()
        w = self.operand([x.sizes[1], columns][:: 1 - 2 * flip])
        return self.scale(self.g.Gemm(x, w, self.operand([columns]), transB=flip), x.sizes[1])

    def quantized(self, x):
        """A product as ONNX Runtime's quantizer writes it."""
        g, depth = self.g, x.sizes[1 if x.rank == 4 else -1]
        require(isinstance(depth, int))
        step, zero = self.pick([1.0, 2.0]), self.pick([np.uint8(128), np.uint8(3), np.int8(-5)])
        x = g.DequantizeLinear(g.QuantizeLinear(x, step, zero), step, zero)
        shape = (
            (self.size(), depth, *[self.pick([1, 3])] * 2) if x.rank == 4 else (depth, self.size())
        )
        w = g.DequantizeLinear(g.rng.integers(-128, 128, shape, np.int8), 1.0)
        return g.Conv(x, w, pads=[shape[2] // 2] * 4) if x.rank == 4 else g.MatMul(x, w)

    def rearrange(self, x):
        g, axis = self.g, self.axis(x)
        size = min(each_run(x.sizes[axis]))
        if self.chance(0.25):
            return g.Trilu(x, np.int64(self.between(-2, 2)), upper=self.between(0, 1))
        if x.rank == 4 and self.chance(0.6):
            x = g.Tile(x, [1, 4, 1, 1]) if self.chance() else x
            return g.DepthToSpace(x, blocksize=2, mode=self.pick(["DCR", "CRD"]))
        if self.chance():
            make = lambda shape: np.asarray(g.rng.integers(0, size, shape))  # noqa: E731
            return g.GatherElements(x, g.input(*x.sizes, type=INT64, make=make), axis=axis)
        rows = g.rng.permutation(min(each_run(x.sizes[0])))[:3, None]
        return g.ScatterND(x, rows, self.operand([len(rows), *x.sizes[1:]]))

    def reorder_sizes(self, x):
        """Reshapes to its own sizes in another order, with one of them mostly left to infer.

        One that is 0 then copies a size.
        """
        g = self.g
        sizes = g.Concat(g.Shape(x), [-1], axis=0)
        order = self.random.sample(range(x.rank), x.rank)
        if order and self.chance(0.8):
            order[self.axis(x)] = x.rank
        return g.Reshape(x, g.Gather(sizes, order))

    def rescale(self, x):
        """By scales that need not give whole sizes."""
        require(x.rank == 4)
        scales = np.float32([1, 1, *(self.pick([0.625, 0.75, 1.5]) for _ in range(2))])
        # Where a size stays, ONNX Runtime ignores the scale.
        require(all(size > 1 for size in (*each_run(x.sizes[2]), *each_run(x.sizes[3]))))
        mode = self.pick(["align_corners", "align_corners", "half_pixel", "asymmetric"])
        return self.g.Resize(x, None, scales, mode="linear", coordinate_transformation_mode=mode)

    def unpool(self, x):
        g, window = self.g, {"kernel_shape": [2] * (x.rank - 2), "strides": [2] * (x.rank - 2)}
        require(x.rank > 2)
        return g.MaxUnpool(*g.MaxPool(x, results=2, **window), g.Shape(x), **window)

    def normalize_images(self, x):
        """Its epsilon is large, so that nearly equal values do not magnify rounding errors."""
        g = self.g
        require(x.rank > 2 and isinstance(channels := x.sizes[1], int))
        operands = x, g.weights(channels), g.weights(channels)
        if self.chance():
            return g.InstanceNormalization(*operands, epsilon=0.125)
        groups = self.pick([k for k in range(1, channels + 1) if channels % k == 0])
        return g.GroupNormalization(*operands, epsilon=0.125, num_groups=groups)

    def filter(self, x):
        """Gives a tensor whose size the data decides."""
        g, axis = self.g, self.axis(x)
        if self.chance(0.3):
            return g.NonZero(x)
        return g.Compress(x, g.input(x.sizes[axis], type=BOOL), axis=axis)

    def excursion(self, x):
        """Returns the end of a few steps from `x`. Later steps do not see what lay between."""
        require(self.depth < 2)
        count, length = len(self.tensors), self.between(1, 3)
        self.tensors.append(x)
        self.depth += 1
        self.extend(count + 1 + length, attempts=20)
        self.depth -= 1
        y = self.tensors[-1]
        del self.tensors[count:]
        return y

    def detour(self, x):
        """Takes some steps in a type that the tests do not pass through the C API."""
        g, has_digits = self.g, dtype_of(x).kind in "iu"
        dtype = STRING if has_digits and self.chance(0.8) else np.dtype(self.pick(NARROW))
        y = self.excursion(g.Cast(x, to=type_code(dtype)))
        return y if dtype_of(y) in CODES else g.Cast(y, to=INT64 if dtype == STRING else FLOAT)

    def steps(self):
        own = [self.stepping, self.arithmetic, self.select, self.cast, self.fold] * 2
        own += [self.gemm, self.quantized, self.rearrange, self.filter, self.detour, self.detour]
        own += [self.rescale, self.unpool, self.unpool, self.normalize_images]
        own += [self.reorder_sizes] * (8 if self.has_empties else 1)
        if self.is_image:
            own += [self.rescale, self.unpool, self.normalize_images] * 2
            own += [self.conv, self.conv, self.pool, self.binary, self.unary, self.resize] * 12
        return super().steps() + own + [partial(step, self) for step in flow.STEPS]

    def extend(self, count, attempts):
        for _ in range(attempts):
            if len(self.tensors) < count:
                self.step()

    def step(self):
        x = self.tensors[-1] if self.chance(0.75) else self.pick(self.tensors)
        self.g.dtype = dtype_of(x)
        lists = self.g.nodes, self.g.inputs, self.tensors
        lengths = list(map(len, lists))
        try:
            y = self.pick(self.steps())(x)
            require(y and 1 <= y.rank <= 5)
            counts = each_run(product(y.sizes))
            require(max(counts) <= self.most_elements and (self.has_empties or max(counts) > 0))
            self.tensors.append(y)
        # The steps' own arithmetic on sizes is not meant for 0.
        except (Unsuitable, IndexError, ValueError, ZeroDivisionError):
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]


class WideGenerator(TypedGenerator):
    """Starts with a convolution that is wide enough for Winograd's tiles."""

    flavours = ("outliers", "outliers", "zeros", "larger integers", "normal")

    def __init__(self, seed):
        super().__init__(seed)
        self.g.dtype, self.most_elements = np.dtype(np.float32), 30_000

    def new_input(self):
        sizes = [self.between(14, 22) for _ in range(2)]
        height = (sizes[0], 5, 9) if self.is_dynamic else sizes[0]
        return self.g.input(1, self.pick([32, 33, 48]), height, sizes[1])

    def steps(self):
        if self.g.nodes:
            return super().steps()
        return [lambda x: layers.same_conv(self.g, x, self.pick([32, 47]), bias=self.chance())]


class LongGenerator(TypedGenerator):
    """Sums over an image of a million pixels, which are nearly equal."""

    flavours = ("large mean",)

    def __init__(self, seed):
        super().__init__(seed)
        self.g.dtype = np.dtype(np.float32)
        self.most_elements = self.g.most_elements = 5_000_000

    def new_input(self):
        height, width = self.between(1000, 1100), self.between(1000, 1100)
        return self.g.input(1, 1, (height, 3, 70) if self.is_dynamic else height, width)

    def steps(self):
        g = self.g
        if not g.nodes:
            widen = lambda x: layers.conv(g, x, self.between(2, 4), [1, 1])  # noqa: E731
            return [widen, widen, lambda x: g.Concat(x, x, axis=self.pick([1, 3]))]
        return [
            self.normalize_images,
            g.GlobalAveragePool,
            lambda x: g.ReduceMean(x, self.pick([[2, 3], [0, 2, 3], [1, 2, 3]])),
            lambda x: g.LogSoftmax(g.Flatten(x, axis=2)),
        ]


def generate(seed):
    """Returns a graph of 3 to 7 steps. Most of its leaves are outputs, and so are a few others."""
    # The two that are dear to emulate come at fixed intervals.
    kind = LongGenerator if seed % 120 == 99 else WideGenerator if seed % 40 == 39 else None
    generator = (kind or TypedGenerator)(seed)
    generator.tensors.append(generator.new_input())
    generator.extend(1 + (2 if kind is LongGenerator else generator.between(3, 7)), attempts=500)
    g = generator.g
    used = set(list_reads(g.nodes))
    for x in generator.tensors[1:-1]:
        if kind is WideGenerator or generator.chance(0.1 if x.name in used else 0.85):
            g.output(x)
    g.output(generator.tensors[-1])
    return g
