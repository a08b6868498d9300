"""The suite's cases, many to a compiled model, which takes a fraction of the time."""

from collections import defaultdict
from copy import deepcopy

import pytest

from e2e.conformance import suite
from support.cases import Case, Input, check

PRODUCTS = {"Attention", "Conv", "Gemm", "MatMul"}
CASES_IN_A_MODEL = 60
# An expanded case holds the function body of the op that another case tests.
EXPANDED = [case for case in suite.REPEATABLE if "_expanded" in case.name]
DIRECT = [case for case in suite.REPEATABLE if "_expanded" not in case.name]


def opsets_of(model):
    return {entry.domain: entry.version for entry in model.opset_import}


def find_batches(cases, marks=()):
    """Returns `cases` in lists that share their opsets. Products are kept apart."""
    by_kind = defaultdict(list)
    for case in cases:
        has_products = any(node.op_type in PRODUCTS for node in case.model.graph.node)
        by_kind[frozenset(opsets_of(case.model).items()), has_products].append(case)
    return [
        pytest.param(
            alike[start : start + CASES_IN_A_MODEL],
            id=alike[start].name,
            marks=[*marks, *[pytest.mark.products] * has_products],
        )
        for (_, has_products), alike in by_kind.items()
        for start in range(0, len(alike), CASES_IN_A_MODEL)
    ]


def as_part(case):
    graph = deepcopy(case.model.graph)
    # Old models list their initializers after the inputs.
    del graph.input[len(case.inputs) :]
    inputs, opsets = [*map(Input, case.inputs)], opsets_of(case.model)
    return Case(case.name, graph, inputs, case.expected, case.tolerance, opsets)


@pytest.mark.parametrize(
    "cases", [*find_batches(DIRECT), *find_batches(EXPANDED, [pytest.mark.sweep])]
)
def test_cases(cases, back_end, tally):
    tally("cases give the suite's outputs, many to a model", len(cases))
    check(map(as_part, cases), back_end)
