"""A graph of any types that knows each tensor's values in each run, and how sure they are."""

import math
from dataclasses import dataclass, replace

import ml_dtypes
import numpy as np
from onnx import helper

from e2e.tuned.graphs import RUNS, Graph, Value, as_size
from fuzz.graphs import oracle
from fuzz.graphs.oracle import Unsuitable, is_float, largest, require
from support.binding import CODES
from support.harness import type_code
from support.values import STRING

# What one node may add to an error, as a share of the largest value so far.
ROUNDING = {"float64": 2e-13, "float32": 1e-5, "float16": 2**-10, "bfloat16": 2**-7}


def add_outliers(rng, x):
    outlier = rng.choice([1e3, -1e4, 1e8, np.inf, np.nan])
    return np.where(rng.random(np.shape(x)) < 2 / max(np.size(x), 20), outlier, x)


def clear_patches(rng, x):
    """Leaves nothing negative, and the same zeros in each plane of an image."""
    return abs(x) * (rng.random(np.shape(x)[-2:]) < 0.15)


# The flavours of floats that are not whole, and what each makes of normal ones.
REAL = {
    "normal": lambda _, x: x,
    "outliers": add_outliers,
    "zeros": clear_patches,
    "large mean": lambda rng, x: rng.uniform(3, 30) + x / 100,
}


@dataclass(frozen=True)
class Known:
    """The oracle's values of a tensor."""

    runs: list[np.ndarray]
    # How far from them a right answer may be. If it is 0, they are exact.
    error: float = 0
    has_signed_zeros: bool = True
    # The same for each element in each run, where that is known better.
    bounds: list[np.ndarray] | None = None


class EvaluatedGraph(Graph):
    """New inputs and constants have the type `dtype`, and values of the kind `flavour`.

    A node that has no one right result raises `Unsuitable`.
    """

    most_elements = 500_000

    def __init__(self, seed, flavour):
        super().__init__(seed)
        self.seed, self.flavour = seed, flavour
        self.dtype = np.dtype(np.float32)
        self.known = {}
        # What evaluates a node, by its first result.
        self.definitions = {}

    def new_name(self, prefix):
        return f"{super().new_name(prefix)}_{self.seed}"

    def _define(self, name, known):
        self.known[name] = known
        require(len({x.ndim for x in known.runs}) == 1)
        require(all(x.size < self.most_elements for x in known.runs))
        # Beyond this, a wrong result could pass for a right one.
        require(known.error == 0 or known.error < 0.1 * max(magnitude(known), 0.1))
        sizes = tuple(map(as_size, zip(*(x.shape for x in known.runs), strict=True)))
        return Value(name, sizes, type_code(known.runs[0].dtype))

    def draw(self, shape, dtype, scale=1):
        if dtype == np.bool_:
            return np.asarray(self.rng.random(shape) < 0.6)
        if self.flavour in REAL and is_float(dtype):
            x = REAL[self.flavour](self.rng, self.rng.standard_normal(shape) * scale)
            with np.errstate(over="ignore"):
                return np.asarray(x).astype(dtype)
        most = 12 if self.flavour == "larger integers" else 4
        x = np.asarray(self.rng.integers(0 if "uint" in dtype.name else -most, most + 1, shape))
        if dtype.kind == "c":
            return np.asarray(x + 1j * self.rng.integers(-4, 5, shape), dtype)
        x = (x.astype(str) if dtype == STRING else x).astype(dtype)
        if self.flavour != "special" or dtype not in CODES:
            return x
        if is_float(dtype):
            limits = ml_dtypes.finfo(dtype)
            edges = [np.nan, np.inf, -np.inf, -0.0, limits.max, limits.smallest_subnormal, 0.1]
            edges = edges[: self.rng.integers(1, len(edges) + 1)]
        else:
            edges = [np.iinfo(dtype).min, np.iinfo(dtype).max]
        special = self.rng.choice(np.array(edges, dtype), shape)
        return np.where(self.rng.random(shape) < 0.06, special, x).astype(dtype)

    def input(self, *sizes, type=None, make=None):
        """One that is asked for as int64 holds the indices -1 and 0."""
        dtype = helper.tensor_dtype_to_np_dtype(type) if type else self.dtype
        require(dtype in CODES)
        if type == type_code(np.int64):
            make = make or (lambda shape: np.asarray(self.rng.integers(-1, 1, shape)))
        shapes = [Value("", sizes).shape(run) for run in range(RUNS)]
        require(max(map(math.prod, shapes)) < self.most_elements)
        runs = [make(shape) if make else self.draw(shape, dtype) for shape in shapes]
        self.inputs.append(self._define(self.new_name("x"), Known(runs)))
        return self.inputs[-1]

    def constant(self, array):
        """Python's floats take the type `dtype`."""
        array = np.asarray(array)
        if array.dtype == np.float64:
            with np.errstate(invalid="ignore"):
                array = array.astype(int).astype(str) if self.dtype == STRING else array
                array = array.astype(self.dtype)
        return self.literal(array)

    def literal(self, array):
        value = self._define(self.new_name("c"), Known([np.asarray(array)] * RUNS))
        self.constants[value.name] = np.asarray(array)
        return value

    def weights(self, *shape, depth=1):
        require(math.prod(shape) < self.most_elements)
        scale = 1 / math.sqrt(max(depth, 1))
        # Mostly, only the inputs are unusual.
        if self.flavour in REAL and is_float(self.dtype) and self.rng.random() < 0.9:
            return self.literal(np.asarray(self.rng.normal(0, scale, shape)).astype(self.dtype))
        return self.literal(self.draw(shape, self.dtype, scale))

    def parameter(self, known):
        """An input of a subgraph, which `replay` gives other values."""
        return self._define(self.new_name("p"), known)

    def make_node(self, op, *operands, results=1, **attributes):
        inputs = [x.name if x else "" for x in map(self._operand, operands)]
        names = [self.new_name(op.lower()) for _ in range(results)]
        return helper.make_node(op, inputs, names, **attributes)

    def node(self, op, *operands, sizes=None, **attributes):
        node = self.make_node(op, *operands, **attributes)
        values = self._add([node], node.output, lambda: self._evaluate(node))
        return values[0] if len(values) == 1 else values

    def add(self, nodes, compute):
        """Adds nodes of which only the last result is known: it is what `compute` returns."""
        return self._add(nodes, nodes[-1].output[-1:], lambda: [compute()])[0]

    def _add(self, nodes, names, compute):
        def define():
            return [self._define(*pair) for pair in zip(names, compute(), strict=True)]

        values = define()
        self.nodes += nodes
        self.definitions[nodes[-1].output[0]] = define
        return values

    def replay(self, nodes, result, parameters=()):
        """Evaluates the nodes of a subgraph again."""
        self.known.update(parameters)
        for node in nodes:
            self.definitions.get(node.output[0], list)()
        return self.known[result.name]

    def _evaluate(self, node):
        op, given = node.op_type, [self.known[name] for name in node.input if name]
        runs = list(zip(*(known.runs for known in given), strict=True))
        if op == "Div" and not given[1].has_signed_zeros:
            require(all(x.all() for x in given[1].runs))
        for arrays in zip(*oracle.evaluate(node, runs), strict=True):
            known = Known(list(arrays), has_signed_zeros=keeps_zeros(op, given))
            is_first = not any(operand.error for operand in given)
            bounds = oracle.bound_sums(node, runs, arrays) if is_first else None
            try:
                error = bound_error(node, given, known)
            except Unsuitable:
                # The estimate knows no outliers, and no later node will take such a result.
                require(bounds)
                error = max(each.max(initial=0) for each in bounds)
            yield replace(known, error=error, bounds=bounds)


def list_subgraphs(node):
    return [attribute.g for attribute in node.attribute if attribute.HasField("g")]


def list_reads(nodes):
    """The names that `nodes` read, also from within their subgraphs."""
    names = []
    for node in nodes:
        names += node.input
        for graph in list_subgraphs(node):
            own = {x.name for x in graph.input} | {y for inner in graph.node for y in inner.output}
            names += [name for name in list_reads(graph.node) if name not in own]
    return names


def list_operators(nodes):
    for node in nodes:
        yield node.op_type
        for graph in list_subgraphs(node):
            yield from list_operators(graph.node)


def keeps_zeros(op, given):
    is_plain = op in oracle.MOVES or op in ("Add", "Sub", "Mul", "Div", "Neg", "Abs", "Cast")
    return is_plain and all(known.has_signed_zeros for known in given)


def magnitude(known):
    return max(map(largest, known.runs))


def bound_error(node, given, result):
    """An estimate, in which errors add up as random ones do. It is no proof."""
    op, dtype = node.op_type, result.runs[0].dtype
    runs = zip(*(known.runs for known in given), strict=True)
    is_exact = all(oracle.is_exact(node, operands) for operands in runs)
    if op == "Shape" or (is_exact and not any(known.error for known in given)):
        return 0

    is_scaling = op == "Div" and given[1].error == 0 and all((x > 1).all() for x in given[1].runs)
    require((op in oracle.CONTINUOUS or is_scaling) and dtype.name in ROUNDING)
    numbers = [known for known in (*given, result) if is_float(known.runs[0].dtype)]
    require(all(oracle.is_finite(x) for known in numbers for x in known.runs))
    scale = max(map(magnitude, numbers))
    require(scale < 1000)
    if op in oracle.MOVES or op in oracle.CHOICES or op in ("Abs", "Neg"):
        return max(known.error for known in given)

    gains = [1] * len(given)
    terms = max(x.size / max(y.size, 1) for x, y in zip(given[0].runs, result.runs, strict=True))
    if op == "Mul":
        gains = [magnitude(given[1]), magnitude(given[0])]
    elif op in ("MatMul", "Gemm", "Conv"):
        x, w = (known.runs for known in given[:2])
        terms = (
            max(math.prod(y.shape[1:]) for y in w)
            if op == "Conv"
            else max(max(y.shape[-2:]) for y in x)
        )
        gains[:2] = (magnitude(known) * math.sqrt(terms) / 2 for known in given[1::-1])
    elif op in ("ReduceSum", "CumSum"):
        gains[0] = math.sqrt(max(terms, *(max(x.shape) for x in given[0].runs)))
    elif op.endswith("Normalization") or op == "LogSoftmax":
        gains = [3 * max(1, *map(magnitude, given[1:] or [Known([np.ones(1)])]))] * len(given)
        # Folded into a Conv, a norm's factors are rounded with the weights.
        scale *= 2
    inherited = math.hypot(*(gain * known.error for gain, known in zip(gains, given, strict=True)))
    return 1.2 * inherited + ROUNDING[dtype.name] * max(scale, 0.01)
