"""A model's profile, as the C API gives it."""

import numpy as np
from onnx import numpy_helper

from support.binding import Session
from support.harness import Library, parse

CONTRIB = '<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>\n'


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


def profile(model, *inputs):
    """Returns the steps that run. `model` may be a library."""
    library = model if hasattr(model, "api") else Library(model, "--cpu", "native")
    with Session(library, b"profile=1") as session:
        session.set_inputs(*inputs)
        session.run()
        steps = session.steps()
    assert len({step.nodes for step in steps}) == len(steps)
    return [step for step in steps if step.bytes]
