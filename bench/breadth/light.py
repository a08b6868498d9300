"""The onnx package's light models: classic CNNs, which are the `real` cases of its backend suite.

Their weights are all one constant, so every class gets the same score whatever the layers
compute. Here they get seeded weights, which are scaled layer by layer on the sample image so that
no signal dies out or saturates the final Softmax.
"""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
from onnx import helper, numpy_helper

from tensors import Array, Tensors

# How far a seeded scale is from 1, and a bias from 0.
SPREAD = 0.2


def evaluate(node: onnx.NodeProto, values: Tensors, model: onnx.ModelProto) -> Array:
    """Returns the first output of one of the nodes of `model`."""
    feeds = {name: values[name] for name in node.input}
    inputs = [
        helper.make_tensor_value_info(name, helper.np_dtype_to_tensor_dtype(x.dtype), x.shape)
        for name, x in feeds.items()
    ]
    graph = helper.make_graph([node], "g", inputs, [onnx.ValueInfoProto(name=node.output[0])])
    single = helper.make_model(graph, ir_version=model.ir_version, opset_imports=model.opset_import)
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(single.SerializeToString(), options)
    result: Array = session.run(None, feeds)[0]
    return result


def calibrate(node: onnx.NodeProto, values: Tensors, model: onnx.ModelProto) -> None:
    """Changes the node's weights, which are standard normal, in place."""
    x, *weights = (values[name] for name in node.input)
    if node.op_type in ("Conv", "Gemm"):
        weights[0] /= evaluate(node, values, model).std()
        for bias in weights[1:]:
            bias *= SPREAD
    elif node.op_type in ("BatchNormalization", "Mul", "Add"):
        for weight in weights:
            weight *= SPREAD
        weights[0] += node.op_type != "Add"
    if node.op_type == "BatchNormalization":
        weights[2][:], weights[3][:] = x.mean((0, 2, 3)), x.var((0, 2, 3))


def take_weights(graph: onnx.GraphProto) -> Tensors:
    """Removes the initializers and the nodes that fill a weight, and returns their values."""
    weights = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}
    for node in [node for node in graph.node if node.op_type == "ConstantOfShape"]:
        weights[node.output[0]] = np.empty(weights[node.input[0]], np.float32)
        graph.node.remove(node)
    del graph.initializer[:]
    used = {name for node in graph.node for name in node.input}
    return {name: weight for name, weight in weights.items() if name in used}


def seed(path: Path) -> Tensors:
    model = onnx.load(Path(onnx.__file__).parent / "backend/test/data/light" / path.name)
    graph, random = model.graph, np.random.default_rng(0)
    constants = {tensor.name for tensor in graph.initializer}
    [image] = (value for value in graph.input if value.name not in constants)
    weights = {
        name: random.standard_normal(x.shape, np.float32) if x.dtype == np.float32 else x
        for name, x in take_weights(graph).items()
    }
    inputs = {image.name: random.standard_normal((1, 3, 224, 224), np.float32)}

    values = weights | inputs
    for node in graph.node:
        calibrate(node, values, model)
        result = evaluate(node, values, model)
        # A weight that is only given another shape is calibrated through this view.
        is_view = node.input[0] in weights
        values[node.output[0]] = weights[node.input[0]].reshape(result.shape) if is_view else result

    # In this version of the format, each initializer is an input too.
    graph.initializer.extend(numpy_helper.from_array(x, name) for name, x in weights.items())
    declared = [
        helper.make_tensor_value_info(x.name, x.data_type, x.dims) for x in graph.initializer
    ]
    declared.insert(0, onnx.ValueInfoProto.FromString(image.SerializeToString()))
    del graph.input[:]
    graph.input.extend(declared)
    onnx.save(model, path)
    return inputs
