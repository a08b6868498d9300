"""`wgmma`. Each faulty kernel has a correct twin, which must run."""

import numpy as np
import pytest

from support.binding import BFLOAT16
from support.standin.ptx.snippet import make_module, run

ILLEGAL, UNDEFINED = 700, 719

SLOTS = ".extern .shared .align 1024 .b8 slots[];"
# %d0 describes the first 8 rows of the slots, and %r8 is the thread's own 16 bytes.
SETUP = """.reg .f32 %f<129>; mov.u32 %r9, slots; mad.lo.u32 %r8, %t, 16, %r9;
    shr.u32 %r9, %r9, 4; cvt.u64.u32 %d0, %r9; or.b64 %d0, %d0, 0x4000004000010000;"""
BARRIER, PROXY = "bar.sync 0;", "fence.proxy.async.shared::cta;"
FENCE, COMMIT = "wgmma.fence.sync.aligned;", "wgmma.commit_group.sync.aligned;"


def wait(pending):
    return f"wgmma.wait_group.sync.aligned {pending};"


def multiply(columns=8, kind="f16", a="%d0", b="%d0", keeps="0", first=0):
    sums = ", ".join(f"%f{first + index}" for index in range(columns // 2))
    shape = f"m64n{columns}k16.f32.{kind}.{kind}"
    return f"wgmma.mma_async.sync.aligned.{shape} {{{sums}}}, {a}, {b}, {keeps}, 1, 1, 0, 0;"


def swizzle(rows):
    """Rows of 64 elements, whose chunks of 8 trade places by the row's low bits."""
    index = np.arange(len(rows))[:, None]
    return rows.reshape(-1, 8, 8)[index, np.arange(8) ^ index % 8]


@pytest.mark.parametrize(("columns", "kind"), [(8, "f16"), (72, "bf16"), (256, "f16")])
def test_two_warpgroups_multiply(cuda, columns, kind):
    rows = np.random.default_rng(columns).integers(-9, 10, (384, 64))
    x = swizzle(rows).astype(BFLOAT16 if kind == "bf16" else np.float16).view(np.uint16)
    body = SETUP + "mad.lo.u32 %r8, %t, 176, %r8;"
    for offset in range(0, 192, 16):
        body += f"cp.async.cg.shared.global [%r8+{offset}], [%xt+{offset}], 16;"
    body += f"""cp.async.wait_all; fence.proxy.async; {BARRIER} {FENCE}
        shr.u32 %r0, %t, 7; mad.wide.u32 %d1, %r0, 512, %d0; add.u64 %d2, %d0, 1024;
        mov.u32 %r1, 0;
        step: {{ .reg .pred p; setp.ne.b32 p, %r1, 0;
            {multiply(columns, kind, "%d1", "%d2", "p")} }}
        {COMMIT} {wait(1)} add.u64 %d1, %d1, 2; add.u64 %d2, %d2, 2;
        add.u32 %r1, %r1, 1; setp.lt.u32 %p0, %r1, 4; @%p0 bra step; {wait(0)}"""
    body += "".join(f"st.global.f32 [%yt+{4 * index}], %f{index};" for index in range(columns // 2))
    options = {"sm": "90a", "declarations": SLOTS, "shared": x.nbytes}
    y = run(cuda, body, x.reshape(256, -1), blocks=2, dtype="f4", width=columns // 2, **options)
    # The warp, the lane's row and pair of columns, the tile, the half, the column in the pair.
    y = y.reshape(8, 8, 4, -1, 2, 2).transpose(0, 4, 1, 3, 2, 5).reshape(128, columns)
    np.testing.assert_array_equal(y, rows[:128] @ rows[128 : 128 + columns].T)


STORE = "st.shared.v4.b32 [%r8], {%t, %t, %t, %t};"
COPY, COPIED = "cp.async.cg.shared.global [%r8], [%x], 16;", "cp.async.wait_all;"
# All groups of 8 rows are the same ones, so that one store for each thread fills the factors.
FOLD = "and.b64 %d0, %d0, 0x40000000ffffffff;"
READY = STORE + PROXY + BARRIER
ISSUE = FENCE + multiply() + COMMIT
PRODUCT = ISSUE + wait(0)
SECOND = multiply(first=4) + COMMIT
CLUSTER = "barrier.cluster.arrive; ? barrier.cluster.wait;"
USE = "add.f32 %f128, %f0, %f0;"
UNFENCED, BEING_READ, EARLY = "no fence.proxy.async", "may be reading them", "reads a sum"


def flip(bits):
    return READY + f"xor.b64 %d0, %d0, {bits};" + PRODUCT


# A kernel of 128 threads with a gap at the `?`, what is wrong and right there, and the fault.
FAULTS = {
    "unwritten factor": ("?" + PROXY + BARRIER + PRODUCT, "", STORE, "never written"),
    "no proxy fence": (STORE + "?" + BARRIER + PRODUCT, "", PROXY, UNFENCED),
    "proxy fence in other threads": (
        STORE + "setp.ge.u32 %p0, %t, ?; @%p0 " + PROXY + BARRIER + PRODUCT, "1", "0", UNFENCED,
    ),
    "proxy fence of an earlier writer": (
        STORE + BARRIER + "sub.u32 %r8, %r8, 1024; setp.ge.u32 %p0, %t, 64; @%p0 " + STORE
        + BARRIER + "?" + PROXY + BARRIER + PRODUCT, "@!%p0 ", "@%p0 ", UNFENCED,
    ),
    "proxy fence after the barrier": (
        STORE + BARRIER + PROXY + "?" + PRODUCT, "", BARRIER, "no barrier",
    ),
    "proxy fence before the copy's wait": (
        COPY + "?" + BARRIER + PRODUCT, PROXY + COPIED, COPIED + PROXY, UNFENCED,
    ),
    "pending copy": (
        COPY + "?" + PROXY + BARRIER + PRODUCT, "", COPIED, "destination of a cp.async",
    ),
    "store before the wait": (
        READY + ISSUE + "?" + STORE, BARRIER + wait(0), wait(0) + BARRIER, BEING_READ,
    ),
    "copy over a pending batch": (
        READY + ISSUE + SECOND + wait("?") + BARRIER + COPY, "1", "0", BEING_READ,
    ),
    "wait after a cluster's arrival": (
        READY + ISSUE + "?" + STORE,
        CLUSTER.replace("?", wait(0)), wait(0) + CLUSTER.replace("?", ""), BEING_READ,
    ),
    "no wgmma.fence": (READY + "?" + SECOND + wait(0), "", FENCE, "no wgmma.fence"),
    "exit with no wait": (READY + ISSUE + "?", "", wait(0), "exits with a wgmma"),
    "wait with no commit": (
        READY + FENCE + multiply() + "?" + wait(0), "", COMMIT, "exits with a wgmma",
    ),
    "early sum": (READY + ISSUE + SECOND + wait("?") + USE + wait(0), "2", "1", EARLY),
    "early copy of a sum": (
        READY + ISSUE + "mov.b32 %f9, %f0; ? st.global.f32 [%yt], %f9;" + wait(0),
        "", wait(0), EARLY,
    ),
    "part of a warpgroup": (
        READY + FENCE + "setp.lt.u32 %p0, %t, ?; @%p0 " + SECOND + wait(0),
        "96", "128", "warps of a warpgroup differ",
    ),
    "lanes that disagree": (
        READY + "shr.u32 %r0, %t, ?; mad.wide.u32 %d0, %r0, 2, %d0;" + PRODUCT,
        "4", "7", "lanes differ",
    ),
    "another swizzle": (flip("?"), "0xc000000000000000", "0", "only the 128-byte swizzle"),
    "base offset": (flip("?"), "0x2000000000000", "0", "base offset"),
    "misaligned rows": (flip("?"), "8", "6", "not aligned to 1024"),
    "factor out of bounds": (flip("?"), "0x2000", "0", "outside every shared variable"),
}  # fmt: skip


def run_folded(cuda, body, threads=128):
    options = {"sm": "90a", "declarations": SLOTS, "shared": 16 * threads}
    run(cuda, SETUP + FOLD + body, threads=threads, blocks=2, **options)


@pytest.mark.parametrize("name", FAULTS)
def test_fault(cuda, fails, name):
    body, wrong, right, reason = FAULTS[name]
    run_folded(cuda, body.replace("?", right))
    with fails(ILLEGAL if "bounds" in name else UNDEFINED, reason):
        run_folded(cuda, body.replace("?", wrong))


def test_block_must_be_whole_warpgroups(cuda, fails):
    with fails(UNDEFINED, "multiple of 128"):
        run_folded(cuda, READY + PRODUCT, threads=160)


@pytest.mark.parametrize(
    ("sm", "body", "reason"),
    [
        (90, FENCE, "requires .target sm_90a"),
        (89, PROXY, "requires .target sm_90"),
        ("90a", multiply().replace("n8", "n16"), "wrong number of sums"),
        ("90a", multiply().replace("0, 0;", "0, 1;"), "transposed"),
        ("90a", multiply(a="{%r0, %r1, %r2, %r3}"), "A must be in shared memory"),
    ],
    ids=["sm_90", "sm_89", "shape", "transposed", "registers"],
)
def test_refused_ptx(cuda, fails, sm, body, reason):
    with fails(218, reason):
        cuda.load(make_module(SETUP + body, sm, SLOTS), "snippet")
