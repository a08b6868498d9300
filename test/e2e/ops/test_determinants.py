"""Det, against numpy's in double."""

import numpy as np

from support.cases import node
from support.numerics import SUMMED, sample
from support.tolerance import Tolerance


def test_determinants(check_shapes):
    def det(x, tolerance=SUMMED):
        return node("Det", [x], np.linalg.det(x.astype(np.float64)).astype(x.dtype), tolerance)

    special = np.float32([[[0, 2], [3, 0]], [[0, 1], [0, 5]], [[1, 2], [2, 4]]])
    check_shapes(
        [
            det(sample(np.float64, 2, 3, 7, 7)),
            det(special),
            det(np.diag(np.float32([1e30, 1e30, 1e-30])), Tolerance(ulps=1)),
            det(np.zeros((2, 0, 0), np.float32)),
            node("Det", [np.float32([[0, 1], [np.nan, 1]])], np.float32(np.nan)),
        ]
    )
