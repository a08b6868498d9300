"""Compares a compiled graph with an oracle, and with itself on more threads or in a later run."""

import ml_dtypes
import numpy as np
import pytest

from e2e.tuned.graphs import RUNS, convert
from support.guarded import fence
from support.numerics import describe_difference
from support.peer import open_peer
from support.reference import open_reference
from support.targets import Arm, Cpu
from support.tolerance import HALVES, Tolerance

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
        session, computed = open_reference(graph.model(dtype)), dtype
    else:
        session, computed = open_peer(graph.model(np.float32, stored=dtype)), np.float32
    return lambda inputs: session.run(
        None, {name: convert(x, computed) for name, x in zip(names, inputs, strict=True)}
    )


def tolerance_for(expected, dtype):
    scale = np.abs(expected[np.isfinite(expected)].astype(float)).max(initial=1)
    return Tolerance(absolute=float(TOLERANCES[dtype] * scale), unrounded=dtype in HALVES)


def run_repeatedly(target, library, series):
    """Returns, for each item of `series`, the outputs of several runs that must agree."""
    if isinstance(target, Cpu):
        return [
            [
                library.run([fence(x, at_end=threads != 2) for x in inputs], threads=threads)
                for threads in (1, 2, 3)
            ]
            for inputs in series
        ]
    if isinstance(target, Arm):
        return list(
            zip(*library.run_sessions(series, [{"threads": 1}, {"threads": 2}]), strict=True)
        )
    # At repeated shapes a session launches a CUDA graph, which must not outlive them.
    results = library.run_series([inputs for inputs in series for _ in range(2)])
    return list(zip(results[::2], results[1::2], strict=True))


def find_faults(graph, target, dynamic, dtype, options=()):
    """Returns a description of each wrong output."""
    library = target.load(graph.model(dtype, dynamic=dynamic), *options)
    oracle = make_oracle(graph, dtype)
    series = [graph.data(run, dtype) for run in range(RUNS if dynamic else 1)]
    faults = {}
    for run, repeats in enumerate(run_repeatedly(target, library, series)):
        for y, expected, *results in zip(graph.outputs, oracle(series[run]), *repeats, strict=True):
            tolerance = tolerance_for(expected, dtype)
            for actual in results:
                fault = describe_difference(actual, expected, tolerance)
                if actual.tobytes() != results[0].tobytes():
                    fault = "the result changes with the number of threads, or from run to run"
                if fault:
                    faults.setdefault(y, f"run {run}: {fault}")
    return [f"{y.name}, {fault}\n{graph.describe(y)}" for y, fault in faults.items()]


def check(graph, target, dynamic, dtype=np.float32, options=()):
    """Fails unless all outputs of `graph` are right, and equal when it is run again."""
    if faults := find_faults(graph, target, dynamic, dtype, options):
        pytest.fail("\n".join(faults), pytrace=False)
