"""Cases whose expected outputs come from ONNX Runtime."""

from dataclasses import replace

import numpy as np
import onnxruntime
from onnx import helper

from support.cases import as_operand, declare, join, make_node, node
from support.numerics import EXACT, FLOATS, Tolerance, narrow
from support.values import as_value

# What the peer's own sums and functions are off by, for values of about 1. A result in 16 bits
# is then rounded once.
NEAR = Tolerance(ulps=1, absolute=2e-5)


def open_peer(model):
    """Returns a session that runs `model` as it is written."""
    options = onnxruntime.SessionOptions()
    options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
    options.intra_op_num_threads = 1
    options.log_severity_level = 4
    return onnxruntime.InferenceSession(model.SerializeToString(), options)


def ask_peer(model, inputs):
    feeds = {x.name: y for x, y in zip(model.graph.input, inputs, strict=True)}
    return open_peer(model).run(None, feeds)


def with_peers_outputs(case):
    """Returns `case`, whose expected outputs need only their types, with their values."""
    model = join([case])
    model.ir_version = 10
    for imported in model.opset_import:
        imported.version = min(imported.version, 21)
    outputs = ask_peer(model, [item.array for item in case.inputs])
    return replace(case, expected=[*map(as_value, outputs)])


def as_peer_in(op, operands, dtypes, tolerance=EXACT, opset=None, **attributes):
    """Like `cases.node`, but takes only the types of the outputs. The peer computes in them."""
    outputs = [np.zeros(0, dtype) for dtype in dtypes]
    return with_peers_outputs(node(op, operands, outputs, tolerance, opset, **attributes))


def run_peer(op, operands, outputs=1, **attributes):
    """Returns the first `outputs` outputs of one node, with its floats computed in float32."""
    names, feeds = [], {}
    for index, operand in enumerate(map(as_operand, operands)):
        names.append(f"x{index}" if operand else "")
        if operand:
            array = np.asarray(operand.array)
            feeds[names[-1]] = array.astype(np.float32) if array.dtype in FLOATS else array
    results = [f"y{index}" for index in range(outputs)]
    graph = helper.make_graph(
        [make_node(op, names, results, attributes)],
        op,
        [declare(name, array) for name, array in feeds.items()],
        list(map(helper.make_empty_tensor_value_info, results)),
    )
    opsets = [helper.make_opsetid("", 24), helper.make_opsetid("com.microsoft", 1)]
    return ask_peer(helper.make_model(graph, ir_version=10, opset_imports=opsets), feeds.values())


def as_peer(op, operands, outputs=1, tolerance=NEAR, **attributes):
    """Returns the case of one node. Its float outputs have the type of its first float input."""
    arrays = [np.asarray(operand.array) for operand in map(as_operand, operands) if operand]
    dtype = next(array.dtype for array in arrays if array.dtype in FLOATS)
    expected = [
        narrow(y, dtype) if y is not None and y.dtype == np.float32 else y
        for y in run_peer(op, operands, outputs, **attributes)
    ]
    return node(op, operands, expected, tolerance, **attributes)
