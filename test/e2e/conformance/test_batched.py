"""The suite's cases, many to a compiled model, which takes a fraction of the time."""

from collections import defaultdict
from copy import deepcopy

import pytest

from e2e.conformance import suite
from support.cases import Case, Input, check

PRODUCTS = {"Attention", "Conv", "Gemm", "MatMul"}
CASES_IN_A_MODEL = 60


def opsets_of(model):
    return {entry.domain: entry.version for entry in model.opset_import}


def find_batches():
    """Returns the cases in lists that share their opsets. Products are kept apart.

    An expanded case holds the function body of the op that another case tests, so it is left out.
    """
    by_kind = defaultdict(list)
    for case in suite.REPEATABLE:
        if "_expanded" not in case.name:
            has_products = any(node.op_type in PRODUCTS for node in case.model.graph.node)
            by_kind[frozenset(opsets_of(case.model).items()), has_products].append(case)
    return [
        pytest.param(
            cases[start : start + CASES_IN_A_MODEL],
            id=cases[start].name,
            marks=[pytest.mark.products] if has_products else [],
        )
        for (_, has_products), cases in by_kind.items()
        for start in range(0, len(cases), CASES_IN_A_MODEL)
    ]


def as_part(case):
    graph = deepcopy(case.model.graph)
    # Old models list their initializers after the inputs.
    del graph.input[len(case.inputs) :]
    inputs, opsets = [*map(Input, case.inputs)], opsets_of(case.model)
    return Case(case.name, graph, inputs, case.expected, case.tolerance, opsets)


@pytest.mark.parametrize("cases", find_batches())
def test_cases(cases, back_end):
    check(map(as_part, cases), back_end)
