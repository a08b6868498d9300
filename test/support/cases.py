"""Small graphs with their expected outputs, of which many are compiled as one model.

Starting the compiler costs as much as ten kernels, so a test lists its cases and `check`
joins them, side by side, into one model for each opset. An input or an expected output is an
array of any type, or a `Sequence`, `Optional` or `Map` of the module `values`.
"""

from dataclasses import dataclass, field

import numpy as np
import onnx
import pytest
from onnx import helper

from support import harness, values
from support.device_process import DeviceProcessError
from support.numerics import EXACT, Tolerance, describe_difference
from support.values import as_value, summary

NEWEST = onnx.defs.onnx_opset_version()
NEWEST_OPSETS = {"": NEWEST, "ai.onnx.ml": onnx.defs.onnx_ml_opset_version()}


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
    """`opset` is the version of the default domain, or a dict of versions by domain."""

    label: str
    graph: onnx.GraphProto
    inputs: list[Input]
    expected: list
    tolerance: Tolerance = field(default=EXACT)
    opset: int | dict[str, int] = NEWEST

    @property
    def opsets(self):
        return NEWEST_OPSETS | (self.opset if isinstance(self.opset, dict) else {"": self.opset})


def at_run_time(integers):
    """Returns a list of integers as a graph input of a fixed length."""
    return Input(np.array(integers, np.int64))


def as_operand(value):
    if value is None or isinstance(value, Const | Input):
        return value
    if isinstance(value, list):
        return Const(np.array(value, np.int64))
    value = as_value(value)
    shape = value.shape if isinstance(value, np.ndarray) else ()
    return Input(value, tuple(axis for axis, size in enumerate(shape) if size != 1))


def as_list(expected):
    return expected if isinstance(expected, list) else [expected]


def declare(name, value):
    return helper.make_value_info(name, values.type_of(value))


def make_node(op, inputs, outputs, attributes):
    domain, _, op = op.rpartition(".")
    node = helper.make_node(op, inputs, outputs, name=op, domain=domain or None)
    for name, value in attributes.items():
        kind = onnx.AttributeProto.INTS if isinstance(value, list) and not value else None
        if isinstance(value, np.ndarray):
            value = values.to_proto(value)
        if value is not None:
            node.attribute.append(helper.make_attribute(name, value, attr_type=kind))
    return node


def show(operand):
    if isinstance(operand, Const):
        array = as_value(operand.array)
        return str(array.tolist()) if array.size <= 8 else f"const{list(array.shape)}"
    return summary(operand.array) if operand else "_"


def node(op, operands, expected, tolerance=EXACT, opset=None, **attributes):
    """Returns the case of one node, such as "Add" or "ai.onnx.ml.Scaler".

    An operand, an output or an attribute that is None is left out. `opset` is the version of the
    op's own domain, by default the newest. A graph attribute may read x0, x1... from outside.
    """
    operands, expected = list(map(as_operand, operands)), as_list(expected)
    names = [f"x{index}" if operand else "" for index, operand in enumerate(operands)]
    outputs = ["" if value is None else f"y{index}" for index, value in enumerate(expected)]
    proto = helper.make_graph([make_node(op, names, outputs, attributes)], op, [], [])
    for name, operand in zip(names, operands, strict=True):
        if isinstance(operand, Input):
            proto.input.append(declare(name, operand.array))
        elif isinstance(operand, Const):
            proto.initializer.append(values.to_proto(operand.array, name))
    expected = [as_value(value) for value in expected if value is not None]
    proto.output.extend(map(declare, filter(None, outputs), expected))

    domain = proto.node[0].domain
    opset = opset or NEWEST_OPSETS.get(domain, 1)
    shown = list(map(show, operands)) + [
        f"{name}={value.name if isinstance(value, onnx.GraphProto) else value!s:.80}"
        for name, value in attributes.items()
        if value is not None
    ]
    inputs = [operand for operand in operands if isinstance(operand, Input)]
    label = f"{op}-{opset}({', '.join(shown)})"
    return Case(label, proto, inputs, expected, tolerance, {domain: opset} if domain else opset)


def graph(body, inputs, expected, tolerance=EXACT, opset=NEWEST):
    """Returns the case of some nodes in ONNX text, which read x0, x1... and write y0, y1..."""
    operands, expected = list(map(as_operand, inputs)), list(map(as_value, as_list(expected)))
    proto = onnx.parser.parse_graph(f"g () => () {{ {body} }}")
    for index, operand in enumerate(operands):
        if isinstance(operand, Input):
            proto.input.append(declare(f"x{index}", operand.array))
        else:
            proto.initializer.append(values.to_proto(operand.array, f"x{index}"))
    proto.output.extend(declare(f"y{index}", value) for index, value in enumerate(expected))
    inputs = [operand for operand in operands if isinstance(operand, Input)]
    label = f"({', '.join(map(show, operands))}) {' '.join(body.split())}"
    return Case(label, proto, inputs, expected, tolerance, opset)


def graphs_in(proto):
    """Yields a graph and all that are nested in it."""
    yield proto
    for member in proto.node:
        for attribute in member.attribute:
            if attribute.HasField("g"):
                yield from graphs_in(attribute.g)


def with_prefix(original, prefix):
    """Returns a copy of a graph in which the names of values, sizes and nodes are its own."""
    copy = onnx.GraphProto()
    copy.CopyFrom(original)
    for proto in graphs_in(copy):
        declarations = *proto.input, *proto.output, *proto.value_info
        sparse = [tensor.values for tensor in proto.sparse_initializer]
        for named in (*declarations, *proto.initializer, *sparse, *proto.node):
            named.name = prefix + named.name
        for declared in declarations:
            for dimension in declared.type.tensor_type.shape.dim:
                if dimension.dim_param:
                    dimension.dim_param = prefix + dimension.dim_param
        for member in proto.node:
            for names in (member.input, member.output):
                names[:] = [name and prefix + name for name in names]
            # The attributes of Gradient are names too.
            for attribute in member.attribute if member.op_type == "Gradient" else ():
                attribute.strings[:] = [prefix.encode() + name for name in attribute.strings]
                if attribute.s:
                    attribute.s = prefix.encode() + attribute.s
    return copy


def join(cases, dynamic=False):
    """Returns one model of `cases`. Within a case, dynamic sizes that are equal share a symbol."""
    joined = onnx.GraphProto(name="cases")
    for index, case in enumerate(cases):
        part = with_prefix(case.graph, f"c{index}_")
        for declared, item in zip(part.input, case.inputs, strict=True):
            for axis in item.axes if dynamic else ():
                dimension = declared.type.tensor_type.shape.dim[axis]
                dimension.dim_param = f"c{index}_n{item.array.shape[axis]}"
        for declared in part.output:
            if declared.type.HasField("tensor_type"):
                declared.type.tensor_type.ClearField("shape")
        joined.MergeFrom(part)
    domains = {"", *(member.domain for proto in graphs_in(joined) for member in proto.node)}
    imports = [helper.make_opsetid(name, cases[0].opsets.get(name, 1)) for name in sorted(domains)]
    return helper.make_model(joined, opset_imports=imports)


def run(cases, target, options=(), dynamic=False):
    """Returns the outputs of cases that share their opsets, in one list, without judging them."""
    inputs = [item.array for case in cases for item in case.inputs]
    return target.run(join(cases, dynamic), inputs, *options)


def find_faults(cases, target, options, dynamic):
    try:
        outputs = iter(run(cases, target, options, dynamic))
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
    groups = {}
    for case in cases:
        # Plain cases stay apart, as only their runs on CUDA are audited for leaks and recorded.
        kind = frozenset(case.opsets.items()), values.has_plain_ports(case.graph)
        groups.setdefault(kind, []).append(case)
    assert groups
    faults = []
    for group in groups.values():
        faults += find_faults(group, target, options, dynamic)
    if faults:
        pytest.fail("\n".join(faults), pytrace=False)
