"""ONNX values in Python, their types, and the `.pb` files that hold them.

A tensor is a numpy array: of ml_dtypes for the narrow types, and of `str` objects for strings.
"""

from dataclasses import dataclass

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support.binding import CODES, STRING


@dataclass
class Map:
    keys: np.ndarray
    values: np.ndarray


@dataclass
class Sequence:
    """Tensors or maps. `dtype` is needed only to declare an empty sequence."""

    items: list
    dtype: np.dtype | None = None

    def __post_init__(self):
        self.items = list(map(as_value, self.items))


@dataclass
class Optional:
    """If it is not `present`, `value` only shows the type."""

    value: np.ndarray | Sequence | None
    present: bool = True


def as_value(value):
    if isinstance(value, Map | Sequence | Optional):
        return value
    array = np.asarray(value)
    return array.astype(STRING) if array.dtype.kind == "U" else array


def type_code(dtype):
    return helper.np_dtype_to_tensor_dtype(np.dtype(dtype))


def type_of(value):
    """The elements of a sequence are declared with no shape."""
    match as_value(value):
        case Optional(content):
            return helper.make_optional_type_proto(type_of(content))
        case Map(keys, entries):
            entry = helper.make_tensor_type_proto(type_code(as_value(entries).dtype), [])
            return helper.make_map_type_proto(type_code(as_value(keys).dtype), entry)
        case Sequence([Map() as first, *_]):
            return helper.make_sequence_type_proto(type_of(first))
        case Sequence(items, dtype):
            code = type_code(items[0].dtype if items else dtype)
            return helper.make_sequence_type_proto(helper.make_tensor_type_proto(code, None))
        case array:
            return helper.make_tensor_type_proto(type_code(array.dtype), array.shape)


def has_plain_ports(graph):
    """Whether all inputs and outputs are tensors of the types that `binding` passes."""
    codes = {declared.type.tensor_type.elem_type for declared in (*graph.input, *graph.output)}
    return codes <= set(CODES.values())


def summary(value):
    match as_value(value):
        case Optional(content, present):
            return f"optional({summary(content) if present else ''})"
        case Map(keys, _):
            return f"map of {len(keys)}"
        case Sequence(items):
            return f"sequence({', '.join(map(summary, items))})"
        case array:
            return f"{'string' if array.dtype == STRING else array.dtype}{list(array.shape)}"


def to_proto(value, name=""):
    match as_value(value):
        case Optional(Sequence() as content, present):
            proto = onnx.OptionalProto(elem_type=onnx.OptionalProto.SEQUENCE)
            if present:
                proto.sequence_value.CopyFrom(to_proto(content))
        case Optional(content, present):
            proto = onnx.OptionalProto(elem_type=onnx.OptionalProto.TENSOR)
            if present:
                proto.tensor_value.CopyFrom(to_proto(content))
        case Map(keys, entries):
            keys = as_value(keys)
            proto = onnx.MapProto(key_type=type_code(keys.dtype))
            proto.values.CopyFrom(to_proto(Sequence(list(as_value(entries)))))
            if keys.dtype == STRING:
                proto.string_keys.extend(key.encode() for key in keys)
            else:
                proto.keys.extend(keys.tolist())
        case Sequence([Map(), *_] as items):
            proto = onnx.SequenceProto(elem_type=onnx.SequenceProto.MAP)
            proto.map_values.extend(map(to_proto, items))
        case Sequence(items):
            proto = onnx.SequenceProto(elem_type=onnx.SequenceProto.TENSOR)
            proto.tensor_values.extend(map(to_proto, items))
        case array:
            proto = numpy_helper.from_array(array)
    if name:
        proto.name = name
    return proto


def from_proto(proto):
    match proto:
        case onnx.OptionalProto():
            fields = [name for name in ("tensor_value", "sequence_value") if proto.HasField(name)]
            return Optional(from_proto(getattr(proto, fields[0])) if fields else None, bool(fields))
        case onnx.MapProto():
            texts = np.array([key.decode() for key in proto.string_keys], STRING)
            keys = texts if proto.key_type == onnx.TensorProto.STRING else np.int64(proto.keys)
            return Map(keys, np.array(from_proto(proto.values).items).reshape(-1))
        case onnx.SequenceProto():
            return Sequence(
                [from_proto(item) for item in (*proto.tensor_values, *proto.map_values)]
            )
        case _:
            return numpy_helper.to_array(proto)


def read(path, declared):
    """A file does not tell which message it holds, so that is taken from the graph's `declared`."""
    message = {
        "map_type": onnx.MapProto,
        "optional_type": onnx.OptionalProto,
        "sequence_type": onnx.SequenceProto,
    }.get(declared.type.WhichOneof("value"), onnx.TensorProto)
    return from_proto(message.FromString(path.read_bytes()))


def read_all(folder, role, declarations):
    """Reads ROLE_0.pb, ROLE_1.pb... where `role` is "input" or "output"."""
    return [read(folder / f"{role}_{i}.pb", declared) for i, declared in enumerate(declarations)]
