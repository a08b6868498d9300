"""The generator's steps that hold other steps: branches, loops and sequences.

Each takes the generator and a tensor. What happens within is computed by the oracle, node by node;
the branch, the loop or the sequence round it is modelled here.
"""

import numpy as np
from onnx import helper

from e2e.tuned.graphs import BOOL, INT64, RUNS, each_run
from fuzz.graphs.graph import Known
from fuzz.graphs.oracle import BFLOAT16, require
from support.binding import CODES


def combine(sources, compute):
    """The tensor that `compute` makes of the arrays of `sources` in each run, by moving them."""
    runs = [compute(run, [x.runs[run] for x in sources]) for run in range(RUNS)]
    error = max(x.error for x in sources)
    return Known(runs, error, all(x.has_signed_zeros for x in sources))


def declare(name, type):
    return helper.make_tensor_value_info(name, type, None)


def build_block(generator, x):
    """Takes a few steps from `x`. Returns their nodes, which leave the graph, and their end."""
    g, start = generator.g, len(generator.g.nodes)
    y = g.Identity(generator.excursion(x))
    nodes, g.nodes[start:] = g.nodes[start:], []
    return nodes, y


def run_time_integer(generator, lowest, highest):
    """A constant, or an input that differs from run to run."""
    g = generator.g
    if generator.chance():
        return g.constant(np.int64(generator.between(lowest, highest)))
    return g.input(type=INT64, make=lambda _: np.asarray(g.rng.integers(lowest, highest + 1)))


def branch(generator, x):
    """Its condition is known, or comes from a size, or from data. Its sides may differ in shape."""
    g = generator.g
    if generator.chance(0.3):
        size = g.Gather(g.Shape(x), np.int64(generator.axis(x)), axis=0)
        condition = g.Less(size, np.int64(generator.size()))
    elif generator.chance(0.2):
        condition = g.constant(np.bool_(generator.chance()))
    else:
        condition = g.input(type=BOOL)
    sides = (_, a), (_, b) = [build_block(generator, x) for _ in range(2)]
    # Within a loop, a rank must not depend on data.
    require(a.type == b.type and (a.rank == b.rank or generator.depth == 0))

    def compute():
        sources = [g.replay(nodes, y) for nodes, y in sides]
        taken = g.known[condition.name].runs
        return combine(sources, lambda run, arrays: arrays[0 if taken[run] else 1])

    graphs = [helper.make_graph(nodes, y.name, [], [declare(y.name, y.type)]) for nodes, y in sides]
    node = g.make_node("If", condition, then_branch=graphs[0], else_branch=graphs[1])
    return g.add([node], compute)


def loop(generator, x):
    """Carries a tensor, whose sizes may change. It gives the last, or that of each step."""
    g, collects = generator.g, generator.chance(0.4)
    count, carried = run_time_integer(generator, int(collects), 3), g.parameter(g.known[x.name])
    nodes, y = build_block(generator, carried)
    require((y.type, y.rank) == (x.type, x.rank))

    def compute():
        counts, states = g.known[count.name].runs, [g.known[x.name]]
        for _ in range(max(counts)):
            states.append(g.replay(nodes, y, {carried.name: states[-1]}))
        if collects:
            return combine(states, lambda run, arrays: np.stack(arrays[1 : counts[run] + 1]))
        return combine(states, lambda run, arrays: arrays[counts[run]])

    step, go, on, each = (g.new_name(prefix) for prefix in ("step", "go", "on", "each"))
    copies = [
        helper.make_node("Identity", [go], [on]),
        helper.make_node("Identity", [y.name], [each]),
    ]
    inputs = [declare(step, INT64), declare(go, BOOL), declare(carried.name, x.type)]
    outputs = [declare(on, BOOL), declare(y.name, x.type), *[declare(each, x.type)] * collects]
    body = helper.make_graph(nodes + copies, y.name, inputs, outputs)
    return g.add([g.make_node("Loop", count, None, x, body=body, results=1 + collects)], compute)


def scan(generator, x):
    g, axis, reverses = generator.g, generator.axis(x), generator.between(0, 1)
    lengths = each_run(x.sizes[axis])
    require(x.rank > 1 and 0 < min(lengths) <= max(lengths) <= 5)

    def get_slice(step):
        def take(_, arrays):
            ordered = np.flip(arrays[0], axis) if reverses else arrays[0]
            return np.take(ordered, step, axis, mode="clip")

        return combine([g.known[x.name]], take)

    element = g.parameter(get_slice(0))
    nodes, y = build_block(generator, element)
    place = generator.between(0, y.rank)

    def compute():
        counts = [array.shape[axis] for array in g.known[x.name].runs]
        require(0 < min(counts) <= max(counts) <= 5)
        steps = [g.replay(nodes, y, {element.name: get_slice(k)}) for k in range(max(counts))]
        return combine(steps, lambda run, arrays: np.stack(arrays[: counts[run]], place))

    body = helper.make_graph(
        nodes, y.name, [declare(element.name, x.type)], [declare(y.name, y.type)]
    )
    axes = {"scan_input_axes": [axis], "scan_output_axes": [place]}
    node = g.make_node(
        "Scan", x, body=body, num_scan_inputs=1, scan_input_directions=[reverses], **axes
    )
    return g.add([node], compute)


def sequence(generator, x):
    """Makes a sequence, inserts into it and erases from it, and takes one tensor or joins all."""
    g, axis = generator.g, generator.axis(x)
    require(g.dtype != BFLOAT16 and g.dtype in CODES)
    sizes = list(x.sizes)
    sizes[axis] = generator.pick([sizes[axis], generator.size()])
    other = generator.operand(sizes)
    chunk = generator.pick([None, 1, 2, 5])
    if chunk:
        nodes = [g.make_node("SplitToSequence", x, np.int64(chunk), axis=axis)]
    else:
        nodes = [g.make_node("SequenceConstruct", x, other, x)]

    def then(op, *operands, **attributes):
        nodes.append(g.make_node(op, *operands, **attributes))
        nodes[-1].input.insert(0, nodes[-2].output[0])

    inserted, erased, taken = (
        run_time_integer(generator, -2, 1) if generator.chance(0.6) else None for _ in range(3)
    )
    then("SequenceInsert", other, inserted)
    then("SequenceErase", erased)
    if taken:
        then("SequenceAt", taken)
    else:
        then("ConcatFromSequence", axis=axis)

    def compute_run(run, arrays):
        whole, part = arrays
        require(whole.shape[axis] > 0)
        cuts = range(chunk, whole.shape[axis], chunk) if chunk else None
        items = np.split(whole, cuts, axis) if chunk else [whole, part, whole]
        get = lambda position, default: g.known[position.name].runs[run] if position else default  # noqa: E731
        require(abs(get(inserted, 0)) <= len(items))
        items.insert(get(inserted, len(items)), part)
        del items[get(erased, -1)]
        return items[get(taken, None)] if taken else np.concatenate(items, axis)

    return g.add(nodes, lambda: combine([g.known[x.name], g.known[other.name]], compute_run))


STEPS = [branch, branch, loop, scan, sequence]
