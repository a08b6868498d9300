"""An example of an operator, and how it becomes cases in all its types.

A table maps each operator to a function that returns an `Example`. The function's arguments are
named for the type parameters that it wants chosen, in lower case; the others follow from them.
"""

import inspect

import ml_dtypes
import numpy as np
from onnx import defs
from onnx.reference import ReferenceEvaluator

from e2e.matrix.schemas import SCHEMAS, constraints, formal_at, parse
from support import cases
from support.cases import Const, Input
from support.numerics import EXACT, SUMMED, narrow, sample
from support.tolerance import is_float, widen
from support.values import as_value


class Example:
    """The operands are those of `cases.node`, but with dynamic shapes a constant is an input.

    `expected` is exact, and is rounded to the result's type later. If it is not given, the first
    `outputs` come from onnx's reference evaluator, which computes in float64. What is `captured`
    is numbered after the operands, and only subgraphs read it. The `preceding` nodes compute what
    the attributes name.
    """

    def __init__(
        self,
        operands,
        expected=None,
        tolerance=EXACT,
        outputs=1,
        captured=(),
        preceding=(),
        **attributes,
    ):
        self.operands = [*map(cases.as_operand, [*operands, *captured])]
        self.arity = len(operands)
        self.preceding = preceding
        self.expected = expected
        self.tolerance = tolerance
        self.outputs = outputs
        self.attributes = attributes


def summed(operands, expected=None, **attributes):
    return Example(operands, expected, SUMMED, **attributes)


def samples(dtype, *shapes):
    return [sample(dtype, *shape, seed=seed) for seed, shape in enumerate(shapes)]


def positive(dtype, *shape):
    return narrow(abs(widen(sample(dtype, *shape, seed=9))) + 1, dtype)


def const(dtype, values):
    return Const(narrow(values, dtype))


def fixed(dtype, *shape, seed=7):
    """Returns a sample that is a parameter of the model."""
    return Const(sample(dtype, *shape, seed=seed))


def epsilon_of(dtype):
    return float(ml_dtypes.finfo(dtype).eps)


def opset_of(op):
    """None, for the newest, unless the operator has been deprecated."""
    schema = SCHEMAS[op]
    return schema.since_version if defs.get_schema(schema.name, schema.domain).deprecated else None


def evaluate(op, example):
    operands = [item and Input(widen(item.array)) for item in example.operands]
    placeholders = [np.float64(0)] * example.outputs
    case = cases.node(op, operands, placeholders, opset=opset_of(op), **example.attributes)
    model = cases.join([case])
    feeds = {
        declared.name: x.array for declared, x in zip(model.graph.input, case.inputs, strict=True)
    }
    return ReferenceEvaluator(model).run(None, feeds)


def in_result_type(op, binding, position, value):
    """An example itself gives the type to a result for which the schema leaves a choice."""
    parameter, allowed = formal_at(SCHEMAS[op].outputs, position).type_str, constraints(op)
    choices = allowed[parameter] if parameter in allowed else [parse(parameter)]
    kind = binding.get(parameter, choices[0] if len(choices) == 1 else None)
    value = as_value(value)
    if kind is None or not isinstance(value, np.ndarray):
        return value
    assert not is_float(value.dtype) or not np.isnan(widen(value)).any(), "NaN would hide faults"
    return narrow(value, kind)


def make_case(op, function, binding, dynamic):
    example = function(**{name.lower(): kind for name, kind in binding.items()})
    exact = evaluate(op, example) if example.expected is None else cases.as_list(example.expected)
    expected = [in_result_type(op, binding, *entry) for entry in enumerate(exact)]
    operands = [
        Input(item.array) if dynamic and isinstance(item, Const) else item
        for item in example.operands
    ]
    case = cases.node(op, operands, expected, example.tolerance, opset_of(op), **example.attributes)
    del case.graph.node[0].input[example.arity :]
    for node in reversed(example.preceding):
        case.graph.node.insert(0, node)
    return case


def bindings(op, function):
    """Returns choices of types in which each parameter that `function` wants takes all of its own.

    While the first goes through its types, the others are the same where they may be. While a
    later one does, they differ.
    """
    wanted = inspect.signature(function).parameters
    free = {name: kinds for name, kinds in constraints(op).items() if name.lower() in wanted}
    chosen = [] if free else [{}]
    for position, (leader, kinds) in enumerate(free.items()):
        for index, kind in enumerate(kinds):
            binding = {name: own[(index + 1) % len(own)] for name, own in free.items()}
            binding |= {name: kind for name, own in free.items() if position == 0 and kind in own}
            if binding | {leader: kind} not in chosen:
                chosen.append(binding | {leader: kind})
    return chosen
