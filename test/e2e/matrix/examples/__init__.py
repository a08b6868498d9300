"""The table of examples, by family."""

from e2e.matrix.examples import (
    attention,
    containers,
    conversions,
    elementwise,
    ml,
    movement,
    random,
    signals,
    sums,
    windows,
)

FAMILIES = (
    attention, containers, conversions, elementwise, ml, movement, random, signals, sums, windows
)  # fmt: skip
EXAMPLES = {op: function for family in FAMILIES for op, function in family.EXAMPLES.items()}

# The operators that Lapidary rejects, as test/e2e/conformance checks.
REJECTED = {"ImageDecoder"}
