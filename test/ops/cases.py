"""Small graphs with their expected outputs, of which many are compiled as one model.

Starting the compiler costs as much as ten kernels, so a test lists its cases and `check`
joins them, side by side, into one model for each opset.
"""

from dataclasses import dataclass, field
from itertools import groupby

import numpy as np
import onnx
import pytest
from onnx import compose, helper, numpy_helper

import harness
from device_process import DeviceProcessError
from ops.numerics import EXACT, Tolerance, describe_difference

NEWEST = onnx.defs.onnx_opset_version()


@dataclass
class Const:
    """An operand that is an initializer. A list of integers means the same, in int64."""

    array: np.ndarray


@dataclass
class Input:
    """An operand that is a graph input, of which only `axes` may be made dynamic.

    A bare array means the same, with all of its axes whose size is not 1.
    """

    array: np.ndarray
    axes: tuple[int, ...] = ()


@dataclass
class Case:
    label: str
    graph: onnx.GraphProto
    inputs: list[Input]
    expected: list[np.ndarray]
    tolerance: Tolerance = field(default=EXACT)
    opset: int = NEWEST


def as_operand(value):
    if value is None or isinstance(value, Const | Input):
        return value
    if isinstance(value, list):
        return Const(np.array(value, np.int64))
    array = np.asarray(value)
    return Input(array, tuple(axis for axis, size in enumerate(array.shape) if size != 1))


def as_arrays(values):
    return [np.asarray(value) for value in (values if isinstance(values, list) else [values])]


def declare(name, array):
    return helper.make_tensor_value_info(name, harness.type_code(array.dtype), array.shape)


def make_node(op, inputs, outputs, attributes):
    node = helper.make_node(op, inputs, outputs, name=op)
    for name, value in attributes.items():
        kind = onnx.AttributeProto.INTS if isinstance(value, list) and not value else None
        if isinstance(value, np.ndarray):
            value = numpy_helper.from_array(value)
        if value is not None:
            node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    return node


def node(op, operands, expected, tolerance=EXACT, opset=NEWEST, **attributes):
    """Returns the case of one node. An operand or an attribute that is None is left out."""
    operands, expected = list(map(as_operand, operands)), as_arrays(expected)
    names = [f"x{index}" if operand else "" for index, operand in enumerate(operands)]
    outputs = [f"y{index}" for index in range(len(expected))]
    graph = helper.make_graph(
        [make_node(op, names, outputs, attributes)], op, [], list(map(declare, outputs, expected))
    )
    shown = []
    for name, operand in zip(names, operands, strict=True):
        if isinstance(operand, Input):
            graph.input.append(declare(name, operand.array))
            shown.append(f"{operand.array.dtype}{list(operand.array.shape)}")
        elif isinstance(operand, Const):
            array = np.asarray(operand.array)
            graph.initializer.append(numpy_helper.from_array(array, name))
            shown.append(str(array.tolist()) if array.size <= 8 else f"const{list(array.shape)}")
        else:
            shown.append("_")
    shown += [f"{name}={value}" for name, value in attributes.items() if value is not None]
    inputs = [operand for operand in operands if isinstance(operand, Input)]
    return Case(f"{op}-{opset}({', '.join(shown)})", graph, inputs, expected, tolerance, opset)


def graph(body, inputs, expected, tolerance=EXACT, opset=NEWEST):
    """Returns the case of some nodes in ONNX text, which read x0, x1... and write y0, y1..."""
    inputs, expected = list(map(as_operand, inputs)), as_arrays(expected)
    proto = onnx.parser.parse_graph(f"g () => () {{ {body} }}")
    proto.input.extend(declare(f"x{index}", item.array) for index, item in enumerate(inputs))
    proto.output.extend(declare(f"y{index}", array) for index, array in enumerate(expected))
    types = ", ".join(f"{item.array.dtype}{list(item.array.shape)}" for item in inputs)
    return Case(f"({types}) {' '.join(body.split())}", proto, inputs, expected, tolerance, opset)


def join(cases, dynamic):
    """Returns one model of `cases`. Within a case, dynamic sizes that are equal share a symbol."""
    joined = onnx.GraphProto(name="cases")
    for index, case in enumerate(cases):
        part = compose.add_prefix_graph(case.graph, f"c{index}_")
        for declared, item in zip(part.input, case.inputs, strict=True):
            for axis in item.axes if dynamic else ():
                dimension = declared.type.tensor_type.shape.dim[axis]
                dimension.dim_param = f"c{index}_n{item.array.shape[axis]}"
        for declared in part.output:
            declared.type.tensor_type.ClearField("shape")
        joined.MergeFrom(part)
    return harness.make_model(joined, cases[0].opset)


def find_faults(cases, target, options, dynamic):
    arrays = [item.array for case in cases for item in case.inputs]
    try:
        outputs = iter(target.run(join(cases, dynamic), arrays, *options))
    except (harness.LapidaryError, DeviceProcessError) as error:
        if len(cases) == 1:
            return [f"{cases[0].label}: {str(error).strip()[:600]}"]
        # Find the cases that are to blame, and still judge the others.
        halves = cases[: len(cases) // 2], cases[len(cases) // 2 :]
        faults = [fault for half in halves for fault in find_faults(half, target, options, dynamic)]
        return faults or [f"{len(cases)} cases fail only together: {error}"]

    faults = []
    for case in cases:
        inputs = [item.array for item in case.inputs]
        for index, expected in enumerate(case.expected):
            if fault := describe_difference(next(outputs), expected, case.tolerance, inputs):
                faults.append(f"{case.label}, output {index}: {fault}")
    return faults


def check(cases, target, options=(), dynamic=False):
    """Runs `cases`, and fails with a line for each that is wrong."""
    cases = sorted(cases, key=lambda case: case.opset)
    assert cases
    faults = []
    for _, group in groupby(cases, key=lambda case: case.opset):
        faults += find_faults(list(group), target, options, dynamic)
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
