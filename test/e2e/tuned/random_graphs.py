"""Seeded random graphs that provoke view folding, fusion, packing and placement.

Each step takes a tensor and returns a new one, or None if it does not suit the tensor. All are
continuous in their operands, so that rounding cannot flip a result.
"""

import random
from functools import partial

import numpy as np

from e2e.tuned import layers
from e2e.tuned.graphs import BOOL, FLOAT, INT64, Graph, as_size, each_run, product

SIZES = [1, 1, 2, 2, 3, 4, 4, 5, 6, 7, 8, 9, 12, 16, 17, 24, 32, 33, 64, 70]


class Generator:
    most_elements = 60_000

    def __init__(self, seed, graph=None):
        self.g = graph or Graph(seed)
        self.random = random.Random(seed)
        self.pick, self.between = self.random.choice, self.random.randint
        self.tensors = []

    def chance(self, probability=0.5):
        return self.random.random() < probability

    def size(self):
        return self.pick(SIZES)

    def axis(self, x):
        return self.random.randrange(x.rank)

    def some_axes(self, x):
        return self.random.sample(range(x.rank), self.between(1, x.rank))

    def new_input(self):
        while True:
            sizes = [self.size() for _ in range(self.pick([1, 2, 2, 3, 3, 4, 4, 4, 5]))]
            for axis, size in enumerate(sizes):
                if self.chance(0.1 if axis == 1 else 0.35):
                    sizes[axis] = as_size([size, self.pick([1, 3, 8]), self.size()])
            if max(each_run(product(sizes))) < self.most_elements / 4:
                return self.g.input(*sizes)

    def operand(self, sizes):
        """An earlier tensor, a constant or an input."""
        earlier = [x for x in self.tensors if x.sizes == tuple(sizes)]
        if earlier and self.chance(0.7):
            return self.pick(earlier)
        if all(isinstance(size, int) for size in sizes) and self.chance(0.6):
            return self.g.weights(*sizes)
        return self.g.input(*sizes)

    def broadcastable(self, x):
        if self.chance():
            return x.sizes
        return [size if self.chance() else 1 for size in x.sizes[self.between(0, x.rank) :]]

    def unary(self, x):
        g = self.g
        composites = [partial(layers.silu, g), partial(layers.gelu, g)]
        composites.append(lambda x: g.Clip(x, -1.0, 2.0))
        return self.pick([g.Relu, g.Neg, g.Tanh, g.HardSwish, g.Identity, g.Abs, *composites])(x)

    def binary(self, x):
        g, operands = self.g, [x, self.operand(self.broadcastable(x))]
        self.random.shuffle(operands)
        if self.chance(0.15):
            return g.Where(g.input(*self.broadcastable(x), type=BOOL), *operands)
        return self.pick([g.Add, g.Add, g.Sub, g.Mul, g.Max])(*operands)

    def transpose(self, x):
        return self.g.Transpose(x, perm=self.random.sample(range(x.rank), x.rank))

    def reshape(self, x):
        groups, start = [], 0
        while start < x.rank:
            group = range(start, min(x.rank, start + self.pick([1, 1, 2, 2, 3])))
            start, size = group.stop, product(x.sizes[group.start : group.stop])
            if isinstance(size, int) and self.chance():
                factor = self.pick([k for k in range(1, size + 1) if size % k == 0])
                groups += [factor, size // factor]
            else:
                groups.append(group)
        return self.g.reshape(x, *groups)

    def hide_shape(self, x):
        """Returns `x` under a shape that the compiler has to read at run time."""
        g = self.g
        sizes = g.Cast(g.Floor(g.Cast(g.Shape(x), to=FLOAT)), to=INT64)
        return g.Reshape(x, sizes, sizes=x.sizes)

    def constant(self, x):
        """Starts a chain for constant folding, which may join that of `x`."""
        return self.g.weights(*x.sizes) if all(isinstance(size, int) for size in x.sizes) else None

    def flatten(self, x):
        return self.g.Flatten(x, axis=self.between(0, x.rank))

    def unsqueeze(self, x):
        ones = [axis for axis, size in enumerate(x.sizes) if size == 1]
        if ones and self.chance():
            return self.g.Squeeze(x, [self.pick(ones)])
        return self.g.Unsqueeze(x, [self.between(0, x.rank)])

    def slice(self, x):
        axes = self.some_axes(x)[:2]
        forward = [(0, 2**63 - 1, 2), (1, 2**63 - 1, 1), (0, -1, 1), (0, 4, 1), (-3, 999, 1)]
        ranges = [self.pick([*forward, (1, 999, 3), (-1, -999, -1), (5, 0, -2)]) for _ in axes]
        starts, ends, steps = map(list, zip(*ranges, strict=True))
        return self.g.Slice(x, starts, ends, axes, steps)

    def split(self, x):
        axis, count = self.axis(x), self.between(2, 3)
        if any((count - 1) * -(-size // count) >= size for size in each_run(x.sizes[axis])):
            return None
        first, *rest = self.g.Split(x, axis=axis, num_outputs=count, results=count)
        self.tensors += rest
        return first

    def concat(self, x):
        axis, parts = self.axis(x), [x]
        for _ in range(self.between(1, 2)):
            sizes = list(x.sizes)
            sizes[axis] = self.pick([sizes[axis], self.size()])
            part = self.operand(sizes)
            parts.append(self.unary(part) if self.chance(0.4) else part)
        self.random.shuffle(parts)
        return self.g.Concat(*parts, axis=axis)

    def pad(self, x):
        axes = self.some_axes(x)[:2]
        mode = self.pick(["constant", "constant", "edge", "reflect"])
        shortest = min(min(each_run(x.sizes[axis])) for axis in axes)
        lowest = -1 if mode == "constant" and shortest > 2 else 0
        highest = min(2, shortest - 1) if mode == "reflect" else 2
        pads = [self.between(lowest, highest) for _ in axes * 2]
        return self.g.Pad(x, pads, self.pick([0.0, 1.5]), axes, mode=mode)

    def repeat(self, x):
        if self.chance():
            return self.g.Tile(x, [self.pick([1, 1, 2, 3]) for _ in x.sizes])
        return self.g.Expand(x, [self.pick([1, 3, 8]) if size == 1 else 1 for size in x.sizes])

    def resize(self, x):
        if x.rank != 4:
            return None
        scales = np.array([1, 1, self.pick([1, 2, 4]), self.pick([2, 4, 8, 16])], np.float32)
        if self.chance(0.3):
            return self.g.Resize(x, None, scales, mode="linear")
        nearest = {"coordinate_transformation_mode": "asymmetric", "nearest_mode": "floor"}
        return self.g.Resize(x, None, scales, **nearest)

    def gather(self, x):
        axis = self.axis(x)
        size, shape = min(each_run(x.sizes[axis])), self.pick([(), (1,), (5,), (2, 9)])
        if self.chance(0.3):
            return self.g.Gather(x, self.g.input(*shape, type=INT64), axis=axis)
        return self.g.Gather(x, self.g.rng.integers(-size, size, shape), axis=axis)

    def reduce(self, x):
        reduce = self.pick([self.g.ReduceMean, self.g.ReduceMean, self.g.ReduceMax])
        if self.chance(0.4):
            return self.g.Sub(x, reduce(x, self.some_axes(x)))
        return reduce(x, self.some_axes(x), keepdims=self.between(0, 1))

    def normalize(self, x):
        if self.chance(0.4):
            return layers.layer_norm(self.g, x, self.pick([-1, self.axis(x)]))
        return self.pick([self.g.Softmax, self.g.LogSoftmax])(x, axis=self.axis(x))

    def matmul(self, x):
        g = self.g
        if x.rank > 1 and self.chance(0.25):
            other = self.operand(x.sizes)
            other = g.Transpose(other, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2])
            operands, depth = self.pick([([x, other], x.sizes[-1]), ([other, x], x.sizes[-2])])
        elif self.chance(0.1):
            operands, depth = [x, self.operand(x.sizes[-1:])], x.sizes[-1]
        elif x.rank > 1 and self.chance(0.2):
            operands, depth = [self.operand([self.size(), x.sizes[-2]]), x], x.sizes[-2]
        else:
            batch = [size if self.chance(0.7) else 1 for size in x.sizes[:-2]] * self.chance(0.3)
            other = self.operand([*batch, x.sizes[-1], self.size()])
            operands, depth = [x, other], x.sizes[-1]
        return self.scale(g.MatMul(*operands), depth)

    def scale(self, x, depth):
        """Brings a sum of `depth` terms back to the size of one."""
        return self.g.Mul(x, max(each_run(depth)) ** -0.5)

    def window(self, x, dilates):
        """A kernel's sizes, and attributes with which it fits `x`."""
        axes = []
        for size in x.sizes[2:]:
            kernel = self.pick([1, 2, 3, 3, 3, 5, 7])
            dilation = self.pick([1, 1, 1, 2]) if dilates else 1
            before, after = self.pick([[kernel // 2] * 2, [0, 0], [0, kernel - 1], [kernel - 1, 0]])
            if min(each_run(size)) + before + after <= (kernel - 1) * dilation:
                kernel, before, after, dilation = 3, 1, 1, 1
            axes.append((kernel, self.pick([1, 1, 1, 2, 3]), dilation, before, after))
        kernel, strides, dilations, before, after = map(list, zip(*axes, strict=True))
        return kernel, {"strides": strides, "dilations": dilations, "pads": before + after}

    def conv(self, x):
        if x.rank < 3 or not isinstance(channels := x.sizes[1], int) or channels > 200:
            return None
        divisor = self.pick([k for k in range(1, channels + 1) if channels % k == 0])
        group = self.pick([1, 1, divisor, channels])
        features = group * (self.size() if group == 1 else self.pick([1, 1, 1, 2, 3, 8, 17]))
        kernel, attributes = self.window(x, dilates=True)
        options = {"group": group, "bias": self.chance(), "constant": self.chance(0.85)}
        y = layers.conv(self.g, x, features, kernel, **options, **attributes)
        return layers.batch_norm(self.g, y) if self.chance(0.25) else y

    def pool(self, x):
        if x.rank < 3:
            return None
        if self.chance(0.15):
            return self.pick([self.g.GlobalAveragePool, self.g.GlobalMaxPool])(x)
        kernel, attributes = self.window(x, dilates=False)
        if self.chance():
            return self.g.MaxPool(x, kernel_shape=kernel, **attributes)
        attributes["count_include_pad"] = self.between(0, 1)
        return self.g.AveragePool(x, kernel_shape=kernel, **attributes)

    def steps(self):
        steps = [self.flatten, self.unsqueeze, self.split, self.pad, self.repeat, self.resize]
        steps += [self.gather, self.hide_shape]
        steps += [self.slice, self.reduce, self.normalize, self.pool, self.constant] * 2
        steps += [self.unary, self.binary, self.transpose, self.reshape, self.concat] * 3
        return steps + [self.matmul, self.conv] * 4

    def step(self):
        """Extends the graph, mostly at its end, unless the result is empty or too large."""
        x = self.tensors[-1] if self.chance(0.75) else self.pick(self.tensors)
        lists = self.g.nodes, self.g.inputs, self.tensors
        lengths = list(map(len, lists))
        y = self.pick(self.steps())(x)
        if y and 1 <= y.rank <= 5 and all(min(each_run(size)) > 0 for size in y.sizes):
            fits = max(each_run(product(y.sizes))) <= self.most_elements
        else:
            fits = False
        if fits:
            self.tensors.append(y)
        else:
            for items, length in zip(lists, lengths, strict=True):
                del items[length:]


def random_graph(seed, size=14):
    """Returns a graph of about `size` steps. Its outputs are its leaves and a few other tensors."""
    generator = Generator(seed)
    generator.tensors.append(generator.new_input())
    while len(generator.tensors) <= size:
        generator.step()
    used = {name for node in generator.g.nodes for name in node.input}
    for x in generator.tensors[1:]:
        if x.name not in used or generator.chance(0.08):
            generator.g.output(x)
    return generator.g
