"""The types of 8, 6, 4 and 2 bits, and casts that keep bits."""

import ml_dtypes
import numpy as np
import pytest

from support import harness
from support.cases import Const, check, graph, join, node, run
from support.numerics import (
    BOOL,
    COMPLEX,
    E8M0,
    FLOAT4,
    FLOAT6S,
    FLOAT8S,
    FLOATS,
    HALVES,
    INTEGERS,
    NARROW_FLOATS,
    NARROW_INTEGERS,
    allows,
    every_value,
    narrow,
    sample,
    specials,
    widen,
)
from support.values import STRING, type_code

F32, F64 = FLOATS[2:]
NARROW = NARROW_FLOATS + NARROW_INTEGERS


def cast(x, dtype, expected, **attributes):
    return node("Cast", [x], expected, to=type_code(dtype), **attributes)


def clipped(x, dtype):
    largest = float(ml_dtypes.finfo(dtype).max)
    return narrow(np.clip(widen(x), -largest, largest), dtype)


def beside(values, dtype):
    values = np.asarray(values, dtype)
    return np.concatenate([np.nextafter(values, -np.inf), values, np.nextafter(values, np.inf)])


def around_ties(dtype, source):
    """Returns each value of `dtype` and each tie, the one beyond the largest too, with its
    neighbours in `source`."""
    values = np.unique(widen(every_value(dtype)))
    values = values[np.isfinite(values)]
    beyond = 2 * values[-1] - values[-2]
    values = np.concatenate([[-beyond], values, [beyond]])
    ties = (values[:-1] + values[1:]) / 2
    return np.concatenate([beside([*values, *ties], source), specials(source)])


def test_every_value_is_decoded(target):
    cases = []
    for dtype in NARROW:
        x = every_value(dtype)
        cases.append(cast(x, F32, x.astype(F32)))
        cases.append(cast(x, BOOL, x.astype(F32) != 0))
    check(cases, target)


def test_small_floats_round_once(target):
    cases = []
    for dtype in [*FLOAT8S, FLOAT4, *FLOAT6S]:
        x = around_ties(dtype, F32)
        cases.append(cast(x, dtype, narrow(x, dtype), saturate=0))
        x = around_ties(dtype, F64)
        cases.append(cast(x, dtype, clipped(x, dtype)))
    x = np.array([0, 17, 19, -17, 464, 465, 2**62, -(2**63)])
    cases.append(cast(x, FLOAT8S[0], clipped(x.astype(F64), FLOAT8S[0])))
    check(cases, target)


def test_casts_between_narrow_types(back_end):
    finite = [FLOAT4, *FLOAT6S]
    floats = [*FLOAT8S, *finite]
    pairs = zip(NARROW, [*floats[1:], *floats[:-1]], strict=True)
    cases = []
    for source, dtype in pairs:
        x = every_value(source)
        # ml_dtypes lets the sign of a NaN choose between the zeros of these.
        x = x[~np.isnan(x.astype(F32))] if dtype in finite else x
        cases.append(cast(x, dtype, clipped(x.astype(F64), dtype)))
    check(cases, back_end)


def power_of_two(x, mode, saturate):
    size = abs(widen(x))
    clamped = np.clip(size, 2.0**-127, 2.0**127)
    fraction, exponent = np.frexp(clamped)
    goes_up = {"up": fraction > 0.5, "down": False, "nearest": fraction >= 0.75}[mode]
    is_nan = np.isnan(size) if saturate else clamped != size
    return np.where(is_nan, 255, exponent + 126 + goes_up).astype(np.uint8).view(E8M0)


def test_round_mode(back_end):
    edges = np.outer(2.0 ** np.array([-128, -127, -126, -1, 0, 126, 127]), [1, 1.5]).ravel()
    cases = []
    for mode in ("up", "down", "nearest"):
        for saturate, source in enumerate([F32, F64]):
            x = np.concatenate([beside(edges, source), specials(source)])
            expected = power_of_two(x, mode, saturate)
            cases.append(cast(x, E8M0, expected, round_mode=mode, saturate=saturate))
    check(cases, back_end)


def test_small_integers_wrap(back_end):
    reals = np.array([*np.arange(-20, 20, 0.75), 2.0**40 + 3, -(2.0**52) - 1, 1e30])
    cases = []
    for dtype, other in zip(NARROW_INTEGERS, reversed(NARROW_INTEGERS), strict=True):
        for x in (reals, specials(np.dtype("int64")), every_value(other)):
            low_bits = np.array([int(value) % 16 for value in x.tolist()])
            cases.append(cast(x, dtype, low_bits.astype(dtype)))
        x = np.float32([np.nan, np.inf, -np.inf])
        cases.append(cast(x, dtype, np.zeros(3, dtype)))
    check(cases, back_end)


@pytest.mark.parametrize("rounding", ["strict", "wide"])
def test_a_fused_cast_still_rounds(rounding, back_end):
    x = np.arange(0.25, 7.75, 0.125, dtype=F32)
    cases = []
    for dtype in [FLOAT8S[2], FLOAT4, FLOAT6S[0], NARROW_INTEGERS[2]]:
        body = f"t = Cast <to = {type_code(dtype)}> (x0)  y0 = Cast <to = 1> (t)"
        # ml_dtypes wraps only an integer.
        y = (x.astype(int) if dtype in NARROW_INTEGERS else x).astype(dtype).astype(F32)
        cases += [graph(body, [operand], y) for operand in (x, Const(x))]
    check(cases, back_end, ["--rounding", rounding])


def test_moves_keep_every_bit_pattern(back_end):
    moved = [dtype for dtype in NARROW if allows("Transpose", dtype)]
    arrays = [np.resize(every_value(dtype), (17, 19)) for dtype in moved]
    arrays += [sample(dtype, 17, 19) for dtype in COMPLEX]
    outputs = run([node("Transpose", [x], x.T) for x in arrays], back_end, dynamic=True)
    for x, y in zip(arrays, outputs, strict=True):
        assert y.tobytes() == x.T.tobytes(), x.dtype


def test_six_bits_straddle_the_bytes(check_shapes):
    """The counts leave each number of bits in the last byte. A long constant is stored apart."""
    arrays = [np.resize(every_value(t)[::-1], n) for t in FLOAT6S for n in (0, 1, 2, 3, 4, 69)]
    check_shapes(
        [
            *(cast(kind(x), F32, x.astype(F32)) for x in arrays for kind in (np.asarray, Const)),
            *(cast(x.astype(F32), x.dtype, x) for x in arrays),
        ]
    )


def test_six_bits_as_a_default_and_in_the_typed_field(back_end):
    x = every_value(FLOAT6S[1])[-7:]
    model = join([cast(x, F32, x.astype(F32))])
    typed = model.graph.initializer.add(name=model.graph.input[0].name, dims=x.shape)
    typed.data_type = type_code(x.dtype)
    typed.int32_data.extend(x.view(np.uint8).tolist())
    assert back_end.run(model, [])[0].tolist() == x.astype(F32).tolist()
    typed.int32_data[0] = 64
    assert "an element of more than 6 bits" in harness.rejection(model)


def test_constants_of_one_value(back_end):
    fills = [np.full(5, -2, dtype) for dtype in (NARROW_INTEGERS[0], FLOAT4, FLOAT8S[1])]
    fills.append(np.full(5, 15, NARROW_INTEGERS[1]))
    fills.append(np.full(5, 2.0**-127, E8M0))
    cases = [cast(Const(x), F32, x.astype(F32)) for x in fills]
    mask, x = sample(BOOL, 9, 11), sample(COMPLEX[1], 9, 11)
    fill = np.array(1.5 - 2j)
    cases.append(node("Where", [mask, x, Const(fill)], np.where(mask, x, fill)))
    check(cases, back_end)


def test_bit_cast_keeps_the_payload_of_a_nan(back_end):
    pairs = [(dtype, INTEGERS[1]) for dtype in HALVES]
    pairs += [(FLOAT8S[2], E8M0), (FLOAT4, NARROW_INTEGERS[0])]
    operands = [(every_value(a), b) for pair in pairs for a, b in (pair, pair[::-1])]
    operands.append((sample(COMPLEX[0], 5), F64))
    cases = [node("BitCast", [x], x.view(dtype), to=type_code(dtype)) for x, dtype in operands]
    for (x, dtype), y in zip(operands, run(cases, back_end), strict=True):
        assert (y.dtype, y.tobytes()) == (dtype, x.tobytes())


def test_bit_cast_among_other_ops(check_shapes):
    x = sample(F32, 3, 4)
    body = """
        a = Transpose (x0)  b = BitCast <to = 6> (a)  c = Reshape (b, x1)  d = BitwiseAnd (c, x2)
        e = BitCast <to = 1> (d)  f = Neg (e)  y0 = Concat <axis = 0> (e, f)
    """
    magnitude = np.array(2**31 - 1, np.int32)
    sizes = abs(x.T).ravel()
    check_shapes(
        graph(body, [operand, [-1], Const(magnitude)], np.concatenate([sizes, -sizes]))
        for operand in (x, Const(x))
    )


def test_strings(back_end):
    texts = np.array(["1.0625", "-1e9", "nan", "-3"], STRING)
    check(
        [
            cast(texts, FLOAT8S[0], np.array([1, -448, np.nan, -3]).astype(FLOAT8S[0])),
            cast(texts[3:], NARROW_INTEGERS[0], np.array([-3], NARROW_INTEGERS[0])),
            cast(np.array([-8, 7], NARROW_INTEGERS[0]), STRING, np.array(["-8", "7"], STRING)),
            cast(np.array([0.5, -1.5], FLOAT4), STRING, np.array(["0.5", "-1.5"], STRING)),
            cast(texts, STRING, texts),
        ],
        back_end,
    )


def test_an_unknown_round_mode_is_rejected():
    x = sample(F32, 2)
    case = cast(x, E8M0, x.astype(E8M0), round_mode="even")
    assert "'round_mode' is 'even'" in harness.rejection(join([case]))
