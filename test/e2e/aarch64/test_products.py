"""The products that have an instruction of their own, at each level and on 1 and 2 threads.

The sizes leave a remainder in each direction of each instruction's tile.
"""

import itertools

import ml_dtypes
import numpy as np
import pytest

from e2e.ops.test_byte_products import centred, codes
from e2e.ops.test_exact_winograd import count_layers, signs_and_zero_points
from e2e.ops.test_narrow_weights import block_products, check_rows, float_products
from e2e.tuned import compare
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import conv, linear, same_conv
from support import cases
from support.cases import Const, Input, node
from support.convolution import convolve
from support.numerics import assert_close

SIGNS = [*itertools.product([np.int8, np.uint8], repeat=2)]


def byte_products(left, right, rows, height):
    """With constant weights, with weights that arrive in the run, and with padding."""
    a, b = codes(left, rows, 75), codes(right, 75, 43)
    zeros = left(3), codes(right, 43)
    expected = centred(a, zeros[0]) @ centred(b, zeros[1])
    yield node("MatMulInteger", [Input(a, (0,)), Const(b), zeros[0], Const(zeros[1])], expected)
    yield node("MatMulInteger", [Input(a, (0,)), Input(b)], centred(a, 0) @ centred(b, 0))

    x, w = codes(left, 1, 11, height, 9), codes(right, 19, 11, 3, 3)
    expected = convolve(centred(x, 101), centred(w, 0), pads=1)
    yield node("ConvInteger", [Input(x, (2,)), Const(w), Const(left(101))], expected, pads=[1] * 4)


def test_bytes_in_each_combination_of_signs(dynamic, arm_level):
    sizes = [(301, 37), (1, 2), (6, 5)] if dynamic else [(301, 37)]
    runs = [[case for pair in SIGNS for case in byte_products(*pair, *size)] for size in sizes]
    series = [[x.array for case in batch for x in case.inputs] for batch in runs]
    library = arm_level.load(cases.join(runs[0], dynamic))
    for results in library.run_sessions(series, [{"threads": 1}, {"threads": 2}]):
        for batch, outputs in zip(runs, results, strict=True):
            for case, actual in zip(batch, outputs, strict=True):
                assert_close(actual, *case.expected)


def test_bytes_by_winograd(arm_level, tmp_path):
    """It pays only where the best level has no instruction for bytes."""
    run, options = list(signs_and_zero_points(1, 14, 15)), ("--cpu", "cortex-a53")
    model = cases.join(run)
    assert count_layers(model, tmp_path, "--target", "aarch64", *options) == len(run)
    inputs = [x.array for case in run for x in case.inputs]
    [[outputs]] = arm_level.load(model, *options).run_sessions([inputs], [{"threads": 2}])
    for case, actual in zip(run, outputs, strict=True):
        assert_close(actual, *case.expected)


@pytest.mark.parametrize("make_cases", [block_products, float_products])
def test_narrow_weights(make_cases, arm_level):
    check_rows(make_cases, arm_level, dynamic=True)


@pytest.mark.parametrize("dtype", [np.float32, ml_dtypes.bfloat16])
def test_floats(dtype, dynamic, arm_level):
    g = Graph()
    g.output(g.Relu(linear(g, g.input((151, 1, 6), 171), 43)), linear(g, g.input(1, 3), 17))
    g.output(g.MatMul(g.input(3, (7, 1, 2), (19, 4, 1)), g.input(3, (19, 4, 1), (33, 1, 10))))
    x = conv(g, g.input(1, 3, (21, 2, 5), (27, 3, 11)), 19, [3, 2], pads=[1, 0, 2, 1])
    g.output(same_conv(g, x, 21, strides=[1, 2]), same_conv(g, x, 19, group=19))
    g.output(g.MaxPool(x, kernel_shape=[3, 3], pads=[1] * 4, strides=[2, 2]))
    compare.check(g, arm_level, dynamic, dtype)
