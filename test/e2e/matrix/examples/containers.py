"""Control flow, sequences and optionals."""

import numpy as np
from onnx.parser import parse_graph

from e2e.matrix.example import Example, const, samples
from e2e.matrix.schemas import Container, constraints, dtype_in
from support.numerics import sample
from support.values import Optional, Sequence, type_code


def value_of(kind, seed=0):
    if not isinstance(kind, Container):
        return sample(kind, 3, 5, seed=seed)
    if kind.kind == "optional":
        return Optional(value_of(kind.element, seed))
    return Sequence([sample(kind.element, rows, 5, seed=seed) for rows in (3, 1, 2)])


def branch(name, kind):
    """Identity takes fewer types than If does."""
    if kind in constraints("Identity")["V"]:
        return parse_graph(f"take () => (taken_{name}) {{ taken_{name} = Identity ({name}) }}")
    return parse_graph(f"take () => ({name}) {{ }}")


def conditional(v):
    """Takes the second of two values from outside."""
    a, b = value_of(v), value_of(v, seed=1)
    branches = {"then_branch": branch("x1", v), "else_branch": branch("x2", v)}
    return Example([np.array(False)], b, captured=[a, b], **branches)


def loop(v):
    """Swaps two values three times."""
    a, b = value_of(v), value_of(v, seed=1)
    body = parse_graph(
        "swap (int64 i, bool more, a, b) => (again, b, a) { again = Identity (more) }"
    )
    return Example([const(np.int64, 3), const(bool, True), a, b], [b, a], body=body)


def scan(v):
    """Delays its input by one step."""
    first, x = samples(v, [5], (3, 5))
    body = parse_graph(
        "delay (last, now) => (next, y) { next = Identity (now)  y = Identity (last) }"
    )
    delayed = np.concatenate([first[None], x[:-1]])
    return Example([first, x], [x[-1], delayed], body=body, num_scan_inputs=1)


def sequence_map(v):
    """Appends to each element the rows of a tensor, or of another sequence's element."""
    x, other = value_of(Container("seq", dtype_in(v))), value_of(v, seed=1)
    others = other.items if isinstance(other, Sequence) else [other] * 3
    y = Sequence([np.concatenate(pair) for pair in zip(x.items, others, strict=True)])
    body = parse_graph("append (a, b) => (c) { c = Concat <axis = 0> (a, b) }")
    return Example([x, other], y, body=body)


def sequence_at(s, i):
    x = value_of(s)
    return Example([x, const(i, -1)], x.items[-1])


def sequence_erase(s, i):
    x = value_of(s)
    return Example([x, const(i, 1)], Sequence(x.items[::2]))


def sequence_insert(t, i):
    x, item = value_of(Container("seq", t)), sample(t, 4, 5)
    return Example([x, item, const(i, 1)], Sequence([x.items[0], item, *x.items[1:]]))


def split_to_sequence(t, i):
    x = sample(t, 3, 7)
    return Example([x, const(i, [2, 5])], Sequence(np.split(x, [2], axis=1)), axis=1)


def get_element(o):
    x = value_of(o)
    return Example([x], x.value if isinstance(x, Optional) else x)


EXAMPLES = {
    "ConcatFromSequence": lambda s: Example([value_of(s)], np.vstack(value_of(s).items), axis=0),
    "Identity": lambda v: Example([value_of(v)], value_of(v)),
    "If": conditional,
    "Loop": loop,
    "Optional": lambda v: Example([value_of(v)], Optional(value_of(v))),
    "OptionalGetElement": get_element,
    "OptionalHasElement": lambda o: Example([value_of(o)], np.array(True)),
    "Scan": scan,
    "SequenceAt": sequence_at,
    "SequenceConstruct": lambda t: Example(
        samples(t, (3, 5), [2]), Sequence(samples(t, (3, 5), [2]))
    ),
    "SequenceEmpty": lambda s: Example([], Sequence([], s.element), dtype=type_code(s.element)),
    "SequenceErase": sequence_erase,
    "SequenceInsert": sequence_insert,
    "SequenceLength": lambda s: Example([value_of(s)], np.array(3)),
    "SequenceMap": sequence_map,
    "SplitToSequence": split_to_sequence,
}
