"""Builds a model node by node, knowing each tensor's shape in several runs at once."""

import math
from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support import harness

OPSET = 21
RUNS = 3
FLOAT, INT64, BOOL = onnx.TensorProto.FLOAT, onnx.TensorProto.INT64, onnx.TensorProto.BOOL


@dataclass(frozen=True)
class Value:
    """A tensor. Each of its `sizes` is an int, or a tuple that holds the size in each run."""

    name: str
    sizes: tuple
    type: int = FLOAT

    @property
    def rank(self):
        return len(self.sizes)

    def shape(self, run):
        return [size_in(size, run) for size in self.sizes]


def size_in(size, run):
    return size[run] if isinstance(size, tuple) else size


def each_run(size):
    return [size_in(size, run) for run in range(RUNS)]


def as_size(sizes):
    """Returns the size that takes the values `sizes` in the runs."""
    sizes = tuple(map(int, sizes))
    return sizes[0] if len(set(sizes)) == 1 else sizes


def product(sizes):
    return as_size(math.prod(size_in(size, run) for size in sizes) for run in range(RUNS))


class Graph:
    """`g.Relu(x)` adds a node. An operand that is a list is an int64 constant, a float a scalar."""

    def __init__(self, seed=0):
        self.rng = np.random.default_rng(seed)
        self.nodes, self.inputs, self.outputs = [], [], []
        self.constants = {}
        self.names = 0

    def __getattr__(self, op):
        if not op[0].isupper():
            raise AttributeError(op)
        return lambda *operands, **attributes: self.node(op, *operands, **attributes)

    def new_name(self, prefix):
        self.names += 1
        return f"{prefix}{self.names}"

    def input(self, *sizes, type=FLOAT):
        """An input of normal floats, of bools, or of the indices -1 and 0."""
        self.inputs.append(Value(self.new_name("x"), sizes, type))
        return self.inputs[-1]

    def constant(self, array):
        array = np.asarray(array)
        array = array.astype(np.float32) if array.dtype.kind == "f" else array
        value = Value(self.new_name("c"), array.shape, harness.type_code(array.dtype))
        self.constants[value.name] = array
        return value

    def weights(self, *shape, depth=1):
        """Random constants, scaled so that a sum of `depth` products stays near 1."""
        return self.constant(self.rng.standard_normal(shape) / math.sqrt(max(depth, 1)))

    def output(self, *values):
        self.outputs += values

    def _operand(self, operand):
        if isinstance(operand, list):
            return self.constant(np.array(operand, np.int64))
        return operand if operand is None or isinstance(operand, Value) else self.constant(operand)

    def node(self, op, *operands, results=1, sizes=None, **attributes):
        """Adds a node. `sizes` are those of its result, where ONNX cannot infer them."""
        operands = list(map(self._operand, operands))
        names = [self.new_name(op.lower()) for _ in range(results)]
        inputs = [operand.name if operand else "" for operand in operands]
        node = helper.make_node(op, inputs, names, **attributes)
        self.nodes.append(node)
        if sizes is not None:
            return Value(names[0], tuple(sizes), operands[0].type)
        runs = [self._infer(node, list(filter(None, operands)), run) for run in range(RUNS)]
        values = []
        for name in names:
            types = [types[name].tensor_type for types in runs]
            shapes = [[dim.dim_value for dim in type.shape.dim] for type in types]
            sizes = tuple(map(as_size, zip(*shapes, strict=True)))
            values.append(Value(name, sizes, types[0].elem_type))
        return values[0] if results == 1 else values

    def _infer(self, node, operands, run):
        types = {x.name: helper.make_tensor_type_proto(x.type, x.shape(run)) for x in operands}
        data = {
            x.name: numpy_helper.from_array(self.constants[x.name])
            for x in operands
            if x.name in self.constants and self.constants[x.name].size <= 16
        }
        schema = onnx.defs.get_schema(node.op_type, OPSET)
        return onnx.shape_inference.infer_node_outputs(schema, node, types, data)

    def reshape(self, x, *groups):
        """Reshapes as exporters do. A group is a size, or a range of axes of `x` to join."""
        sizes, parts = [], []
        for group in groups:
            size = product(x.sizes[group.start : group.stop]) if isinstance(group, range) else group
            sizes.append(size)
            if isinstance(size, tuple):
                parts.append(self.ReduceProd(self.Shape(x, start=group.start, end=group.stop)))
            else:
                parts.append([size])
        static = all(isinstance(part, list) for part in parts)
        return self.Reshape(x, sizes if static else self.Concat(*parts, axis=0), sizes=sizes)

    def model(self, dtype=np.float32, stored=None, dynamic=True):
        """The model in `dtype`, with constants as precise as `stored`. Static sizes are run 0's."""

        def declare(value, shape):
            code = harness.type_code(dtype) if value.type == FLOAT else value.type
            return helper.make_tensor_value_info(value.name, code, shape)

        def symbolic(value):
            return [
                "n" + "_".join(map(str, size)) if isinstance(size, tuple) else size
                for size in value.sizes
            ]

        used = {name for node in self.nodes for name in node.input}
        used |= {value.name for value in self.outputs}
        constants = [
            numpy_helper.from_array(convert(convert(array, stored or dtype), dtype), name)
            for name, array in self.constants.items()
            if name in used
        ]
        inputs = [declare(x, symbolic(x) if dynamic else x.shape(0)) for x in self.inputs]
        outputs = [declare(y, None) for y in self.outputs]
        graph = helper.make_graph(self.nodes, "g", inputs, outputs, constants)
        return harness.make_model(graph, OPSET)

    def data(self, run, dtype=np.float32):
        """The inputs of a run."""
        rng = np.random.default_rng(run)
        makers = {
            FLOAT: lambda shape: rng.standard_normal(shape).astype(dtype),
            BOOL: lambda shape: rng.random(shape) < 0.7,
            INT64: lambda shape: rng.integers(-1, 1, shape),
        }
        return [np.asarray(makers[x.type](x.shape(run))) for x in self.inputs]

    def describe(self, value):
        """The nodes that lead to `value`, in ONNX text."""
        needed, lines = {value.name}, []
        for node in reversed(self.nodes):
            if needed & set(node.output):
                needed |= set(node.input)
                lines.append(onnx.printer.to_text(node).strip())
        for name, array in self.constants.items():
            if name in needed:
                small = array.size <= 8 and array.dtype != np.float32
                lines.append(f"{name}: {array.tolist() if small else f'const{array.shape}'}")
        lines += [f"{x.name}: input{x.sizes}" for x in self.inputs if x.name in needed]
        return "\n".join(f"    {line}" for line in reversed(lines))


def convert(array, dtype):
    """Converts floats, and leaves other arrays alone."""
    return array if array.dtype.kind in "bi" else array.astype(dtype)
