"""A slice of the backend suite. `./dev test --aarch64` runs all of it."""

from e2e.conformance.test_batched import DIRECT, as_part
from support.cases import check


def test_the_first_case_of_each_operator(arm):
    firsts = {case.model.graph.node[0].op_type: case for case in reversed(DIRECT)}
    check(map(as_part, firsts.values()), arm)
