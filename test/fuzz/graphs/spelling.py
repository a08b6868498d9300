"""Rewrites that must change no result.

Each choice is drawn from a name, so it stays the same while a case is shrunk.
"""

import random
from dataclasses import replace

import onnx
from onnx import helper

from fuzz.graphs.graph import list_subgraphs
from support.binding import CODES

# What converters call any size that they do not know. None leaves it without a name.
SHARED_NAMES = ["None", "unk", "height", None]


def draw(*key):
    return random.Random(repr(key))


def insert_identities(nodes):
    for original in nodes:
        node = onnx.NodeProto()
        node.CopyFrom(original)
        for index, name in enumerate(node.input):
            if name and draw(node.output[0], index).random() < 0.2:
                node.input[index] = f"{node.output[0]}_operand{index}"
                yield helper.make_node("Identity", [name], [node.input[index]])
        for graph in list_subgraphs(node):
            inner = list(insert_identities(graph.node))
            del graph.node[:]
            graph.node.extend(inner)
        yield node


def open_sizes(name, shape, shares_names):
    """Makes some fixed sizes dynamic, and may give unrelated sizes one name."""
    for axis, size in enumerate(shape):
        choice = draw(name, axis)
        if isinstance(size, int) and choice.random() < 0.8:
            yield size
        elif shares_names and choice.random() < 0.7:
            yield choice.choice(SHARED_NAMES)
        else:
            yield size if isinstance(size, str) else f"{name}_axis{axis}"


def respell(case, shares_names):
    """Puts Identity nodes in, makes inputs of constants, and leaves fixed sizes open."""
    fed = {
        name
        for name in case.constants
        if case.known[name].runs[0].dtype in CODES and draw(name).random() < 0.2
    }
    shapes = {x: list(open_sizes(x, case.declare_shape(x), shares_names)) for x in case.inputs}
    nodes = list(insert_identities(case.nodes))
    return replace(case, nodes=nodes, constants=case.constants - fed, shapes=shapes)
