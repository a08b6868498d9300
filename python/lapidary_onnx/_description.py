"""What a model says of itself."""

from __future__ import annotations

from dataclasses import dataclass, field

from ._dtypes import DTYPES
from ._native import Port

# The kinds of ports, as lapidary.h numbers them.
TENSOR, SEQUENCE, MAP, MAP_SEQUENCE = 1, 2, 3, 4


@dataclass(frozen=True)
class NodeArg:
    """An input or an output. A size that is left open is its name, or None if it has none."""

    name: str
    type: str
    # Empty too for what is no tensor, and if only a run can tell the rank.
    shape: list[int | str | None] = field(hash=False)


def describe(port: Port) -> NodeArg:
    text = str(DTYPES[port.dtype])
    if port.key_dtype:
        text = f"map({DTYPES[port.key_dtype].name},{text})"
    if port.kind in (SEQUENCE, MAP_SEQUENCE):
        text = f"seq({text})"
    shape = (port.dimensions or []) if port.kind == TENSOR else []
    return NodeArg(port.name, f"optional({text})" if port.is_optional else text, list(shape))


@dataclass(frozen=True)
class StateArg(NodeArg):
    """What a session keeps from run to run. It has the name of the input that it feeds."""

    growing_axis: int | None


def describe_state(port: Port) -> StateArg:
    return StateArg(**vars(describe(port)), growing_axis=port.growing_axis)


@dataclass
class ModelMetadata:
    producer_name: str = ""
    producer_version: str = ""
    graph_name: str = ""
    domain: str = ""
    description: str = ""
    graph_description: str = ""
    version: int = 0
    custom_metadata_map: dict[str, str] = field(default_factory=dict)
