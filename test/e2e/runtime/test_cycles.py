"""No file of the runtime depends on itself, by its includes or by the symbols of its object."""

import re
from collections import defaultdict
from graphlib import TopologicalSorter

import pytest

from e2e.runtime.apps import execute
from support.harness import LAPIDARY, ROOT

ARCHIVES = sorted((LAPIDARY.parents[1] / "runtime").glob("*-runtime.a"))


def assert_acyclic(uses):
    """Raises a CycleError that names the files of a cycle."""
    assert sum(map(len, uses.values())) > len(uses) > 20
    TopologicalSorter({user: used - {user} for user, used in uses.items()}).prepare()


def test_includes():
    """A header and the source of its name count as one file."""
    uses = defaultdict(set)
    for path in (ROOT / "runtime").rglob("*.[ch]"):
        included = re.findall(r'#include "(runtime/.*)\.h"', path.read_text())
        uses[str(path.relative_to(ROOT).with_suffix(""))].update(included)
    assert_acyclic(uses)


@pytest.mark.parametrize("archive", ARCHIVES, ids=lambda path: path.stem)
def test_symbols(archive):
    def symbols(which):
        lines = execute("llvm-nm", "--print-file-name", "--extern-only", which, archive)
        return re.findall(r":(lapidary-.*\.o):.* (\S+)$", lines, re.MULTILINE)

    homes = {symbol: member for member, symbol in symbols("--defined-only")}
    uses = {member: set() for member in homes.values()}
    for member, symbol in symbols("--undefined-only"):
        uses[member].add(homes.get(symbol, member))
    assert_acyclic(uses)
