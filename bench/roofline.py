"""The least time in which this machine could run a model: what it can do, over what is asked."""

import math
import re
from dataclasses import dataclass
from pathlib import Path

import onnx
from onnx import helper

import toolchain
from engines import onnxruntime_session
from models import Model
from tensors import Tensors


@dataclass(frozen=True)
class Peaks:
    flops_per_second: float
    # By the size of what is read.
    bytes_per_second: dict[int, float]

    def bandwidth(self, size: float = math.inf) -> float:
        """That of the largest read measured that is no larger, or else of the smallest."""
        sizes = sorted(self.bytes_per_second)
        return self.bytes_per_second[max((s for s in sizes if s <= size), default=sizes[0])]

    def best(self, other: "Peaks") -> "Peaks":
        return Peaks(
            max(self.flops_per_second, other.flops_per_second),
            {s: max(rate, other.bandwidth(s)) for s, rate in self.bytes_per_second.items()},
        )


@dataclass(frozen=True)
class Work:
    flops: int
    streamed_bytes: int

    def limit(self, peaks: Peaks) -> tuple[float, str]:
        """The least time for one run, in seconds, and the resource that sets it."""
        return max(
            (self.flops / peaks.flops_per_second, "FMA"),
            (self.streamed_bytes / peaks.bandwidth(self.streamed_bytes), "memory"),
        )


def cpu_info(key: str) -> str:
    """A field of /proc/cpuinfo, such as "model name" or "flags"."""
    fields = (line.partition(":") for line in Path("/proc/cpuinfo").read_text().splitlines())
    return next(value.strip() for name, _, value in fields if name.strip() == key)


def measure_peaks(threads: int) -> Peaks:
    """The float32 peak, and the speed of reading from each cache and from memory."""
    report = toolchain.run(toolchain.lapidary(), "bench", "--limits", "--threads", str(threads))
    [flops] = re.findall(r"float32: ([\d.]+) G", report)
    reads = re.findall(r"reading (\d+) ([KM])iB: ([\d.]+) G", report)
    shifts = {"K": 10, "M": 20}
    return Peaks(1e9 * float(flops), {int(n) << shifts[u]: 1e9 * float(x) for n, u, x in reads})


def initializer_bytes(graph: onnx.GraphProto, names: set[str]) -> int:
    return sum(
        math.prod(weight.dims) * helper.tensor_dtype_to_np_dtype(weight.data_type).itemsize
        for weight in graph.initializer
        if weight.name in names
    )


def streamed_weight_bytes(graph: onnx.GraphProto) -> int:
    """The size of the weights that a run reads whole, which leaves out embedding tables."""
    readers = (node for node in graph.node if node.op_type != "Gather")
    return initializer_bytes(graph, {name for node in readers for name in node.input})


def product_flops(op: str, left: list[int], right: list[int], result: list[int]) -> int:
    """A multiplication and an addition for each term of a direct convolution or product."""
    if op == "ConvTranspose":
        return 2 * math.prod(left) * math.prod(right[1:])
    if op == "Conv":
        terms = math.prod(right[1:])
    elif op == "Gemm":
        terms = math.prod(left) // result[0]
    else:
        terms = left[-1]
    return 2 * terms * math.prod(result)


def count_flops(proto: onnx.ModelProto, inputs: Tensors) -> int:
    """Of convolutions and matrix products only, at the shapes of `inputs`. It edits `proto`."""
    graph = proto.graph
    # Shape inference loses track of dynamic models, so the graph is made to output its shapes.
    kinds = "Conv", "ConvTranspose", "Gemm", "MatMul", "MatMulInteger"
    products = [node for node in graph.node if node.op_type in kinds]
    operands = [(node.input[0], node.input[1], node.output[0]) for node in products]
    probes = {name: f"{name}:shape" for names in operands for name in names}
    for name, probe in probes.items():
        graph.node.append(helper.make_node("Shape", [name], [probe]))
        graph.output.append(helper.make_tensor_value_info(probe, onnx.TensorProto.INT64, None))
    session = onnxruntime_session(proto.SerializeToString(), optimize=False)
    found = session.run([*probes.values()], inputs) if probes else []
    shapes = dict(zip(probes, found, strict=True))

    return sum(
        product_flops(node.op_type, *(shapes[name].tolist() for name in names))
        for node, names in zip(products, operands, strict=True)
    )


def measure_work(model: Model) -> Work:
    proto = onnx.load(model.path)
    return Work(count_flops(proto, model.inputs()), streamed_weight_bytes(proto.graph))
