"""The commands that programs/runner.c takes, and its answers. That file describes the format."""

import io
import math
import struct

import numpy as np
import onnx
from onnx import helper, numpy_helper

from support.binding import STRING, STRING_CODE, join_options
from support.values import Map, Optional, Sequence, as_value, type_code

OPEN, RESET, SET_TENSOR, SET_KEYS, START_SEQUENCE, APPEND, RUN = range(7)
# The kinds of lapidary.h.
TENSOR, SEQUENCE, MAP, MAP_SEQUENCE = range(1, 5)
DTYPE_COUNT = 32


def bits_of(code):
    """The width of an element as ONNX packs it, which is the number of bytes in eight."""
    if code == STRING_CODE or code not in helper.get_all_tensor_dtypes():
        return 0
    return len(numpy_helper.from_array(np.zeros(8, helper.tensor_dtype_to_np_dtype(code))).raw_data)


def numbers(*values):
    return struct.pack(f"<{len(values)}q", *values)


def block(data):
    return numbers(len(data)) + data


def tensor(value):
    array = as_value(value)
    proto = numpy_helper.from_array(array)
    blocks = proto.string_data if array.dtype == STRING else [proto.raw_data]
    return numbers(type_code(array.dtype), array.ndim, *array.shape) + b"".join(map(block, blocks))


def assignments(value):
    """The commands that set an input to `value`, each with what follows the input's name."""
    match as_value(value):
        case Optional(content, present):
            return assignments(content) if present else [(RESET, b"")]
        case Map(keys, entries):
            return [(SET_KEYS, tensor(keys)), (SET_TENSOR, tensor(entries))]
        case Sequence([Map() as first, *_] as maps):
            return assignments(Map(first.keys, np.stack([item.values for item in maps])))
        case Sequence(items):
            return [(START_SEQUENCE, b""), *((APPEND, tensor(item)) for item in items)]
        case array:
            return [(SET_TENSOR, tensor(array))]


def encode_run(inputs):
    """`inputs` is a list, or a dict by name."""
    named = inputs.items() if isinstance(inputs, dict) else [("", value) for value in inputs]
    commands = [
        numbers(command, index) + block(name.encode()) + operand
        for index, (name, value) in enumerate(named)
        for command, operand in assignments(value)
    ]
    return b"".join(commands) + numbers(RUN)


def encode(series, sessions):
    """Has a session for each dict of options in `sessions` run each item of `series`."""
    runs = b"".join(map(encode_run, series))
    opened = (numbers(OPEN) + block(join_options(options)) + runs for options in sessions)
    return numbers(*map(bits_of, range(DTYPE_COUNT))) + b"".join(opened)


class Answers(io.BytesIO):
    def number(self):
        return struct.unpack("<q", self.read(8))[0]

    def block(self):
        return self.read(self.number())

    def tensor(self):
        code = self.number()
        shape = [self.number() for _ in range(self.number())]
        proto = onnx.TensorProto(data_type=code, dims=shape)
        if code == STRING_CODE:
            proto.string_data.extend(self.block() for _ in range(math.prod(shape)))
        else:
            proto.raw_data = self.block()
        return numpy_helper.to_array(proto)

    def content(self, kind):
        if kind == TENSOR:
            return self.tensor()
        if kind == SEQUENCE:
            return Sequence([self.tensor() for _ in range(self.number())])
        keys, entries = self.tensor(), self.tensor()
        if kind == MAP:
            return Map(keys, entries)
        return Sequence([Map(keys, row) for row in np.atleast_2d(entries)])

    def output(self):
        kind, is_optional, is_present = self.number(), self.number(), self.number()
        value = self.content(kind) if is_present else None
        return Optional(value, bool(is_present)) if is_optional else value

    def session(self, runs):
        """Returns the session's CPU level, and the outputs of each run."""
        return self.number(), [[self.output() for _ in range(self.number())] for _ in range(runs)]
