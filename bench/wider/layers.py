"""A few layers, whose intermediate tensors would be huge if they were stored whole."""

from itertools import pairwise
from pathlib import Path

import numpy as np
import onnx
from onnx import numpy_helper

import samples
from tensors import Tensors

# Attention with 12 heads of 64, as PyTorch's exporter, ONNX and ONNX Runtime spell it.
ATTENTION = {
    "attention_products": """
        split = Constant <value_ints = [0, 0, 12, 64]> ()
        join = Constant <value_ints = [0, 0, 768]> ()
        scale = Constant <value_float = 0.125> ()
        q4 = Reshape(q, split) queries = Transpose <perm = [0, 2, 1, 3]> (q4)
        k4 = Reshape(k, split) keys = Transpose <perm = [0, 2, 3, 1]> (k4)
        v4 = Reshape(v, split) values = Transpose <perm = [0, 2, 1, 3]> (v4)
        scores = MatMul(queries, keys) scaled = Mul(scores, scale) weights = Softmax(scaled)
        heads = MatMul(weights, values)
        y4 = Transpose <perm = [0, 2, 1, 3]> (heads) y = Reshape(y4, join)
    """,
    "attention_onnx": "y = Attention <q_num_heads = 12, kv_num_heads = 12> (q, k, v)",
    "attention_contrib": "y = com.microsoft.MultiHeadAttention <num_heads = 12> (q, k, v)",
}
HEADER = '<ir_version: 11, opset_import: ["" : 23, "com.microsoft" : 1]>'


def attention_inputs(tokens: int) -> Tensors:
    random = np.random.default_rng(0)
    return {name: random.standard_normal((1, tokens, 768), np.float32) for name in "qkv"}


def attention(path: Path) -> Tensors:
    """In the spelling that `path` is named for."""
    tensor = "float[batch, tokens, 768]"
    ports = f"({tensor} q, {tensor} k, {tensor} v) => ({tensor} y)"
    onnx.save(onnx.parser.parse_model(f"{HEADER} g {ports} {{ {ATTENTION[path.stem]} }}"), path)
    return attention_inputs(128)


def convolutions(path: Path) -> Tensors:
    """Four of 3x3, through 3, 64, 64, 64 and 3 channels."""
    image = "float[batch, 3, height, width]"
    layers = (f"c{i} = Conv <pads = [1, 1, 1, 1]> (x{i}, w{i}, b{i})" for i in range(4))
    nodes = " ".join(f"{layer} x{i + 1} = Relu(c{i})" for i, layer in enumerate(layers))
    model = onnx.parser.parse_model(f"{HEADER} g ({image} x0) => ({image} x4) {{ {nodes} }}")
    random = np.random.default_rng(0)
    for i, (inputs, outputs) in enumerate(pairwise([3, 64, 64, 64, 3])):
        kernel = random.normal(0, (2 / (9 * inputs)) ** 0.5, (outputs, inputs, 3, 3))
        for name, array in (f"w{i}", kernel), (f"b{i}", random.uniform(0, 0.5, outputs)):
            model.graph.initializer.append(numpy_helper.from_array(array.astype("float32"), name))
    onnx.save(model, path)
    return {"x0": samples.photographs(1, 128)}
