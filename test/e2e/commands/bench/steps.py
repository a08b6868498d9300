"""A model's profile, as the C API gives it."""

from ctypes import byref, c_char_p, c_int64
from typing import NamedTuple

import numpy as np
from onnx import numpy_helper

from e2e.runtime.sessions import Session
from support.harness import Library, parse

CONTRIB = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>\n'


class Step(NamedTuple):
    name: str
    nanoseconds: int
    flops: int
    bytes: int


def with_weights(text, **weights):
    model = parse(text)
    for name, value in weights.items():
        model.graph.initializer.append(numpy_helper.from_array(value, name))
    return model


def noise(*shape, dtype=np.float32):
    random = np.random.default_rng(0)
    if np.issubdtype(dtype, np.integer):
        return random.integers(1, 100, shape).astype(dtype)
    return random.normal(size=shape).astype(dtype)


def read_steps(session):
    library, steps = session.library, []
    for index in range(library.api.lapidary_step_count(library.model)):
        name, numbers = c_char_p(), [c_int64() for _ in range(3)]
        session.call("get_step_profile", index, byref(name), *map(byref, numbers))
        steps.append(Step(name.value.decode(), *(number.value for number in numbers)))
    return steps


def profile(model, *inputs):
    """Returns the steps that run. `model` may be a library."""
    library = model if hasattr(model, "api") else Library(model, "--cpu", "native")
    with Session(library, b"profile=1") as session:
        session.set_inputs(*inputs)
        session.call("run")
        steps = read_steps(session)
    assert len({step.name for step in steps}) == len(steps)
    return [step for step in steps if step.bytes]
