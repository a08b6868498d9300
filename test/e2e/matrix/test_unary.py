"""Each function of one operand, on all 65,536 values of float16 and of bfloat16."""

import numpy as np
import pytest

from e2e.matrix import unary
from support.cases import check, node
from support.numerics import (
    EQUAL,
    EXACT,
    HALVES,
    Tolerance,
    allows,
    every_value,
    narrow,
    transcendental,
    widen,
)

# Where a formula cancels, as 1 + erf(x) does, float32 is off by about its epsilon times x.
FORMULA = Tolerance(ulps=1, absolute=1e-6)


def tolerance_of(op, dtype):
    if op in unary.TRANSCENDENTALS:
        return transcendental(dtype)
    if op in unary.FORMULAS:
        return FORMULA
    return EQUAL if op in unary.CHOICES else EXACT


@pytest.mark.parametrize("dtype", HALVES, ids=str)
@np.errstate(all="ignore")
def test_every_value(dtype, back_end):
    x, cases = every_value(dtype), []
    for op, function in unary.FUNCTIONS.items():
        if allows(op, dtype):
            y = function(widen(x).astype(np.longdouble))
            expected = y if y.dtype == bool else narrow(y, dtype)
            cases.append(node(op, [x], expected, tolerance_of(op, dtype)))
    check(cases, back_end)
