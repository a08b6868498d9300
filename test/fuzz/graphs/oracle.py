"""Computes one node with ONNX's reference evaluator or ONNX Runtime, and says if that is exact.

A result is exact if ONNX, IEEE 754 and docs/numerics.md leave it no freedom but the sign of a zero.
A sum is exact if its terms are integers so small that no order of adding them rounds.
"""

import math
import warnings

import ml_dtypes
import numpy as np
import onnx
import onnxruntime
from onnx import helper

from fuzz.graphs import sums
from support import harness
from support.reference import open_reference
from support.values import STRING

OPSET = 25
BFLOAT16 = np.dtype(ml_dtypes.bfloat16)

MOVES = {
    *("Concat", "DepthToSpace", "Expand", "Flatten", "Gather", "GatherElements", "Identity", "Pad"),
    *("Reshape", "ScatterND", "Slice", "Split", "Squeeze", "Tile", "Transpose", "Trilu"),
    *("Unsqueeze", "Where", "Compress", "MaxUnpool"),
}
# These may give either zero for a tie of the two.
CHOICES = {"Clip", "GlobalMaxPool", "Max", "MaxPool", "Min", "ReduceMax", "ReduceMin", "Relu"}
SUMS = {"Conv", "CumSum", "Gemm", "MatMul", "ReduceSum"}
SMOOTH = {
    *("AveragePool", "BatchNormalization", "Erf", "GlobalAveragePool", "HardSwish", "LogSoftmax"),
    *("LayerNormalization", "ReduceMean", "Sigmoid", "Softmax", "Tanh"),
    *("GroupNormalization", "InstanceNormalization"),
}
MEANS = {"GlobalAveragePool", "ReduceMean"}
# A small error in an operand of these makes a small error in the result.
CONTINUOUS = MOVES | CHOICES | SUMS | SMOOTH | {"Abs", "Add", "Cast", "Mul", "Neg", "Resize", "Sub"}
# The reference evaluator is slow for these, or wrong at the borders.
FOR_ONNXRUNTIME = {"AveragePool", "GlobalMaxPool", "MaxPool", "Resize"}
WINDOWS = FOR_ONNXRUNTIME | {"Conv", "GlobalAveragePool"}
# The oracles do not agree on what these make of NaN, or the spec does not say.
WITHOUT_NAN = {"ArgMax", "ArgMin", "GlobalMaxPool", "MaxPool", "Sign", "TopK"}


class Unsuitable(Exception):
    """The node is invalid, or has no one right result for these operands."""


def is_float(dtype):
    return dtype.kind not in "biucO" and "int" not in dtype.name


def largest(x):
    """The largest finite magnitude."""
    sizes = np.abs(x.astype(np.float64))
    return float(sizes[np.isfinite(sizes)].max(initial=0))


def is_finite(x):
    return bool(np.isfinite(x.astype(np.float64)).all())


def require(condition):
    if not condition:
        raise Unsuitable


def is_exact(node, operands):
    op, x = node.op_type, operands[0]
    if op == "Resize":
        return not any(attribute.s == b"linear" for attribute in node.attribute)
    if op not in SUMS or not is_float(x.dtype):
        return op not in SMOOTH
    factors = [y.astype(np.float64) for y in operands if is_float(y.dtype)]
    bound = math.prod(max(largest(y), 1) for y in factors) * max(y.size for y in factors)
    return bound < 2**23 and all(np.array_equal(y, np.round(y), equal_nan=True) for y in factors)


def check_sizes(node, operands):
    """Raises `Unsuitable` for the invalid nodes that numpy lets pass, as it does if one is empty.

    A loop's body meets them when it has changed the sizes that it was made for.
    """
    op, x = node.op_type, operands[0]
    attributes = {each.name: helper.get_attribute_value(each) for each in node.attribute}
    axis = attributes.get("axis", 0)
    if op in ("Gather", "GatherElements", "ScatterND"):
        require(((-x.shape[axis] <= operands[1]) & (operands[1] < x.shape[axis])).all())
    if op == "GatherElements":
        require(np.array_equal(np.delete(x.shape, axis), np.delete(operands[1].shape, axis)))
    if op == "ScatterND":
        require(operands[2].shape[1:] == x.shape[1:])
    if op == "Compress":
        require(len(operands[1]) <= x.shape[axis])
    if op == "DepthToSpace":
        require(x.shape[1] % 4 == 0)
    if op == "Split":
        count = attributes["num_outputs"]
        require((count - 1) * -(-x.shape[axis] // count) < x.shape[axis])
    if op == "Pad" and (attributes["mode"] != b"constant" or operands[1].min() < 0):
        least = max(abs(operands[1])) + 1 if attributes["mode"] != b"edge" else 1
        require(all(x.shape[each] >= least for each in operands[3]))
    if op == "LayerNormalization":
        require(all(y.shape == x.shape[attributes.get("axis", -1) :] for y in operands[1:]))
    if op == "MaxUnpool":
        require(x.shape == operands[1].shape and x.shape[:2] == tuple(operands[2][:2]))
        require(len(np.unique(operands[1])) == x.size)
    if op in ("BatchNormalization", "GroupNormalization", "InstanceNormalization"):
        require(all(y.shape == x.shape[1:2] for y in operands[1:]))
    if op == "Conv":
        require(x.shape[1] == operands[1].shape[1] * attributes.get("group", 1))
    if op in ("AveragePool", "Conv", "MaxPool"):
        kernel = np.array(attributes.get("kernel_shape") or operands[1].shape[2:])
        padding = np.reshape(attributes.get("pads", [0, 0]), (2, -1)).sum(0)
        require((x.shape[2:] + padding > (kernel - 1) * attributes.get("dilations", 1)).all())


def check_operands(node, operands, types):
    """Raises `Unsuitable` where ONNX is silent, or an oracle is known to round twice."""
    op, x = node.op_type, operands[0]
    if op in WITHOUT_NAN:
        require(not np.isnan(x.astype(np.float64)).any())
    if op in ("MaxPool", "GlobalMaxPool", "QuantizeLinear", "Resize"):
        require(is_finite(x) and largest(x) < 1e6)
    # The reference evaluator multiplies by a float.
    if op == "Gemm" and not is_float(x.dtype):
        require(all(largest(y) < 2**16 for y in operands))
    # The reference evaluator gives True for no elements, and ONNX's inference rounds a negative
    # number of windows toward zero.
    if (op == "ReduceMax" and x.dtype == np.bool_) or op in WINDOWS:
        require(0 not in x.shape[2 if op in WINDOWS else 0 :])
    # ONNX does not say which string is zero.
    if op in ("NonZero", "Trilu"):
        require(x.dtype != STRING)
    # Numpy's dot takes a lone 0 times NaN for 0.
    if op in ("MatMul", "Gemm") and any(y.size == 1 for y in operands[:2]):
        require(all(map(is_finite, operands)))
    if op in ("Div", "Mod") and not is_float(x.dtype):
        require((operands[1] > 0).all())
    # The reference evaluator has these only as precisely as float32.
    if op in ("Erf", "HardSwish"):
        require(x.dtype != np.float64)
    if op == "Cast" and is_float(x.dtype) and types[0].kind in "iu":
        wide, limits = x.astype(np.float64), np.iinfo(types[0])
        require(((wide > limits.min - 1) & (wide < min(limits.max, 2**53))).all())
    # ONNX does not say how a float is spelled, and numpy takes any text for true.
    if op == "Cast" and STRING in (x.dtype, types[0]):
        require({x.dtype.kind, types[0].kind} <= set("iuO"))
    if op == "Cast" and ("fnuz" in types[0].name or "float4" in types[0].name):
        require(is_finite(x))
    if op == "Cast" and types[0].name.endswith(("int2", "int4")):
        require(is_finite(x) and largest(x) < 2**31)
    if op == "Cast" and "e8m0" in types[0].name:
        require(is_finite(x) and (x.astype(np.float64) > 2**-100).all() and largest(x) < 2**100)
    if op == "Cast" and types[0].itemsize < 4 and is_float(types[0]):
        require(
            np.array_equal(x.astype(np.float32).astype(x.dtype), x, equal_nan=is_float(x.dtype))
        )


def make_evaluator(node, operands, types):
    """Returns a function from operands to results, which are rounded once."""
    op, dtype = node.op_type, operands[0].dtype
    uses_runtime = op in FOR_ONNXRUNTIME
    if uses_runtime:
        require(is_float(dtype) or dtype.itemsize < 4)
        computed = np.dtype(np.float64 if dtype == np.float64 else np.float32)
    else:
        computed = np.dtype(np.float64) if op in SUMS | SMOOTH and is_float(dtype) else dtype
    names = [name for name in node.input if name]

    def feed_in_order(arrays):
        is_data = lambda index, x: x.dtype == dtype and (index == 0 or op != "Resize")  # noqa: E731
        return [x.astype(computed) if is_data(i, x) else x for i, x in enumerate(arrays)]

    def feed(arrays):
        return dict(zip(names, feed_in_order(arrays), strict=True))

    if op == "Conv":
        return lambda arrays: [sums.convolve(node, *feed_in_order(arrays)).astype(types[0])]
    # The spec leaves open what is out of range. Lapidary wraps it, as the evaluator does integers.
    if op == "Cast" and is_float(dtype) and types[0].name.endswith(("int2", "int4")):
        return lambda arrays: [arrays[0].astype(np.int32).astype(types[0])]
    inputs = [
        helper.make_tensor_value_info(name, harness.type_code(x.dtype), None)
        for name, x in feed(operands).items()
    ]
    outputs = [helper.make_empty_tensor_value_info(name) for name in node.output]
    model = harness.make_model(helper.make_graph([node], "g", inputs, outputs), OPSET)
    if uses_runtime:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads, options.log_severity_level = 1, 4
        session = onnxruntime.InferenceSession(model.SerializeToString(), options)
    else:
        session = open_reference(model)
    return lambda arrays: [
        np.asarray(y).astype(type)
        for y, type in zip(session.run(None, feed(arrays)), types, strict=True)
    ]


def infer(node, operands):
    """Returns the type of each result, having checked the node against its schema."""
    names = [name for name in node.input if name]
    types = {
        name: helper.make_tensor_type_proto(harness.type_code(x.dtype), x.shape)
        for name, x in zip(names, operands, strict=True)
    }
    data = {
        name: onnx.numpy_helper.from_array(x)
        for name, x in zip(names, operands, strict=True)
        if x.dtype == np.int64 and x.size <= 10
    }
    schema = onnx.defs.get_schema(node.op_type, OPSET)
    results = onnx.shape_inference.infer_node_outputs(schema, node, types, data)
    return [results[name].tensor_type for name in node.output]


def check_shape(declared, y):
    """The reference evaluator follows numpy where ONNX differs, which ONNX's inference shows."""
    if declared.HasField("shape"):
        require(len(declared.shape.dim) == y.ndim)
        for dim, size in zip(declared.shape.dim, y.shape, strict=True):
            require(not dim.HasField("dim_value") or dim.dim_value == size)


def evaluate(node, runs):
    """Returns the results for each list of operands in `runs`."""
    try:
        with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
            declared = [infer(node, operands) for operands in runs]
            types = [helper.tensor_dtype_to_np_dtype(type.elem_type) for type in declared[0]]
            for operands in runs:
                check_sizes(node, operands)
                check_operands(node, operands, types)
            results = list(map(make_evaluator(node, runs[0], types), runs))
    except Exception as error:
        raise Unsuitable(f"{node.op_type}: {error}") from error
    for types, arrays in zip(declared, results, strict=True):
        for type, y in zip(types, arrays, strict=True):
            check_shape(type, y)
    return results


def bound_sums(node, runs, results):
    """For a sum of exact floats: how far each element may be off, in each run. Else None."""
    dtype = results[0].dtype
    if node.op_type not in SUMS | MEANS or not is_float(dtype) or dtype == np.float64:
        return None
    stripped = [[sums.strip_signs(x) if x.dtype == dtype else x for x in xs] for xs in runs]
    bounds = []
    for operands, [magnitudes], y in zip(stripped, evaluate(node, stripped), results, strict=True):
        are_whole = node.op_type in SUMS and all((x % 1 == 0).all() for x in operands)
        bounds.append(sums.bound_elements(y, magnitudes, are_whole))
    return None if any(each is None for each in bounds) else bounds
