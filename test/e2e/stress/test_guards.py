"""Generated code stays within its buffers and within a small stack."""

import signal

import numpy as np
import pytest

from e2e.runtime.apps import CC, execute
from e2e.tuned import layers
from e2e.tuned.graphs import Graph
from support import guarded
from support.binding import LapidaryError
from support.harness import compile_shared, lapidary, save

# Each level comes twice, as the sessions take turns to guard the ends of blocks and their starts.
SESSIONS = [{"cpu": f"x86-64-v{level}", "threads": 1} for level in (4, 4, 3, 3, 2, 2)]


def test_the_kernels_with_the_largest_frames(guard, tmp_path):
    g = Graph()
    image = layers.same_conv(g, g.Relu(layers.same_conv(g, g.input(1, 64, 57, 55), 96)), 512)
    heads = layers.split_heads(g, g.input(1, 700, 128), 2)
    g.output(g.GlobalAveragePool(image), layers.attention(g, heads, heads, heads))
    g.output(g.Softmax(layers.linear(g, g.input(2000, 9000), 65)), g.Softmax(g.input(2, 500_000)))
    library = compile_shared(g.model(), tmp_path, "--separate-buffers")
    first, *others = (outputs for (outputs,) in guarded.run(guard, library, [g.data(0)], SESSIONS))
    for outputs in others:
        for y, expected in zip(outputs, first, strict=True):
            np.testing.assert_allclose(
                y, expected, atol=1e-4 * abs(expected).max(), equal_nan=False
            )


@pytest.mark.parametrize("offset", [-1, 16])
def test_the_guards_see_a_stray_write(guard, tmp_path, offset):
    """The application's own operator writes beside a temporary tensor."""
    (tmp_path / "stray.c").write_text(f"""
        #include "lapidary.h"
        int32_t stray(lapidary_call *call) {{
          int64_t size = 16;
          void *data;
          lapidary_call_output(call, 0, LAPIDARY_FLOAT32, &size, 1, &data);
          ((float *)data)[{offset}] = 0;
          return 0;
        }}""")
    text = "g (float[16] x) => (float[16] y) <float[16] t> { t = acme.Stray(x)  y = Neg(t) }"
    options = "--name", "m", "--separate-buffers", "--extern-op", "acme.Stray=stray"
    lapidary("compile", save(text, tmp_path), "-o", tmp_path, *options)
    whole = "-Wl,--whole-archive", tmp_path / "libm.a", "-Wl,--no-whole-archive"
    flags = f"-B{CC.parent}", f"-I{tmp_path}", "-shared", "-fPIC"
    execute(CC, *flags, tmp_path / "stray.c", *whole, "-o", tmp_path / "stray.so")
    with pytest.raises(LapidaryError) as failure:
        guarded.run(guard, tmp_path / "stray.so", [[np.zeros(16, np.float32)]], SESSIONS[:2])
    assert failure.value.status == -signal.SIGSEGV
