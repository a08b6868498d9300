"""Times one compiled benchmark beside PyTorch, and writes the result as JSON.

It goes in four steps: set up, time, torch.compile, and time again. Before each it waits for a line
of input, and after each it prints one. So benchmarks can set up and compile at once, which takes
minutes, and yet be timed one by one.
"""

import argparse
import json
import os
import statistics
import sys
import time
from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import torch

import tensors
from gpu import engines, manifest
from gpu.engines import Engine, Lapidary
from gpu.networks import NETWORKS

# The third call of a compiled module is the first to replay a graph.
WARM_UP_RUNS = 4
BURST_SECONDS = 0.1


def time_burst(engine: Engine) -> float:
    """The median latency of a burst of runs, in seconds."""
    latencies: list[float] = []
    deadline = time.perf_counter() + BURST_SECONDS
    while (start := time.perf_counter()) < deadline or not latencies:
        engine()
        latencies.append(time.perf_counter() - start)
    return statistics.median(latencies)


def to_host(outputs: Sequence[torch.Tensor]) -> tensors.Tensors:
    return {f"output {index}": y.float().cpu().numpy() for index, y in enumerate(outputs)}


class Comparison:
    """The engines so far. Each is checked against eager PyTorch in float32."""

    def __init__(self, expected: tensors.Tensors, tolerance: float, rounds: int) -> None:
        self._expected, self._tolerance, self._rounds = expected, tolerance, rounds
        self._engines: dict[str, Engine] = {}
        self._problems: dict[str, list[str]] = {}

    def add(self, name: str, engine: Engine) -> None:
        for _ in range(min(WARM_UP_RUNS, self._rounds)):
            actual = to_host(engine())
        self._engines[name] = engine
        self._problems[name] = tensors.mismatches(actual, self._expected, self._tolerance)

    def measure(self) -> dict[str, Any]:
        """The engines take turns, so that a change in the GPU's clock meets them alike."""
        rounds: dict[str, list[float]] = {name: [] for name in self._engines}
        for _ in range(self._rounds):
            for name, engine in self._engines.items():
                rounds[name].append(time_burst(engine))
        return {"seconds": rounds, "mismatches": self._problems}


def measure(benchmark: manifest.Benchmark, args: argparse.Namespace) -> Iterator[None]:
    """Yields after each step."""
    device, dtype = torch.device(args.device), getattr(torch, benchmark.dtype)
    network, library = NETWORKS[benchmark.network], benchmark.library(args.folder)
    module = network.module().to(device)
    inputs = [x.to(device) for x in network.make_inputs(benchmark.batch)]
    engines.set_precision(tf32=False)
    expected = module(*inputs)
    comparison = Comparison(to_host(expected), benchmark.tolerance, args.rounds)

    inputs = [x.to(dtype) if x.is_floating_point() else x for x in inputs]
    outputs = [torch.full(y.shape, torch.nan, dtype=dtype, device=device) for y in expected]
    engines.wait(device)
    ours = Lapidary(library, inputs, outputs)
    comparison.add("lapidary", ours)
    result = {"device": ours.describe_device(), "torch": torch.__version__}

    # PyTorch gets its best settings. Tensor cores want channels last.
    tf32 = "--tf32" in benchmark.options
    engines.set_precision(tf32)
    torch.backends.cudnn.benchmark = True
    module, peer_inputs = module.to(dtype), inputs
    if inputs[0].ndim == 4 and (tf32 or dtype != torch.float32):
        module = module.to(memory_format=torch.channels_last)
        peer_inputs = [x.to(memory_format=torch.channels_last) for x in inputs]
    yield

    # cuDNN tunes itself in its first call, so that needs the GPU alone too.
    comparison.add("eager", engines.eager(module, peer_inputs))
    if args.profile:
        with Lapidary(library, inputs, outputs, "profile=1") as profiled:
            for _ in range(min(WARM_UP_RUNS, args.rounds)):
                profiled()
            result["steps"] = list(map(asdict, profiled.steps()))
    args.result.write_text(json.dumps(result | comparison.measure()))
    yield

    try:
        comparison.add("compiled", engines.compiled(module, peer_inputs))
        result["cuda_graphs"] = device.type == "cuda" and not engines.skipped_cuda_graphs()
    except torch._dynamo.exc.TorchDynamoException as error:
        # It needs a C compiler, which a machine that only runs models may lack.
        result["stopped"] = "torch.compile failed: " + str(error).partition("\n")[0]
    yield

    args.result.write_text(json.dumps(result | comparison.measure()))
    yield


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="what gpu.export wrote")
    parser.add_argument("name", help="such as resnet50_float16_1")
    parser.add_argument("result", type=Path)
    parser.add_argument("--device", choices=["cuda", "cpu"], required=True, help="PyTorch's")
    parser.add_argument("--rounds", type=int, required=True)
    parser.add_argument("--profile", action="store_true", help="time each of Lapidary's steps")
    args = parser.parse_args()
    benchmarks = {str(benchmark): benchmark for benchmark in manifest.read(args.folder)}
    # Whatever else is printed must not pass for the end of a step.
    signal = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
    with torch.no_grad():
        steps = measure(benchmarks[args.name], args)
        for _ in sys.stdin:
            next(steps)
            os.write(signal, b"\n")


if __name__ == "__main__":
    main()
