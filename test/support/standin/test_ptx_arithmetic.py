"""The interpreter's scalar instructions, against numpy and exact arithmetic."""

import ctypes
import itertools
import math
import operator
from fractions import Fraction

import ml_dtypes
import numpy as np
import pytest

from support.standin.ptx.snippet import evaluate, run

FLOATS = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "f32": np.float32, "f64": np.float64}
INTEGERS = {
    f"{mark}{8 * size}": np.dtype(f"{kind}{size}").type
    for mark, kind in ("si", "uu")
    for size in (1, 2, 4, 8)
}
ROUNDINGS = {"rn": round, "rz": math.trunc, "rm": math.floor, "rp": math.ceil}
NAN, INF = math.nan, math.inf


def round_to(dtype, exact, mode="rn"):
    """Rounds a fraction as IEEE 754 does."""
    info = ml_dtypes.finfo(dtype)
    exponent = abs(exact.numerator).bit_length() - exact.denominator.bit_length()
    exponent -= abs(exact) < Fraction(2) ** exponent
    ulp = Fraction(2) ** (max(exponent, info.minexp) - info.nmant)
    magnitude = abs(ROUNDINGS[mode](exact / ulp) * ulp)
    if magnitude > float(info.max):
        magnitude = INF if mode in ("rn", "rp" if exact > 0 else "rm") else info.max
    return dtype(-float(magnitude) if exact < 0 else float(magnitude))


def to_fraction(value):
    return Fraction(int(value) if isinstance(value, np.integer) else float(value))


def sample(dtype, seed=0, count=384):
    """Finite values of all magnitudes, many with so few bits set that they round as ties."""
    random = np.random.default_rng(seed)
    size = np.dtype(dtype).itemsize
    bits = random.integers(0, 256, count * size, np.uint8).view(f"u{size}")
    shifts = random.integers(0, 8 * size, count).astype(bits.dtype)
    if np.issubdtype(dtype, np.integer):
        return (bits.view(dtype) >> shifts.astype(dtype)) | dtype(1)
    with np.errstate(all="ignore"):
        moderate = np.ldexp(random.normal(size=count), random.integers(-28, 18, count))
        bits[::2] = moderate[::2].astype(dtype).view(bits.dtype)
        values = (bits >> shifts << shifts).view(dtype)
        return np.where(np.isfinite(values) & (values != 0), values, dtype(1.5))


def assert_same_bits(actual, expected):
    bits = f"u{actual.itemsize}"
    np.testing.assert_array_equal(actual.view(bits), np.array(expected, actual.dtype).view(bits))


def fused(a, b, c):
    return a * b + c


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize("name", ["f32", "f64"])
@pytest.mark.parametrize(
    ("opcode", "exact", "arity"),
    [
        ("add", operator.add, 2),
        ("mul", operator.mul, 2),
        ("div", operator.truediv, 2),
        ("fma", fused, 3),
    ],
)
def test_arithmetic_rounds_once(cuda, opcode, exact, arity, name, mode):
    dtype = FLOATS[name]
    operands = [sample(dtype, seed) for seed in range(arity)]
    results = [exact(*map(to_fraction, row)) for row in zip(*operands, strict=True)]
    actual = evaluate(cuda, f"{opcode}.{mode}.{name}", dtype, *operands)
    np.testing.assert_array_equal(actual, [round_to(dtype, x, mode) for x in results])


@pytest.mark.parametrize("name", ["f16", "bf16"])
def test_half_fma_rounds_once(cuda, name):
    dtype = FLOATS[name]
    a, b, c = (sample(dtype, seed) for seed in range(3))
    # The product is a tie, which an addend far below f32's precision must break.
    info = ml_dtypes.finfo(dtype)
    a[0], b[0], c[0] = 1536, 1 + info.eps, -info.smallest_subnormal
    expected = [round_to(dtype, fused(*map(to_fraction, x))) for x in zip(a, b, c, strict=True)]
    assert_same_bits(evaluate(cuda, f"fma.rn.{name}", dtype, a, b, c), expected)
    pairs = [x.view(np.uint32) for x in (a, b, c)]
    assert_same_bits(evaluate(cuda, f"fma.rn.{name}x2", np.uint32, *pairs).view(dtype), expected)


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize(
    "types",
    ["f16.f32", "bf16.f32", "f16.f64", "f32.f64", "f16.s32", "f32.u32", "f32.s64", "f64.u64"],
)
def test_conversion_to_float(cuda, types, mode):
    to, source = ((FLOATS | INTEGERS)[name] for name in types.split("."))
    x = sample(source)
    expected = [round_to(to, to_fraction(value), mode) for value in x]
    assert_same_bits(evaluate(cuda, f"cvt.{mode}.{types}", to, x), expected)


@pytest.mark.parametrize("mode", ROUNDINGS)
@pytest.mark.parametrize("types", ["s8.f16", "u16.f32", "s32.f32", "u32.f64", "s64.f32", "u64.f64"])
def test_conversion_to_integer_saturates(cuda, types, mode):
    to, x = INTEGERS[types.split(".")[0]], sample(FLOATS[types.split(".")[1]])
    limits = np.iinfo(to)
    expected = [min(max(ROUNDINGS[mode](float(value)), limits.min), limits.max) for value in x]
    assert evaluate(cuda, f"cvt.{mode}i.{types}", to, x).tolist() == expected


@pytest.mark.parametrize(
    ("instruction", "dtype", "operands", "expected"),
    [
        ("add.f32", np.uint32, np.float32([INF, -INF]), 0x7FFFFFFF),
        ("cvt.rn.f16.f32", np.uint16, np.float32([-NAN]), 0x7FFF),
        ("cvt.rzi.s32.f32", np.int32, np.float32([NAN]), 0),
        ("cvt.rzi.s32.f64", np.int32, np.float64([NAN]), -(2**31)),
        ("cvt.rni.f32.f32", np.float32, np.float32([-0.5]), -0.0),
        ("cvt.sat.f32.f32", np.float32, np.float32([NAN]), 0),
        ("cvt.rna.tf32.f32", np.float32, np.float32([-1 - 2**-11]), -1 - 2**-10),
        ("cvt.rn.f16x2.f32", np.uint32, np.float32([1, 2]), 0x3C004000),
        ("cvt.sat.u8.s32", np.uint8, np.int32([-5]), 0),
        ("cvt.sat.s16.u64", np.int16, np.uint64([2**63]), 2**15 - 1),
        ("cvt.s64.s8", np.int64, np.int16([0x180]), -128),
        ("mul.f32", np.float32, np.float32([2**-140, -2]), -(2**-139)),
        ("mul.ftz.f32", np.float32, np.float32([2**-140, -(2**100)]), -0.0),
        ("min.f32", np.float32, np.float32([0.0, -0.0]), -0.0),
        ("max.f32", np.float32, np.float32([0.0, -0.0]), 0.0),
        ("max.f32", np.float32, np.float32([NAN, -3]), -3),
        ("max.NaN.f32", np.uint32, np.float32([-3, NAN]), 0x7FFFFFFF),
        ("copysign.f64", np.float64, np.float64([-1, 5]), -5),
        ("sqrt.rp.f32", np.uint32, np.float32([2]), 0x3FB504F4),
        ("rcp.approx.ftz.f64", np.uint64, np.float64([3]), 0x3FD5555500000000),
        ("setp.ne.f32", bool, np.float32([NAN, 1]), False),
        ("setp.geu.f16", bool, np.float16([NAN, 1]), True),
        ("setp.gt.u32", bool, np.int32([-1, 1]), True),
        ("setp.ge.s64", bool, np.int64([-1, 1]), False),
        ("set.lt.f32.s32", np.float32, np.int32([-1, 1]), 1),
        ("testp.subnormal.f32", bool, np.float32([2**-140]), True),
        ("div.s32", np.int32, np.int32([-(2**31), -1]), -(2**31)),
        ("rem.s32", np.int32, np.int32([-7, 2]), -1),
        ("shl.b32", np.int32, np.int32([1, 32]), 0),
        ("shr.s32", np.int32, np.int32([-8, 200]), -1),
        ("shf.l.wrap.b32", np.uint32, np.uint32([0xA0000000, 1, 36]), 0x1A),
        ("shf.r.clamp.b32", np.uint32, np.uint32([1, 2, 36]), 2),
        ("prmt.b32", np.uint32, np.uint32([0x33228100, 0x77665544, 0x7941]), 0x77FF4481),
        ("bfe.s32", np.int32, np.int32([0xE0, 4, 4]), -2),
        ("bfe.u32", np.int32, np.int32([-1, 28, 8]), 15),
        ("bfi.b32", np.uint32, np.uint32([0x1AB, 0xFFFFFF, 8, 8]), 0xFFABFF),
        ("brev.b32", np.uint32, np.uint32([6]), 0x60000000),
        ("clz.b64", np.uint32, np.uint64([0]), 64),
        ("popc.b64", np.uint32, np.int64([-2]), 63),
    ],
)
def test_special_cases(cuda, instruction, dtype, operands, expected):
    assert_same_bits(evaluate(cuda, instruction, dtype, *operands[:, None]), [expected])


@pytest.mark.parametrize("name", ["s16", "u16", "s32", "u32", "s64", "u64"])
def test_high_product(cuda, name):
    dtype = INTEGERS[name]
    a, b = sample(dtype, 0), sample(dtype, 1)
    expected = [int(x) * int(y) >> 8 * a.itemsize for x, y in zip(a, b, strict=True)]
    assert evaluate(cuda, f"mul.hi.{name}", dtype, a, b).tolist() == expected


@pytest.mark.parametrize(("opcode", "exact"), [("add", operator.add), ("sub", operator.sub)])
def test_carry_chain(cuda, opcode, exact):
    x = np.array(list(itertools.product([0, 1, 2**32 - 1, 2**63, 2**64 - 1], repeat=2)), np.uint64)
    body = f"""
        ld.global.v4.b32 {{%r0, %r1, %r2, %r3}}, [%xt];
        {opcode}.cc.u32 %r0, %r0, %r2;
        {opcode}c.cc.u32 %r1, %r1, %r3;
        {opcode}c.u32 %r2, 0, 0;
        st.global.v4.b32 [%yt], {{%r0, %r1, %r2, %r2}};"""
    rows = run(cuda, body, x, dtype=np.uint32, width=4)
    actual = [int.from_bytes(row[:3].tobytes(), "little") for row in rows]
    assert actual == [exact(int(a), int(b)) % 2**96 for a, b in x]


def test_packing(cuda):
    body = """
        mov.b64 %d0, 0x4444333322221111;
        mov.b64 {%h0, %h1, _, %h3}, %d0;
        { .reg .b32 %r0; mov.b32 %r0, {%h3, %h0}; mov.b64 %d1, {%r0, %t}; }
        st.global.b64 [%yt], %d1;"""
    assert run(cuda, body, dtype=np.int64).tolist() == [t << 32 | 0x11114444 for t in range(32)]


def test_rounding_mode_of_the_caller_is_ignored_and_kept(cuda):
    libm, upward = ctypes.CDLL("libm.so.6"), 0x800
    operands = np.float32([[1], [2**-30]])
    libm.fesetround(upward)
    try:
        result = evaluate(cuda, "add.rn.f32", np.float32, *operands)
        assert operands[0] + operands[1] > 1
    finally:
        libm.fesetround(0)
    assert result == 1
