"""Runs the examples in the types that the schemas allow: all of them, or a slice."""

from collections import Counter

import pytest

from e2e.matrix import schemas
from e2e.matrix.example import bindings, make_case
from e2e.matrix.examples import EXAMPLES, FAMILIES, REJECTED, random
from support.cases import check
from support.numerics import ALL_DTYPES

# The oracles try values that a type does not hold.
pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

PRODUCTS = {"Attention", "Conv", "ConvTranspose", "Einsum", "Gemm", "MatMul"}


def all_cases(op, dynamic):
    return [make_case(op, EXAMPLES[op], types, dynamic) for types in bindings(op, EXAMPLES[op])]


def choose_slice():
    """Returns two bindings for each operator, by whether their shapes are dynamic.

    Each is the one whose types have been chosen least so far.
    """
    uses, chosen = Counter(), {False: {}, True: {}}
    for op, function in EXAMPLES.items():
        for dynamic, by_op in chosen.items():
            by_op[op] = min(
                bindings(op, function),
                key=lambda types: [
                    uses[dynamic, schemas.dtype_in(t)] + uses[op, t] for t in types.values()
                ],
            )
            for t in by_op[op].values():
                uses.update([(dynamic, schemas.dtype_in(t)), (op, t)])
    return chosen


SLICE = choose_slice()


def test_each_schema_has_an_example():
    assert set(EXAMPLES) == set(schemas.SCHEMAS) - REJECTED


def test_the_examples_have_each_pair_that_is_allowed_and_no_other():
    for op in EXAMPLES:
        pairs = {pair for case in all_cases(op, False) for pair in schemas.pairs_in(case.graph, op)}
        assert pairs == schemas.allowed_pairs(op), op


def test_the_slice_has_each_dtype():
    for by_op in SLICE.values():
        dtypes = {schemas.dtype_in(kind) for types in by_op.values() for kind in types.values()}
        assert dtypes == set(ALL_DTYPES)


def family_parameter(family):
    marks = [pytest.mark.random] if family is random else []
    return pytest.param(family, marks=marks, id=family.__name__.rpartition(".")[2])


@pytest.mark.aarch64
@pytest.mark.parametrize("family", [*map(family_parameter, FAMILIES)])
def test_slice(family, dynamic, back_end):
    cases = [make_case(op, f, SLICE[dynamic][op], dynamic) for op, f in family.EXAMPLES.items()]
    check(cases, back_end, dynamic=dynamic)


@pytest.mark.sweep
@pytest.mark.parametrize(
    "op",
    [pytest.param(op, marks=[pytest.mark.products] if op in PRODUCTS else []) for op in EXAMPLES],
)
def test_every_type(op, dynamic, back_end, tally):
    claim = f"pairs of an operator and a type pass with {'dynamic' if dynamic else 'static'} shapes"
    tally(claim, len(schemas.allowed_pairs(op)))
    check(all_cases(op, dynamic), back_end, dynamic=dynamic)
