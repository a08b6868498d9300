"""Divergence, calls, state spaces and the instructions that span a warp."""

import ml_dtypes
import numpy as np
import pytest

from support.standin.ptx.snippet import run

LANES = np.arange(32)
# The manual's groupID and threadID_in_group, as columns.
GROUP, THREAD = LANES[:, None] >> 2, LANES[:, None] % 4


def count_collatz_steps(n):
    return 0 if n == 1 else 1 + count_collatz_steps(3 * n + 1 if n % 2 else n // 2)


def test_lanes_meet_after_a_loop_with_a_block_out_of_line(cuda):
    body = """
        add.u32 %r0, %t, 1;
        mov.u32 %r1, 0;
    loop:
        setp.eq.u32 %p0, %r0, 1;
        @%p0 bra done;
        and.b32 %r2, %r0, 1;
        setp.eq.u32 %p1, %r2, 0;
        @!%p1 bra odd;
        shr.u32 %r0, %r0, 1;
    join:
        add.u32 %r1, %r1, 1;
        bra.uni loop;
    done:
        shfl.sync.bfly.b32 %r1, %r1, 1, 31, -1;
        st.global.b32 [%yt], %r1;
        ret;
    odd:
        mad.lo.u32 %r0, %r0, 3, 1;
        bra join;"""
    expected = [count_collatz_steps((t ^ 1) + 1) for t in range(70)]
    assert run(cuda, body, threads=70).tolist() == expected


def test_divergent_call_with_a_table_and_local_memory(cuda):
    declarations = """
        .const .align 4 .s32 table[4] = {0, 1, -4};
        .func (.param .b32 result) look_up(.param .b32 index) {
          .local .align 4 .b8 depot[8];
          .reg .b32 %r<2>;
          .reg .b64 %d<2>;
          ld.param.b32 %r0, [index];
          and.b32 %r0, %r0, 3;
          mov.u64 %d0, table;
          mad.wide.u32 %d0, %r0, 4, %d0;
          ld.const.b32 %r1, [%d0];
          st.local.b32 [depot+4], %r1;
          cvta.local.u64 %d1, depot;
          ld.s8 %r0, [%d1+4];
          st.param.b32 [result], %r0;
          ret;
        }"""
    body = """
        setp.ge.u32 %p0, %t, 6;
        @%p0 ret;
        { .param .b32 a; .param .b32 b;
          st.param.b32 [a], %t;
          call (b), look_up, (a);
          ld.param.b32 %r0, [b]; }
        st.global.b32 [%yt], %r0;"""
    actual = run(cuda, body, threads=8, declarations=declarations)
    assert actual.tolist() == [0, 1, -4, 0, 0, 1, 0, 0]


def test_one_generic_load_reaches_global_and_dynamic_shared_memory(cuda):
    body = """
        setp.eq.u32 %p0, %t, 0;
        @%p0 st.shared.b32 [dynamic+4], -7;
        bar.sync 0;
        cvta.shared.u64 %d0, dynamic+4;
        setp.eq.u32 %p0, %t, 2;
        selp.b64 %d0, %d0, %xt, %p0;
        ld.b32 %r0, [%d0];
        st.b32 [%yt], %r0;"""
    declarations = ".extern .shared .align 4 .b8 dynamic[];"
    assert run(cuda, body, threads=4, declarations=declarations, shared=8).tolist() == [0, 1, -7, 3]


def test_undefined_registers_and_local_memory_are_nan(cuda):
    body = """
        .local .f32 depot;
        ld.local.f32 %r1, [depot];
        st.global.v2.b32 [%yt], {%r0, %r1};"""
    assert np.isnan(run(cuda, body, dtype=np.float32, width=2)).all()


@pytest.mark.parametrize("width", [8, 32])
@pytest.mark.parametrize("mode", ["up", "down", "bfly", "idx"])
def test_shuffle(cuda, mode, width):
    """The control operand and the results are those of CUDA's __shfl_sync and its kin."""
    control = (32 - width) << 8 | (0 if mode == "up" else 31)
    body = f"""
        shfl.sync.{mode}.b32 %r0|%p0, %t, {11 if mode in ("bfly", "idx") else 3}, {control}, -1;
        selp.b32 %r1, 1, 0, %p0;
        st.global.v2.b32 [%yt], {{%r0, %r1}};"""
    start = LANES // width * width
    source, is_valid = {
        "up": (LANES - 3, start <= LANES - 3),
        "down": (LANES + 3, start + width > LANES + 3),
        "bfly": (LANES ^ 11, start + width > LANES ^ 11),
        "idx": (start + 11 % width, LANES >= 0),
    }[mode]
    expected = np.stack([np.where(is_valid, source, LANES), is_valid], 1)
    np.testing.assert_array_equal(run(cuda, body, width=2), expected)


def test_votes_of_two_half_warps(cuda):
    body = """
        setp.lt.u32 %p0, %t, 16;
        selp.b32 %r4, 0xffff, 0xffff0000, %p0;
        setp.ge.u32 %p0, %t, 18;
        vote.sync.ballot.b32 %r0, !%p0, %r4;
        vote.sync.all.pred %p1, !%p0, %r4;
        vote.sync.any.pred %p2, %p0, %r4;
        vote.sync.uni.pred %p3, %p0, %r4;
        selp.b32 %r1, 1, 0, %p1;
        selp.b32 %r2, 1, 0, %p2;
        selp.b32 %r3, 1, 0, %p3;
        st.global.v4.b32 [%yt], {%r0, %r1, %r2, %r3};"""
    assert run(cuda, body, width=4).tolist() == 16 * [[0xFFFF, 1, 0, 1]] + 16 * [[0x30000, 0, 1, 0]]


def registers(first, count):
    return "{" + ", ".join(f"%r{first + index}" for index in range(count)) + "}"


@pytest.mark.parametrize("transpose", ["", ".trans"])
@pytest.mark.parametrize("count", [1, 2, 4])
def test_ldmatrix(cuda, count, transpose):
    x = np.arange(256, dtype=np.uint16).reshape(32, 8)
    body = f"""
        ld.global.v4.b32 {registers(0, 4)}, [%xt];
        st.shared.v4.b32 [%st], {registers(0, 4)};
        bar.warp.sync -1;
        xor.b32 %r4, %t, 21;
        mad.lo.u32 %r4, %r4, 16, %s;
        ldmatrix.sync.aligned.m8n8.x{count}{transpose}.shared.b16 {registers(0, count)}, [%r4];
        st.global.v4.b32 [%yt], {registers(0, 4)};"""
    actual = run(cuda, body, x, dtype=np.uint16, width=8).reshape(32, 4, 2)
    for index, matrix in enumerate(x[LANES ^ 21].reshape(4, 8, 8)[:count]):
        expected = (matrix.T if transpose else matrix)[GROUP, 2 * THREAD + [0, 1]]
        np.testing.assert_array_equal(actual[:, index], expected)


@pytest.mark.parametrize(
    ("name", "depth"),
    [("f16", 8), ("f16", 16), ("bf16", 8), ("bf16", 16), ("tf32", 4), ("tf32", 8)],
)
def test_mma(cuda, name, depth):
    """Element i of a lane's fragment is at the row and column that the PTX manual gives."""
    dtype = {"f16": np.float16, "bf16": ml_dtypes.bfloat16, "tf32": np.float32}[name]
    random = np.random.default_rng(0)
    a, b, c = (random.integers(-99, 99, shape) for shape in [(16, depth), (depth, 8), (16, 8)])
    i, j, k = np.arange(depth // 2), np.arange(depth // 4), np.arange(4)
    if name == "tf32":
        parts = [a[GROUP + 8 * (i % 2), THREAD + 4 * (i // 2)], b[THREAD + 4 * j, GROUP]]
    else:
        parts = [
            a[GROUP + 8 * (i // 2 % 2), 2 * THREAD + i % 2 + 8 * (i // 4)],
            b[2 * THREAD + j % 2 + 8 * (j // 2), GROUP],
        ]
    accumulator = GROUP + 8 * (k // 2), 2 * THREAD + k % 2
    ignored_bits = 0x1FFF if name == "tf32" else 0
    a_words, b_words = (part.astype(dtype).view(np.uint32) | ignored_bits for part in parts)
    x = np.hstack([c[accumulator].astype(np.float32).view(np.uint32), a_words, b_words])

    count = b_words.shape[1]
    body = "".join(f"ld.global.b32 %r{n}, [%xt+{4 * n}];" for n in range(x.shape[1]))
    body += f"""
        mma.sync.aligned.m16n8k{depth}.row.col.f32.{name}.{name}.f32 {registers(0, 4)},
            {registers(4, 2 * count)}, {registers(4 + 2 * count, count)}, {registers(0, 4)};
        st.global.v4.b32 [%yt], {registers(0, 4)};"""
    actual = run(cuda, body, x, dtype=np.float32, width=4)
    np.testing.assert_array_equal(actual, (a @ b + c)[accumulator])


def test_cp_async_fills_with_zeros_and_reads_no_further(cuda):
    x = np.arange(1, 81, dtype=np.uint8).reshape(5, 16)
    body = """
        mul.lo.u32 %r4, %t, 4;
        setp.eq.u32 %p0, %t, 0;
        selp.b64 %d0, 0, %xt, %p0;
        cp.async.cg.shared.global [%st], [%d0], 16, %r4;
        cp.async.wait_all;
        ld.shared.v4.b32 {%r0, %r1, %r2, %r3}, [%st];
        st.global.v4.b32 [%yt], {%r0, %r1, %r2, %r3};"""
    expected = np.where(np.arange(16) < 4 * np.arange(5)[:, None], x, 0)
    np.testing.assert_array_equal(run(cuda, body, x, dtype=np.uint8, width=16), expected)
