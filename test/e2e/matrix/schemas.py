"""The standard operators, and the types that their newest schemas allow."""

from dataclasses import dataclass

import numpy as np
from onnx import TensorProto, defs, helper


def full_name(schema):
    return f"{schema.domain}.{schema.name}" if schema.domain else schema.name


# A deprecated operator has the last schema that a model may use.
SCHEMAS = {
    full_name(schema): schema
    for schema in sorted(defs.get_all_schemas_with_history(), key=lambda s: s.since_version)
    if not schema.deprecated
}


@dataclass(frozen=True)
class Container:
    """The type of a "seq", an "optional" or a "map". That of a tensor is its numpy dtype."""

    kind: str
    element: "Container | np.dtype"
    key: np.dtype | None = None


def parse(text):
    """Parses a type as the schemas write it."""
    kind, _, inner = text.removesuffix(")").partition("(")
    if not inner:
        return helper.tensor_dtype_to_np_dtype(TensorProto.DataType.Value(kind.upper()))
    if kind == "map":
        key, element = inner.split(",")
        return Container(kind, parse(element.strip()), parse(key))
    return parse(inner) if kind == "tensor" else Container(kind, parse(inner))


def declared_type(proto):
    match proto.WhichOneof("value"):
        case "sequence_type":
            return Container("seq", declared_type(proto.sequence_type.elem_type))
        case "optional_type":
            return Container("optional", declared_type(proto.optional_type.elem_type))
        case "map_type":
            key = helper.tensor_dtype_to_np_dtype(proto.map_type.key_type)
            return Container("map", declared_type(proto.map_type.value_type), key)
    return helper.tensor_dtype_to_np_dtype(proto.tensor_type.elem_type)


def dtype_in(kind):
    return dtype_in(kind.element) if isinstance(kind, Container) else kind


def constraints(op):
    """Returns the types that each type parameter allows. Without one, the operands stand in."""
    schema = SCHEMAS[op]
    allowed = {c.type_param_str: c.allowed_type_strs for c in schema.type_constraints}
    allowed = allowed or {formal.type_str: [formal.type_str] for formal in schema.inputs}
    return {name: [*map(parse, sorted(texts))] for name, texts in allowed.items()}


def allowed_pairs(op):
    return {(name, kind) for name, kinds in constraints(op).items() for kind in kinds}


def formal_at(formals, position):
    """The last of `formals` may be variadic."""
    return formals[min(position, len(formals) - 1)]


def pairs_in(graph, op):
    """Returns the pairs of a type parameter and a type that the last node of `graph` has."""
    kinds = {value.name: declared_type(value.type) for value in (*graph.input, *graph.output)}
    kinds |= {t.name: helper.tensor_dtype_to_np_dtype(t.data_type) for t in graph.initializer}
    node, schema = graph.node[-1], SCHEMAS[op]
    pairs = {
        (formal_at(formals, position).type_str, kinds[name])
        for formals, names in ((schema.inputs, node.input), (schema.outputs, node.output))
        for position, name in enumerate(names)
        if name
    }
    return {pair for pair in pairs if pair[0] in constraints(op)}
