"""Products by AMX, whose instructions are emulated."""

import pytest

from e2e.ops.test_byte_products import I8, U8, centred, codes
from e2e.ops.test_pair_products import convolution, integers, product
from support import amx, cases, harness, variants
from support.cases import Const, Input, node
from support.convolution import convolve

pytestmark = pytest.mark.skipif(not amx.CAN_EMULATE, reason="needs AVX512-BF16, and no AMX")


def products(rows):
    """With slices, blocks of columns, an odd panel, batches, padding, and an unsuitable depth."""
    for depth, columns in [(832, 273), (72, 20)]:
        a, b = codes(U8, rows, depth), codes(I8, depth, columns)
        yield node("MatMulInteger", [Input(a, (0,)), Const(b)], centred(a, 0) @ centred(b, 0))
    a, b = codes(U8, 2, 13, 64), codes(I8, 2, 64, 5)
    yield node("MatMulInteger", [Input(a), Input(b)], centred(a, 0) @ centred(b, 0))
    x, w = codes(U8, 1, 128, rows, 3), codes(I8, 35, 128, 3, 3)
    expected = convolve(centred(x, 0), centred(w, 0), strides=2, pads=1)
    yield node("ConvInteger", [Input(x, (2,)), Const(w)], expected, pads=[1] * 4, strides=[2, 2])

    yield convolution(integers(1, 32, rows, 2), integers(19, 32, 3, 3), stride=1)
    # The unit would flush the last row's one factor.
    a = integers(rows, 448)
    a[-1], a[-1, -1] = 0, 2.0**-130
    yield product(a, integers(448, 83) * 2.0**100)


RUNS = [list(products(rows)) for rows in (37, 1, 16)]
SERIES = variants.list_inputs(RUNS)


def test_the_unit_runs_only_where_it_is_present_allowed_and_permitted(guard, tmp_path):
    model = cases.join(RUNS[0], dynamic=True)
    library = harness.compile_shared(model, tmp_path, "--cpu", amx.NAME, "--separate-buffers")
    emulator, trapping = amx.build_emulator(tmp_path), amx.trap_cpuid(library)

    def count_products(path, options, refused=False):
        results, counts = amx.run(emulator, guard, path, SERIES, options, refused)
        assert not list(variants.find_faults(RUNS, results))
        return counts

    assert min(count_products(trapping, {"threads": 3})) > 0
    assert count_products(trapping, {"cpu": "x86-64-v4-bf16"}) == (0, 0)
    assert count_products(trapping, {"cpu": amx.NAME}, refused=True) == (0, 0)
    assert count_products(library, {"cpu": amx.NAME}) == (0, 0)
