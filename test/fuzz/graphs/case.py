"""A model made of some nodes of evaluated graphs, with its inputs and its right outputs."""

from dataclasses import dataclass, field

import numpy as np
import onnx
from onnx import helper, numpy_helper

from e2e.tuned.graphs import RUNS
from fuzz.graphs.graph import Known, list_reads
from fuzz.graphs.oracle import OPSET, is_float
from support import harness
from support.binding import CODES


@dataclass(frozen=True)
class Case:
    """A tensor that no node or constant gives is an input, with its known values."""

    nodes: list[onnx.NodeProto]
    outputs: list[str]
    constants: set[str]
    known: dict[str, Known]
    # The declared shapes of the inputs that do not just leave open what differs between runs.
    shapes: dict[str, list] = field(default_factory=dict)

    @staticmethod
    def join(graphs):
        """Starting the compiler costs as much as a graph, so many make one model."""
        return Case(
            [node for g in graphs for node in g.nodes],
            [y.name for g in graphs for y in g.outputs],
            {name for g in graphs for name in g.constants},
            {name: known for g in graphs for name, known in g.known.items()},
        )

    @property
    def free(self):
        """The tensors that are read, but not computed."""
        computed = {name for node in self.nodes for name in node.output}
        read = dict.fromkeys(list_reads(self.nodes) + self.outputs)
        return [name for name in read if name and name not in computed]

    @property
    def inputs(self):
        return [name for name in self.free if name not in self.constants]

    def keep(self, nodes):
        """Returns the case of only these nodes, unless the C API cannot pass its edges."""
        read = set(list_reads(nodes))
        results = [name for node in nodes for name in node.output if name in self.known]
        outputs = [name for name in results if name in self.outputs or name not in read]
        case = Case(nodes, outputs, self.constants, self.known)
        edges = [self.known.get(name) for name in case.inputs + outputs]
        return case if outputs and all(x and x.runs[0].dtype in CODES for x in edges) else None

    def declare_shape(self, name):
        sizes = zip(*(x.shape for x in self.known[name].runs), strict=True)
        return self.shapes.get(name) or [
            each[0] if len(set(each)) == 1 else "n" + "_".join(map(str, each)) for each in sizes
        ]

    def declare(self, name, has_shape):
        code = harness.type_code(self.known[name].runs[0].dtype)
        shape = self.declare_shape(name) if has_shape else None
        return helper.make_tensor_value_info(name, code, shape)

    def model(self):
        constants = [
            numpy_helper.from_array(self.known[x].runs[0], x)
            for x in self.free
            if x in self.constants
        ]
        inputs = [self.declare(name, has_shape=True) for name in self.inputs]
        outputs = [self.declare(name, has_shape=False) for name in self.outputs]
        return harness.make_model(
            helper.make_graph(self.nodes, "g", inputs, outputs, constants), OPSET
        )

    def series(self):
        inputs = self.inputs
        return [[self.known[name].runs[run] for name in inputs] for run in range(RUNS)]

    def find_faults(self, results):
        """Returns what is wrong with `results`, the outputs of each run, by the output's name."""
        faults = {}
        for run, outputs in enumerate(results):
            for name, actual in zip(self.outputs, outputs, strict=True):
                if fault := describe_fault(actual, self.known[name], run):
                    faults.setdefault(name, f"{name}, in run {run}: {fault}")
        return faults

    def save(self, folder):
        """Writes it as `lapidary verify` reads it."""
        folder.mkdir(parents=True, exist_ok=True)
        harness.save(self.model(), folder)
        for run in range(RUNS):
            data = folder / f"test_data_set_{run}"
            data.mkdir(exist_ok=True)
            for noun, names in ("input", self.inputs), ("output", self.outputs):
                for index, name in enumerate(names):
                    tensor = numpy_helper.from_array(self.known[name].runs[run], name)
                    onnx.save_tensor(tensor, data / f"{noun}_{index}.pb")

    def __str__(self):
        lines = []
        for name in self.free:
            runs = self.known[name].runs
            x, shapes = runs[0], dict.fromkeys(y.shape for y in runs)
            content = f"= {x.tolist()}" if name in self.constants and x.size <= 8 else ""
            kind = "constant" if name in self.constants else "input"
            content = f"as {self.shapes[name]}" if name in self.shapes else content
            lines.append(f"{kind} {name}: {x.dtype} {' or '.join(map(str, shapes))} {content}")
        lines += [" ".join(onnx.printer.to_text(node).split()) for node in self.nodes]
        return "\n".join(f"    {line.rstrip()}" for line in lines)


def describe_fault(actual, known, run):
    expected = known.runs[run]
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"it is {actual.dtype}{actual.shape}, not {expected.dtype}{expected.shape}"
    agrees = actual == expected
    allowed = np.minimum(known.bounds[run] if known.bounds else np.inf, known.error)
    if is_float(expected.dtype):
        with np.errstate(invalid="ignore", over="ignore"):
            x, y = actual.astype(np.float64), expected.astype(np.float64)
            agrees = (x == y) | (abs(x - y) <= allowed)
        if known.has_signed_zeros and known.error == 0:
            agrees &= np.signbit(x) == np.signbit(y)
        agrees |= np.isnan(x) & np.isnan(y)
    if agrees.all():
        return None
    index = tuple(map(int, np.argwhere(~np.asarray(agrees))[0]))
    return (
        f"{np.count_nonzero(~agrees)} of {expected.size} elements differ; at {index} it is "
        f"{actual[index]}, not {expected[index]} within "
        f"{np.broadcast_to(allowed, expected.shape)[index]:.2g}"
    )
