"""A pattern is an operator, or a few, with the operands that real models give it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import onnx
from onnx import helper, numpy_helper

from tensors import TOLERANCE, Array, Tensors

Random = np.random.Generator
Fill = Callable[[Random, tuple[int, ...]], Array]
HEADER = '<ir_version: 10, opset_import: ["" : 21]>'


@dataclass(frozen=True)
class Operand:
    """In `shape`, as in "n=1 3 h=224 w=224", the named sizes are those that may be dynamic."""

    shape: str
    fill: Fill
    dtype: str = "float32"
    is_constant: bool = False
    # A run reads only some of it, as of an embedding table.
    is_sparse: bool = False

    def sizes(self) -> tuple[int, ...]:
        return tuple(int(size.rpartition("=")[2]) for size in self.shape.split())

    def dimensions(self) -> list[int | str]:
        return [int(s) if s.isdecimal() else s.partition("=")[0] for s in self.shape.split()]

    def make(self, random: Random) -> Array:
        return np.asarray(self.fill(random, self.sizes())).astype(self.dtype)


def normal(shape: str, dtype: str = "float32", is_sparse: bool = False) -> Operand:
    return Operand(shape, Random.standard_normal, dtype, is_sparse=is_sparse)


def uniform(shape: str, low: float, high: float, dtype: str = "float32") -> Operand:
    return Operand(shape, lambda random, sizes: random.uniform(low, high, sizes), dtype)


def integers(shape: str, end: int, dtype: str = "int64") -> Operand:
    return Operand(shape, lambda random, sizes: random.integers(end, size=sizes), dtype)


def distinct(shape: str, end: int) -> Operand:
    return Operand(shape, lambda random, sizes: random.choice(end, sizes, replace=False), "int64")


def flags(shape: str, share: float = 0.5) -> Operand:
    return Operand(shape, lambda random, sizes: random.random(sizes) < share, "bool")


def weight(shape: str, dtype: str = "float32") -> Operand:
    """Scaled so that sums over all but the first axis neither grow nor shrink."""

    def fill(random: Random, sizes: tuple[int, ...]) -> Array:
        return random.normal(0, math.prod(sizes[1:]) ** -0.5, sizes)

    return Operand(shape, fill, dtype, is_constant=True)


def constant(value: float | Sequence[float], dtype: str = "int64") -> Operand:
    shape = " ".join(map(str, np.shape(value)))
    return Operand(shape, lambda *_: np.array(value), dtype, is_constant=True)


floats = partial(constant, dtype="float32")


class Pattern:
    """`nodes` is ONNX text. Its outputs are `y`, and `z` where `outputs` names that too."""

    def __init__(
        self,
        name: str,
        nodes: str,
        outputs: str = "y",
        tolerance: float = TOLERANCE,
        **operands: Operand,
    ) -> None:
        self.name, self.nodes, self.outputs = name, nodes, outputs
        self.tolerance, self.operands = tolerance, operands

    def make_arrays(self) -> Tensors:
        random = np.random.default_rng(0)
        return {name: operand.make(random) for name, operand in self.operands.items()}

    def inputs_among(self, arrays: Tensors) -> Tensors:
        return {name: x for name, x in arrays.items() if not self.operands[name].is_constant}

    def make_model(self, arrays: Tensors, is_dynamic: bool) -> onnx.ModelProto:
        model = onnx.parser.parse_model(f"{HEADER} g () => ({self.outputs}) {{ {self.nodes} }}")
        for name, array in arrays.items():
            operand = self.operands[name]
            if operand.is_constant:
                model.graph.initializer.append(numpy_helper.from_array(array, name))
                continue
            dtype = helper.np_dtype_to_tensor_dtype(array.dtype)
            shape = operand.dimensions() if is_dynamic else array.shape
            model.graph.input.append(helper.make_tensor_value_info(name, dtype, shape))
        return model

    def count_bytes(self, arrays: Tensors, results: Tensors) -> int:
        """What a run must read and write."""
        read = (array for name, array in arrays.items() if not self.operands[name].is_sparse)
        return sum(array.nbytes for array in (*read, *results.values()))
