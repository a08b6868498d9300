"""Compares a compiled graph with an oracle, and with itself on more threads."""

import ctypes
import mmap

import ml_dtypes
import numpy as np
import onnxruntime
import pytest
from onnx.reference import ReferenceEvaluator

import harness
from tuned.graphs import RUNS, convert

# As a share of an output's largest value. The oracle of the 16-bit types computes in float32,
# so theirs allow for a few roundings.
TOLERANCES = {
    np.float32: 5e-5,
    np.float64: 1e-12,
    np.float16: 4 * 2**-11,
    ml_dtypes.bfloat16: 4 * 2**-8,
}


def make_oracle(graph, dtype):
    """Returns a function from inputs to expected outputs."""
    names = [x.name for x in graph.inputs]
    if dtype is np.float64:
        # ONNX Runtime has few kernels for doubles.
        session, computed = ReferenceEvaluator(graph.model(dtype)), dtype
    else:
        options = onnxruntime.SessionOptions()
        options.graph_optimization_level = onnxruntime.GraphOptimizationLevel.ORT_DISABLE_ALL
        options.intra_op_num_threads = 1
        options.log_severity_level = 4
        model = graph.model(np.float32, stored=dtype).SerializeToString()
        session, computed = onnxruntime.InferenceSession(model, options), np.float32
    return lambda inputs: session.run(
        None, {name: convert(x, computed) for name, x in zip(names, inputs, strict=True)}
    )


def fence(array, at_end):
    """Returns a copy of `array` that ends, or starts, at a page that cannot be read."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page + (room - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def describe_difference(actual, expected, tolerance):
    if actual.shape != expected.shape:
        return f"the shape is {actual.shape}, not {expected.shape}"
    actual, expected = actual.astype(np.float64), expected.astype(np.float64)
    scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
    wrong = ~np.isclose(actual, expected, rtol=0, atol=tolerance * scale, equal_nan=True)
    if not wrong.any():
        return None
    first = tuple(np.argwhere(wrong)[0].tolist())
    return (
        f"{wrong.sum()} elements of {actual.shape} are wrong; "
        f"at {first} is {actual[first]}, not {expected[first]}"
    )


def find_faults(graph, options, dynamic, dtype=np.float32):
    """Returns a description of each wrong output."""
    library = harness.Library(graph.model(dtype, dynamic=dynamic), *options)
    oracle = make_oracle(graph, dtype)
    faults = {}
    for run in range(RUNS if dynamic else 1):
        inputs = graph.data(run, dtype)
        alone, *shared = (
            library.run([fence(x, at_end=threads != 2) for x in inputs], threads=threads)
            for threads in (1, 2, 3)
        )
        for index, expected in enumerate(oracle(inputs)):
            fault = describe_difference(alone[index], expected, TOLERANCES[dtype])
            if any(outputs[index].tobytes() != alone[index].tobytes() for outputs in shared):
                fault = "the result depends on the number of threads"
            if fault:
                faults.setdefault(graph.outputs[index], f"run {run}: {fault}")
    return [f"{y.name}, {fault}\n{graph.describe(y)}" for y, fault in faults.items()]


def check(graph, level, dynamic, dtype=np.float32):
    """Fails unless all outputs of `graph` are right, and equal on 1, 2 and 3 threads."""
    if faults := find_faults(graph, level.options, dynamic, dtype):
        pytest.fail("\n".join(faults), pytrace=False)
