"""Turns a float32 model into a float16 or bfloat16 one, inputs and outputs included."""

import math

import numpy as np
import onnx
from ml_dtypes import bfloat16, finfo
from onnx import TensorProto, helper, numpy_helper

from tensors import TOLERANCE, Array

DTYPES = {"float32": np.float32, "float16": np.float16, "bfloat16": bfloat16}

# The operands that stay float32 whatever the type of the data. They have to be constants.
COORDINATES = {"Resize": (1, 2), "Upsample": (1,)}


def narrow(array: Array, dtype: str) -> Array:
    """Rounds float32 values, and leaves other types alone.

    What is finite stays so: a mask is often the lowest float32, and 0 times -inf would be NaN.
    """
    if array.dtype != np.float32:
        return array
    largest = float(finfo(DTYPES[dtype]).max)
    clamped = np.where(np.isfinite(array), np.clip(array, -largest, largest), array)
    return clamped.astype(DTYPES[dtype])


def float32_constants(graph: onnx.GraphProto) -> dict[str, TensorProto]:
    """The initializers, and the values of Constant and ConstantOfShape, by their results' names."""
    tensors = {tensor.name: tensor for tensor in graph.initializer}
    for node in graph.node:
        if node.op_type == "ConstantOfShape" and not node.attribute:
            zero = numpy_helper.from_array(np.zeros(1, np.float32))
            node.attribute.append(helper.make_attribute("value", zero))
        if node.op_type in ("Constant", "ConstantOfShape"):
            [attribute] = node.attribute
            if attribute.name in ("value_float", "value_floats"):
                array = np.array(helper.get_attribute_value(attribute), np.float32)
                attribute.CopyFrom(helper.make_attribute("value", numpy_helper.from_array(array)))
            tensors[node.output[0]] = attribute.t
    return {name: t for name, t in tensors.items() if t.data_type == TensorProto.FLOAT}


def set_coordinates_apart(graph: onnx.GraphProto, constants: dict[str, TensorProto]) -> None:
    """Gives each operand of COORDINATES an initializer of its own, since others may share it."""
    for node in graph.node:
        for position in COORDINATES.get(node.op_type, ()):
            if position < len(node.input) and node.input[position]:
                copy = graph.initializer.add()
                copy.CopyFrom(constants[node.input[position]])
                copy.name = node.input[position] = f"{node.output[0]}.operand{position}"


def convert(model: onnx.ModelProto, dtype: str) -> None:
    """Converts in place a model that has no subgraphs or functions, and no Range of floats."""
    graph, code = model.graph, helper.np_dtype_to_tensor_dtype(np.dtype(DTYPES[dtype]))
    constants = float32_constants(graph)
    set_coordinates_apart(graph, constants)
    for tensor in constants.values():
        array = narrow(numpy_helper.to_array(tensor), dtype)
        tensor.CopyFrom(numpy_helper.from_array(array, tensor.name))
    for node in graph.node:
        for attribute in node.attribute:
            if (node.op_type, attribute.name, attribute.i) == ("Cast", "to", TensorProto.FLOAT):
                attribute.i = code
    for value in (*graph.input, *graph.output):
        if value.type.tensor_type.elem_type == TensorProto.FLOAT:
            value.type.tensor_type.elem_type = code
    del graph.value_info[:]


def tolerance(model: onnx.ModelProto, dtype: str) -> float:
    """How far outputs may be from those of float32, as a share of an output's largest value.

    In 16 bits each node on the longest path rounds its result, by up to half an epsilon. Such
    errors are independent, so they grow as the root of their number. Twice that leaves room for
    the rounding of the weights.
    """
    if dtype == "float32":
        return TOLERANCE
    depths: dict[str, int] = {}
    for node in model.graph.node:
        depth = 1 + max((depths.get(name, 0) for name in node.input), default=0)
        depths.update(dict.fromkeys(node.output, depth))
    return float(finfo(DTYPES[dtype]).eps) * math.sqrt(max(depths.values()))
