"""What the interpreter refuses. Each faulty kernel has a correct twin, which must run."""

import pytest

from support.standin.ptx.snippet import assemble, make_module, run

INVALID_PTX, ILLEGAL, MISALIGNED, UNDEFINED = 218, 700, 716, 719

WRITE = "st.shared.b32 [%st], %t;"
BARRIER, WARP_BARRIER = "bar.sync 0;", "bar.warp.sync -1;"
COPY = "cp.async.ca.shared.global [%st], [%xt], 4; cp.async.commit_group;"
SECOND_COPY = COPY.replace("%st", "%st+256")
LDMATRIX = "ldmatrix.sync.aligned.m8n8.x1.shared.b16 {%r0}, [%s];"
MMA = """mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32
    {%r0, %r1, %r2, %r3}, {%r4, %r5}, {%r6}, {%r0, %r1, %r2, %r3};"""


def point_to(flipped_bits):
    return f"xor.b32 %r1, %t, {flipped_bits}; mad.lo.u32 %r1, %r1, 4, %s;"


def read(flipped_bits):
    """Reads the item of the thread whose index differs in those bits."""
    return point_to(flipped_bits) + "ld.shared.b32 %r0, [%r1];"


def below(threads):
    return f"setp.lt.u32 %p0, %t, {threads}; @%p0 "


# A kernel of 64 threads with a gap at the `?`, what is wrong and right there, and the fault.
FAULTS = {
    "store past an allocation": (
        "st.global.b32 [%yt+?], %t;", "4", "0", ILLEGAL, "outside every allocation",
    ),
    "load before an allocation": (
        "ld.global.b32 %r0, [%xt+?];", "-4", "0", ILLEGAL, "outside every allocation",
    ),
    "copy from past an allocation": (
        "cp.async.ca.shared.global [%st], [%xt+?], 4;", "4", "0", ILLEGAL, "every allocation",
    ),
    "store past a shared variable": (
        "st.shared.b32 [%st+?], %t;", "772", "768", ILLEGAL, "outside every shared variable",
    ),
    "store before a shared variable": (
        "st.shared.b32 [%st+?], %t;", "-4", "0", ILLEGAL, "outside every shared variable",
    ),
    "store past a local variable": (
        ".local .b32 a[2]; st.local.b32 [a+?], %t;", "8", "4", ILLEGAL, "every local variable",
    ),
    "shared address used as generic": (
        "cvt.u64.u32 %d0, %st; ? st.b32 [%d0], %t;",
        "", "cvta.shared.u64 %d0, %d0;", ILLEGAL, "outside every allocation",
    ),
    "misaligned vector": (
        "ld.global.v2.b32 {%r0, %r1}, [%x+?];", "4", "8", MISALIGNED, "misaligned",
    ),
    "shared variable aligned too little": (
        ".shared .align ? .b8 a[8];" + below(1) + "st.shared.b64 [a], %x;",
        "4", "8", MISALIGNED, "misaligned",
    ),
    "read of unwritten bytes": (
        "st.shared.b? [%st], %t;" + BARRIER + read(1), "16", "32", UNDEFINED, "never written",
    ),
    "read of what another block wrote": (
        "mov.u32 %r2, %ctaid.x; setp.lt.u32 %p0, %r2, ?; @%p0 " + WRITE + read(0),
        "1", "2", UNDEFINED, "never written",
    ),
    "read after write in a warp": (
        WRITE + "?" + read(1), "", WARP_BARRIER, UNDEFINED, "read after write",
    ),
    "shuffle in place of a barrier": (
        WRITE + "?" + read(1),
        "shfl.sync.idx.b32 %r0, %t, 0, 31, -1;", WARP_BARRIER, UNDEFINED, "read after write",
    ),
    "read after write by an earlier warp": (
        WRITE + "? ld.shared.b32 %r0, [%s];", WARP_BARRIER, BARRIER, UNDEFINED, "read after write",
    ),
    "read before write by a later warp": (
        WRITE + BARRIER + point_to(32) + below(32) + "ld.shared.b32 %r0, [%r1]; ?" + WRITE,
        WARP_BARRIER, BARRIER, UNDEFINED, "write after read",
    ),
    "write after read in a warp": (
        WRITE + BARRIER + read(1) + "?" + WRITE, "", WARP_BARRIER, UNDEFINED, "write after read",
    ),
    "write after write": (
        WRITE + point_to(32) + "? st.shared.b32 [%r1], %t;",
        WARP_BARRIER, BARRIER, UNDEFINED, "write after write",
    ),
    "two lanes write one byte": (
        "mad.lo.u32 %r0, %t, ?, %s; st.shared.b8 [%r0], %t;", "0", "1", UNDEFINED, "after write",
    ),
    "read across two half-warp barriers": (
        "and.b32 %r2, %t, 16; shl.b32 %r2, 0xffff, %r2;" + WRITE + "bar.warp.sync %r2;" + read("?"),
        "16", "8", UNDEFINED, "read after write",
    ),
    "ldmatrix without a barrier": (
        WRITE + "?" + LDMATRIX, "", BARRIER, UNDEFINED, "read after write",
    ),
    "read before the wait": (
        COPY + "?" + read(0), BARRIER, "cp.async.wait_group 0;", UNDEFINED, "not been waited for",
    ),
    "read of a group that may be pending": (
        COPY + SECOND_COPY + "cp.async.wait_group ?;" + read(0),
        "2", "1", UNDEFINED, "not been waited for",
    ),
    "wait without a commit": (
        "cp.async.ca.shared.global [%st], [%xt], 4; cp.async.?;" + read(0),
        "wait_group 0", "wait_all", UNDEFINED, "not been waited for",
    ),
    "read of another thread's copy": (
        COPY + BARRIER + "cp.async.wait_all; ?" + read(1),
        "", BARRIER, UNDEFINED, "read after write",
    ),
    "copy over what is being read": (
        WRITE + BARRIER + read(1) + "?" + COPY, "", BARRIER, UNDEFINED, "write after read",
    ),
    "barrier that some lanes miss": (
        below("?") + BARRIER, "48", "64", UNDEFINED, "exited without reaching",
    ),
    "barrier that a warp misses": (
        below("?") + BARRIER, "32", "0", UNDEFINED, "exited without reaching",
    ),
    "warps at different barriers": (
        below("?") + BARRIER + "@!%p0 " + BARRIER, "32", "64", UNDEFINED, "another barrier",
    ),
    "lanes at different barriers": (
        below("?") + WARP_BARRIER + BARRIER, "16", "32", UNDEFINED, "deadlock",
    ),
    "shuffle from an exited lane": (
        below(16) + "shfl.sync.bfly.b32 %r0, %t, ?, 31, -1;",
        "16", "8", UNDEFINED, "lane 16, which does not take part",
    ),
    "lane outside its member mask": (
        "bar.warp.sync ?;", "0xffff", "-1", UNDEFINED, "not in its own member mask",
    ),
    "mma in part of a warp": (below("?") + MMA, "16", "32", UNDEFINED, "all 32 lanes"),
    "trap": (below("?") + "trap;", "1", "0", UNDEFINED, "trapped"),
}  # fmt: skip


@pytest.mark.parametrize("name", FAULTS)
def test_fault(cuda, fails, name):
    body, wrong, right, status, reason = FAULTS[name]
    run(cuda, body.replace("?", right), threads=64, blocks=2)
    with fails(status, reason):
        run(cuda, body.replace("?", wrong), threads=64, blocks=2)


def test_fault_says_where(cuda, fails):
    place = "kernel snippet, 'st.global.b32 [%yt+4], %t', block (0, 0, 0), thread (39, 0, 0)"
    with fails(ILLEGAL, place):
        run(cuda, "st.global.b32 \t[%yt+4], %t;", threads=40)


def test_idle_lanes_of_ldmatrix_need_addresses_only_on_sm_75(cuda, fails):
    body = WRITE + BARRIER + "setp.ge.u32 %p0, %t, 8; @%p0 mov.u32 %s, 0;" + LDMATRIX
    run(cuda, body, sm=80)
    with fails(ILLEGAL, "outside every shared variable"):
        run(cuda, body, sm=75)


def test_threads_may_set_one_global_flag(cuda):
    assert run(cuda, "st.global.b32 [%y], 1;", threads=64, blocks=2)[0] == 1


@pytest.mark.parametrize(
    "body",
    [
        "cp.async.wait_all;",
        "max.NaN.f32 %r0, %r1, %r2;",
        "min.f16 %h0, %h1, %h2;",
        "cvt.rn.bf16.f32 %h0, %r1;",
        "cvt.rna.tf32.f32 %r0, %r1;",
        MMA.replace("f16", "bf16"),
    ],
)
def test_instruction_beyond_the_target(cuda, fails, body):
    run(cuda, body, sm=80)
    assert assemble(make_module(body, sm=75)).returncode != 0
    with fails(INVALID_PTX, "requires .target sm_80"):
        cuda.load(make_module(body, sm=75), "snippet")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("frobnicate.b32 %r0, %r1;", "unknown instruction"),
        ("add.hot.s32 %r0, %r1, %r2;", "unsupported modifier .hot"),
        ("add.s32 %r0, %r1;", "too few operands"),
        ("add.s32 %r0, %r1, %r2, %r3;", "too many operands"),
        ("add.s32 %r0, %r1, %d2;", "size does not match"),
        ("add.s32 %r0, %r1, %r16;", "unknown name %r16"),
        ("{ .reg .b32 inner; } mov.b32 %r0, inner;", "unknown name inner"),
        ("mov.u32 %tid.x, 0;", "not a register"),
        ("cvt.f32.s32 %r0, %r1;", "expected a rounding modifier"),
        ("add.rn.bf16 %h0, %h1, %h2;", "requires .target sm_90"),
        ("ld.global.b32 %r0, [tile];", "another state space"),
        ("bra nowhere;", "unknown label"),
        ("{", "expected '}'"),
    ],
)
def test_malformed_ptx(cuda, fails, body, reason):
    assert assemble(make_module(body)).returncode != 0
    with fails(INVALID_PTX, reason):
        cuda.load(make_module(body), "snippet")
