"""Chains of basic arithmetic give the same bits on CUDA as on x86."""

import ml_dtypes
import numpy as np
import pytest

from support.cases import check, graph, run
from support.harness import type_code
from support.numerics import BOOL, DTYPES, FLOATS, narrow, sample, specials, widen
from support.targets import NATIVE

# Each computes y0 from x0, x1 and x2, and invites a rewrite that would change some bits.
CHAINS = [
    # Contraction into a fused multiply-add.
    "p = Mul (x0, x1)  y0 = Add (p, x2)",
    "p = Mul (x0, x1)  y0 = Sub (x2, p)",
    "p = Mul (x0, x1)  q = Mul (x1, x0)  r = Mul (x2, x2)  s = Sub (p, q)  y0 = Sub (r, s)",
    # Reassociation.
    "s = Add (x0, x1)  d = Sub (s, x0)  y0 = Add (d, x2)",
    # An approximate quotient or root, or one reciprocal for two quotients.
    "q = Div (x0, x1)  r = Div (x2, x1)  y0 = Sub (q, r)",
    "r = Sqrt (x1)  q = Div (x0, r)  y0 = Mul (q, x2)",
    "p = Mul (x0, x0)  q = Mul (x1, x1)  s = Add (p, q)  r = Sqrt (s)  y0 = Div (r, x2)",
]
COMPARISONS = ["Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual"]


def hard_operands(dtype):
    """Returns x0, x1 and x2, which meet in triples of special values, and in sums that cancel,
    products that are subnormal, and random bits."""
    corners = [axis.ravel() for axis in np.meshgrid(*[specials(dtype)[::2]] * 3)]
    zeros = [axis.ravel() for axis in np.meshgrid(*[narrow([0.0, -0.0, 1, -1], dtype)] * 3)]
    a, b, c = (sample(dtype, 300, seed=seed) for seed in range(3))
    cancelling = a, b, narrow(-widen(a) * widen(b), dtype)
    tiny = float(ml_dtypes.finfo(dtype).smallest_normal)
    subnormal = narrow(widen(a) * tiny, dtype), b, narrow(widen(c) * tiny / 4, dtype)
    bits = np.frombuffer(np.random.default_rng(0).bytes(900 * dtype.itemsize), dtype)
    groups = corners, zeros, cancelling, subnormal, bits.reshape(3, -1)
    return [np.concatenate(parts) for parts in zip(*groups, strict=True)]


def bodies(dtype):
    """Yields the text of each chain, with the type of its result."""
    for chain in CHAINS:
        yield chain, dtype
    for op in COMPARISONS:
        yield f"p = Mul (x0, x1)  n = Neg (x2)  y0 = {op} (p, n)", BOOL
    for other in DTYPES:
        there, back = (f"Cast <to = {type_code(to)}>" for to in (other, dtype))
        yield f"p = Mul (x0, x1)  t = {there} (p)  u = {back} (t)  y0 = Add (u, x2)", dtype


@pytest.mark.parametrize("rounding", ["strict", "wide"])
@pytest.mark.parametrize("dtype", FLOATS, ids=str)
def test_cuda_gives_the_bits_of_x86(dtype, rounding, gpu):
    inputs, options = hard_operands(dtype), ["--rounding", rounding]
    cases = [graph(body, inputs, np.empty(0, result)) for body, result in bodies(dtype)]
    on_x86 = run(cases, NATIVE, options)
    for case, expected in zip(cases, on_x86, strict=True):
        case.expected = [expected]
    check(cases, gpu, options)
