"""Einsum, against numpy's."""

import numpy as np
import pytest

from support import harness
from support.cases import check, join, node
from support.numerics import DTYPES, SUMMED, allows, narrow, sample, widen


def einsum(equation, *shapes, dtype=np.float32):
    operands = [sample(dtype, *shape, seed=seed) for seed, shape in enumerate(shapes)]
    y = np.einsum(equation, *map(widen, operands), optimize="greedy")
    return node("Einsum", operands, narrow(y, dtype), SUMMED, equation=equation)


def test_one_operand(check_shapes):
    check_shapes(
        [
            einsum("bA", (2, 3)),
            einsum("ii", (4, 4)),
            einsum("...ii -> ...i", (2, 4, 4)),
            einsum("iji->j", (3, 5, 3)),
            einsum("a...b->b...", (2, 3, 4, 5)),
            einsum("->", ()),
            einsum("ij->j", (0, 3)),
        ]
    )


@pytest.mark.products
def test_products(check_shapes):
    check_shapes(
        [
            einsum("bhid,bhjd->bhij", (2, 3, 7, 8), (2, 3, 19, 8)),
            einsum("ij,jk->ki", (5, 6), (6, 7)),
            einsum("ibc,jcb->ijb", (5, 2, 3), (4, 3, 2)),
            einsum("...ij,...jk", (2, 1, 3, 4), (5, 4, 6)),
            einsum("i,i", (9,), (9,)),
            einsum("i,j,->ji", (3,), (4,), ()),
            einsum("ij,ij->i", (3, 1), (3, 5)),
            einsum("iia,jb->ij", (3, 3, 2), (4, 5)),
            einsum("ij,jk", (2, 0), (0, 3)),
            einsum("ab,cd,bc,da->", (2, 3), (4, 5), (3, 4), (5, 2)),
        ]
    )


@pytest.mark.products
def test_each_type(back_end):
    shapes = (3, 5), (5, 4), (4, 2)
    check([einsum("ij,jk,kl", *shapes, dtype=d) for d in DTYPES if allows("Einsum", d)], back_end)


@pytest.mark.parametrize(
    ("equation", "message"),
    [
        ("ij,jk", "2 terms for 1 inputs"),
        ("i", "does not fit"),
        ("i..j", "a term is letters"),
        ("ii", "sizes of 'i' differ"),
        ("ij->k", "no input has it"),
    ],
)
def test_a_bad_equation_is_rejected(equation, message):
    x = sample(np.float32, 2, 3)
    assert message in harness.rejection(join([node("Einsum", [x], x, equation=equation)]))
