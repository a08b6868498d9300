"""Products and gathers whose weights stay narrow, against numpy.

The sizes reach the schedules for one row, a few and many, and leave a remainder of each tile.
"""

import numpy as np
import pytest

from e2e.ops.quantized import BF16, F16, F32, I8, U8, codes, scales
from e2e.ops.test_byte_products import WITHOUT_VNNI
from support import harness
from support.cases import Const, Input, check, graph, join, node
from support.convolution import convolve
from support.numerics import (
    FLOAT4,
    FLOAT8S,
    NARROW_INTEGERS,
    SUMMED,
    assert_close,
    narrow,
    sample,
)
from support.peer import with_peers_outputs
from support.targets import NATIVE

I4, U4, I2, _ = NARROW_INTEGERS
IDS = np.array([[5, 0, -1], [17, 5, 16]])


def unpack(packed, bits):
    slots = packed[..., None] >> np.arange(0, 8, bits, dtype=U8) & (1 << bits) - 1
    return slots.reshape(*packed.shape[:-1], -1).astype(np.float64)


def round_to_bytes(a, block):
    """Returns what the codes of `a` stand for, filled up to whole blocks."""
    padded = np.pad(a.astype(F32), [(0, 0), (0, -a.shape[1] % block)]).reshape(len(a), -1, block)
    scale = abs(padded).max(-1, keepdims=True) / np.float32(127)
    steps = np.rint(padded * np.minimum(1 / scale, np.finfo(F32).max))
    return (steps.astype(np.float64) * scale).reshape(len(a), -1)


def block_weights(depth, columns, bits, block, has_zero_points=False, dtype=F32):
    """Returns the constants of a MatMulNBits, and the matrix that they stand for."""
    blocks = -(-depth // block)
    b, scale = codes(U8, columns, blocks, block * bits // 8), scales(columns, blocks, dtype=dtype)
    zeros = codes(U8, columns, -(-blocks * bits // 8))
    zero = unpack(zeros, bits)[:, :blocks, None] if has_zero_points else 1 << bits - 1
    weights = (unpack(b, bits) - zero) * scale.astype(np.float64)[..., None]
    constants = [Const(b), Const(scale), Const(zeros) if has_zero_points else None]
    return constants, weights.reshape(columns, -1).T


def in_blocks(a, columns, bits, block, has_zero_points=False, level=4):
    depth = a.shape[1]
    constants, w = block_weights(depth, columns, bits, block, has_zero_points, a.dtype)
    bias = sample(a.dtype, columns)
    y = round_to_bytes(a, block) @ w if level == 4 else a.astype(np.float64) @ w[:depth]
    return node(
        "com.microsoft.MatMulNBits",
        [Input(a, (0,)), *constants, None, Const(bias)],
        narrow(y + bias, a.dtype),
        SUMMED,
        **{"K": depth, "N": columns, "bits": bits, "block_size": block, "accuracy_level": level},
    )


def block_products(rows):
    yield in_blocks(sample(F32, rows, 1120), 83, 4, 32)
    yield in_blocks(sample(F16, rows, 150), 17, 4, 128, has_zero_points=True)
    yield in_blocks(sample(F32, rows, 40), 20, 8, 16, has_zero_points=True)
    yield in_blocks(sample(F32, rows, 64), 7, 8, 64)
    yield in_blocks(sample(F32, rows, 48), 16, 2, 16)


def dequantized(dtype, shape, axis, block=0, has_zero_points=True, scale_type=F32):
    """Returns the operands and attributes of a DequantizeLinear, and its result."""
    layout = [-(-size // block) if block and i == axis else size for i, size in enumerate(shape)]
    layout = layout if block else [] if axis is None else [shape[axis]]
    q, scale = codes(dtype, *shape), scales(*layout, dtype=scale_type)
    zero = codes(dtype, *layout, seed=1) if has_zero_points else np.zeros(layout, dtype)

    def spread(x):
        if block:
            return x.astype(F32).repeat(block, axis).take(range(shape[axis]), axis)
        return x.astype(F32).reshape([-1 if i == axis else 1 for i in range(len(shape))])

    w = narrow((q.astype(F32) - spread(zero)) * spread(scale), scale_type).astype(np.float64)
    call = f"DequantizeLinear<axis = {axis or 0}, block_size = {block}>(x1, x2, x3)"
    return [Const(q), Const(scale), Const(zero)], call, w


def weight_only(rows, dtype, shape, axis, block=0, transposed=False, **options):
    constants, call, w = dequantized(dtype, shape, axis, block, **options)
    w = w.T if transposed else w
    a = sample(constants[1].array.dtype, rows, len(w))
    body = f"w = {call}  y0 = Gemm<transB = {int(transposed)}>(x0, w)"
    return graph(body, [Input(a, (0,)), *constants], narrow(a @ w, a.dtype), SUMMED)


def exported_wide(rows, w):
    a = sample(F32, rows, len(w))
    return node("MatMul", [Input(a, (0,)), Const(w)], F32.type(a @ w.astype(np.float64)), SUMMED)


def float_products(rows):
    yield weight_only(rows, I4, (416, 83), 0, 32)
    yield weight_only(rows, U4, (35, 131), 1, 16, transposed=True, scale_type=F16)
    yield weight_only(rows, I8, (300, 20), 1, has_zero_points=False)
    yield in_blocks(sample(F32, rows, 250), 20, 4, 32, has_zero_points=True, level=0)
    yield exported_wide(rows, sample(BF16, 130, 50).astype(F32))


def check_rows(make_cases, target, dynamic):
    """One dynamic library serves each number of rows."""
    if not dynamic:
        check([case for rows in (1, 5, 29) for case in make_cases(rows)], target)
        return
    runs = [list(make_cases(rows)) for rows in (1, 2, 11, 12, 151)]
    series = [[x.array for case in cases for x in case.inputs] for cases in runs]
    library = target.load(join(runs[-1], dynamic=True))
    for cases, outputs in zip(runs, library.run_series(series), strict=True):
        for case, actual in zip(cases, outputs, strict=True):
            assert_close(actual, *case.expected, case.tolerance)


@pytest.mark.parametrize("make_cases", [block_products, float_products])
def test_each_number_of_rows(make_cases, target, dynamic):
    check_rows(make_cases, target, dynamic)


@pytest.mark.parametrize("cpu", WITHOUT_VNNI, ids=str)
def test_without_vnni(cpu):
    check_rows(block_products, cpu, dynamic=True)


@pytest.mark.parametrize("cpu", [NATIVE, *WITHOUT_VNNI], ids=str)
def test_the_largest_codes_do_not_saturate(cpu):
    a = np.float32([[127], [-127]]).repeat(256, 1)
    operands = [a, Const(np.full((16, 1, 128), 0xFF, U8)), Const(np.ones((16, 1), F32))]
    sizes = {"K": 256, "N": 16, "block_size": 256, "accuracy_level": 4}
    expected = a @ np.full((256, 16), 7, F32)
    check([node("com.microsoft.MatMulNBits", operands, expected, **sizes)], cpu)


def test_optimizing_changes_no_code():
    check(block_products(3), NATIVE, ["--no-optimize"])


def test_bytes_are_those_of_onnx_runtime():
    """Rounding the activations moves these results by 100 times the tolerance."""
    case = in_blocks(sample(F32, 3, 96), 20, 4, 32, has_zero_points=True)
    check([with_peers_outputs(case)], NATIVE)


def test_special_activations_keep_to_their_rows(back_end):
    a = sample(F32, 6, 64)
    a[0, 3], a[1, 40], a[2, 9], a[3], a[4] = np.nan, np.inf, -np.inf, 0, a[4] * 1e-42
    case = in_blocks(a, 20, 4, 32)
    (y,) = back_end.run(join([case]), [a])
    assert not np.isfinite(y[:3]).any()
    assert_close(y[3:], case.expected[0][3:], SUMMED)


def test_other_forms_of_weights(check_shapes):
    a, half = sample(F32, 13, 130), sample(BF16, 40, 130)
    x, (constants, call, w) = sample(F32, 1, 36, 6, 7), dequantized(I4, (19, 36, 3, 3), 1, 16)
    cast = "t = Cast<to = 1>(x1)  w = Transpose(t)  y0 = MatMul(x0, w)"
    conv = f"w = {call}  y0 = Conv<pads = [1, 1, 1, 1]>(x0, w)"
    check_shapes(
        [
            weight_only(13, U8, (70, 60), None),
            weight_only(13, I4, (65, 70), 0),
            weight_only(13, I2, (64, 96), 1, 32),
            weight_only(13, U4, (64, 70), 1, 6),
            weight_only(13, FLOAT4, (128, 33), 0, 32, has_zero_points=False),
            weight_only(13, FLOAT8S[0], (128, 33), 1, has_zero_points=False),
            graph(cast, [Input(a, (0,)), Const(half)], a @ half.astype(F32).T, SUMMED),
            graph(conv, [Input(x, (2, 3)), *constants], F32.type(convolve(x, w, pads=1)), SUMMED),
        ]
    )


def test_float32_weights_are_halved_only_exactly(check_shapes):
    """The last weight alone keeps a matrix from fitting, and a row of the identity shows it."""
    picks = np.eye(64, dtype=F32)[-3:]
    cases = []
    for half, last in [
        (BF16, 2.0**-133),
        (BF16, 1 + 2.0**-8),
        (F16, 2.0**-24),
        (F16, 2.0**-25),
        (F16, 2.0**-15 + 2.0**-25),
        (F16, 1 + 2.0**-11),
        (F16, 2.0**16),
    ]:
        w = sample(half, 64, 70).astype(F32)
        w[-1, -1] = last
        cases.append(node("MatMul", [Input(picks, (0,)), Const(w)], w[-3:]))
    check_shapes(cases)


def tied(depth, words):
    """Yields models that look `IDS` up in a table, and multiply the rows by its transpose."""
    table, ids = sample(F32, words, depth), Input(IDS, (0, 1))
    expected = [table[IDS], table[IDS] @ table.T]
    body = "y0 = Gather(w, x0)  t = Transpose(w)  y1 = MatMul(y0, t)"
    yield graph(f"w = Identity(x1)  {body}", [ids, Const(table)], expected, SUMMED), table.nbytes
    twice = "y0 = Gather(x1, x0)  y1 = MatMul(y0, x2)"
    yield graph(twice, [ids, Const(table), Const(table.T.copy())], expected, SUMMED), table.nbytes

    table = sample(BF16, words, depth).astype(F32)
    expected, constants = [table[IDS], table[IDS] @ table.T], [Const(table), Const(table.T.copy())]
    yield graph(twice, [ids, *constants], expected, SUMMED), table.nbytes / 2

    constants, call, w = dequantized(I4, (words, depth), 1, 32)
    expected = [w[IDS].astype(F32), (w[IDS] @ w.T).astype(F32)]
    yield graph(f"w = {call}  {body}", [ids, *constants], expected, SUMMED), w.size * 20.5 / 32

    for bits, level in [(4, 4), (4, 0), (8, 4), (2, 4)]:
        constants, w = block_weights(depth, words, bits, 32)
        rows = w.T[IDS].astype(F32)
        factor = round_to_bytes(rows.reshape(-1, depth), 32) if level else rows
        blocks = f"bits = {bits}, block_size = 32"
        body = f"""b = Reshape(x1, x3)
            y0 = com.microsoft.GatherBlockQuantized<{blocks}>(b, x0, x2)
            y1 = com.microsoft.MatMulNBits<{blocks}, K = {depth}, N = {words},
                                           accuracy_level = {level}>(y0, x1, x2)"""
        expected = [rows, (factor @ w).reshape(*IDS.shape, -1).astype(F32)]
        operands = [ids, *constants[:2], [words, -1]]
        yield graph(body, operands, expected, SUMMED), w.size * (bits + 1) / 8


def test_tied_embeddings(check_shapes):
    check_shapes(case for case, _ in tied(96, 51))


def test_a_table_that_is_nearly_a_transpose_stays():
    table = sample(F32, 20, 32)
    other = table.T.copy()
    other[-1, -1] += 1
    body = "y0 = Gather(x1, x0)  y1 = MatMul(y0, x2)"
    expected = [table[IDS], table[IDS] @ other]
    check([graph(body, [IDS, Const(table), Const(other)], expected, SUMMED)], NATIVE)


def test_weights_are_stored_once_and_narrow(tmp_path):
    depth, columns = 256, 1024
    count, half = depth * columns, sample(F16, columns, depth)
    lookup = "w = Cast<to = 1>(x1)  y0 = Gather(w, x0)"
    constants, call, w = dequantized(U4, (columns, depth), 0)
    for case, size in [
        *tied(depth, columns),
        (weight_only(2, I8, (depth, columns), 1), count),
        (weight_only(2, U4, (depth, columns), 1, 32), count * 20.5 / 32),
        (weight_only(2, I4, (depth - 3, columns), 0, 32), count * 20.5 / 32),
        (exported_wide(2, half.astype(F32)), half.nbytes),
        (exported_wide(2, sample(BF16, depth, columns).astype(F32)), half.nbytes),
        (graph(lookup, [IDS, Const(half)], half[IDS].astype(F32)), half.nbytes),
        (graph(f"w = {call}  y0 = Gather(w, x0)", [IDS, *constants], F32.type(w[IDS])), count / 2),
    ]:
        options = "--cpu", "x86-64-v3", "--weights", "external"
        harness.compile_shared(join([case], dynamic=True), tmp_path, *options)
        (weights,) = tmp_path.rglob("*.weights")
        assert weights.stat().st_size < 1.1 * size, case.label


def test_an_infinite_scale_in_a_short_last_block():
    scale = np.vstack([np.ones((4, 67), F32), np.full((1, 67), np.inf, F32)])
    operands = [Input(np.ones((2, 130), F32), (0,)), Const(np.ones((130, 67), I8)), Const(scale)]
    body = "w = DequantizeLinear<axis = 0, block_size = 32>(x1, x2)  y0 = MatMul(x0, w)"
    check([graph(body, operands, np.full((2, 67), np.inf, F32), SUMMED)], NATIVE, dynamic=True)
