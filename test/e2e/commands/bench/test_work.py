"""The flops, the bytes and the names of steps."""

import numpy as np
import pytest

from e2e.commands.bench.steps import CONTRIB, noise, profile, with_weights
from support.harness import Library, save

M, K, N = 3, 128, 48


def work(steps):
    return [(step.flops, step.bytes) for step in steps]


def few_bits(bits, has_zero_points=False, level=0):
    text = f"""{CONTRIB} g (float[m, {K}] a) => (y) {{
        y = com.microsoft.MatMulNBits<K = {K}, N = {N}, bits = {bits}, block_size = 32,
                                      accuracy_level = {level}>(
            a, b, scales{", zeros" if has_zero_points else ""})
    }}"""
    weights = {"b": noise(N, K // 32, 4 * bits, dtype=np.uint8), "scales": noise(N, K // 32)}
    return with_weights(
        text, **weights, **({"zeros": noise(N, K // 32)} if has_zero_points else {})
    )


@pytest.mark.parametrize(
    ("bits", "has_zero_points"), [(4, False), (4, True), (2, False), (8, True)]
)
def test_unpacking_weights_is_no_arithmetic(bits, has_zero_points):
    weights = N * K * bits // 8 + N * K // 32 * (8 if has_zero_points else 4)
    steps = profile(few_bits(bits, has_zero_points), noise(M, K))
    assert work(steps) == [(2 * M * K * N, 4 * M * K + weights + 4 * M * N)]


def test_scaling_blocks_is_no_arithmetic():
    # For each block, an operand has its codes and a scale, and the rows have a sum too.
    blocks = K // 32
    *_, product = work(profile(few_bits(4, level=4), noise(M, K)))
    assert product == (2 * M * K * N, M * blocks * 40 + N * blocks * 20 + 4 * M * N)


def test_a_gpu_counts_alike(machine, tmp_path):
    steps = profile(machine.install(save(few_bits(4), tmp_path)), noise(M, K))
    assert sum(step.flops for step in steps) == 2 * M * K * N


def test_a_product_counts_without_its_epilogue():
    text = f"g (float[{M}, {K}] a) => (y) {{ p = Gemm(a, w, b)  y = Tanh(p) }}"
    steps = profile(with_weights(text, w=noise(K, N), b=noise(N)), noise(M, K))
    assert work(steps) == [(2 * M * K * N, 4 * (M * K + K * N + N + M * N))]


@pytest.mark.parametrize(
    ("nodes", "other_bytes"),
    [
        ("y = MatMulInteger(a, w)", 4 * M * N),
        # Each zero point is multiplied by sums of the other factor.
        ("y = MatMulInteger(a, w, unsigned, signed)", 4 * M * N + 4 * N + 4 * M),
        (
            "y = QLinearMatMul(a, scale, unsigned, w, scale, signed, scale, unsigned)",
            M * N + 4 * N + 4 * M + 4,
        ),
        (
            "x = DequantizeLinear(a, scale, unsigned)  v = DequantizeLinear(w, scale)"
            "  y = MatMul(x, v)",
            4 * M * N + 4 * N,
        ),
    ],
)
def test_products_of_bytes(nodes, other_bytes):
    constants = {"unsigned": np.uint8(3), "signed": np.int8(2), "scale": np.float32(0.5)}
    text = f"g (uint8[{M}, {K}] a) => (y) {{ {nodes} }}"
    model = with_weights(text, w=noise(K, N, dtype=np.int8), **constants)
    product = max(profile(model, noise(M, K, dtype=np.uint8)), key=lambda step: step.flops)
    assert product.flops == 2 * M * K * N
    assert product.bytes == M * K + K * N + other_bytes


def test_a_gather_reads_only_its_rows():
    text = f"""{CONTRIB} g (int64[n] ids) => (y) {{
        y = com.microsoft.GatherBlockQuantized<block_size = 32>(table, ids, scales)
    }}"""
    model = with_weights(text, table=noise(1000, 32, dtype=np.uint8), scales=noise(1000, 2))
    steps = profile(model, np.int64([5, 7, 9]))
    assert max(step.bytes for step in steps) == 3 * (8 + 32 + 2 * 4 + 64 * 4)


@pytest.mark.parametrize(
    ("nodes", "flops", "elements"),
    [
        ("y = Transpose(x)", 0, 800 + 800),
        ("h = Cast<to = 11>(x)  y = Cast<to = 1>(h)", 0, 800 + 800),
        ("y = Mul(x, x)", 800, 800 + 800),
        ("y = ReduceSum(x, one)", 800, 800 + 8),
        ("s = Slice(x, one, two)  y = Neg(s)", 100, 100 + 100),
        ("a = Slice(x, zero, two)  b = Slice(x, one, three)  y = Sub(a, b)", 200, 300 + 200),
        ("s = Slice(x, one, two)  y = Add(x, s)", 800, 800 + 800),
    ],
)
def test_each_element_counts_once(nodes, flops, elements):
    numbers = {name: np.int64([i]) for i, name in enumerate(["zero", "one", "two", "three"])}
    model = with_weights(f"g (float[8, 100] x) => (y) {{ {nodes} }}", **numbers)
    assert work(profile(model, noise(8, 100))) == [(flops, 4 * elements)]


def test_only_the_branch_that_runs_counts_and_each_iteration():
    text = """g (int64 count, bool flag, float[4, 16] x) => (y) {
        y = Loop(count, "", x) <body = step (int64 i, bool go, float[4, 16] h) => (on, next) {
            on = Identity(go)
            next = If(flag) <
                then_branch = yes () => (p) { [product] p = MatMul(h, w) },
                else_branch = no () => (n) { [negation] n = Neg(h) }>
        }>
    }"""
    library = Library(with_weights(text, w=noise(16, 16)), "--cpu", "native")
    for flag, name, flops, elements in (
        (True, "product", 2 * 4 * 16 * 16, 64 + 256 + 64),
        (False, "negation", 64, 64 + 64),
    ):
        steps = profile(library, np.array(7), np.array(flag), noise(4, 16))
        counted = [(step.nodes, step.flops, step.bytes) for step in steps if step.flops > 7]
        assert counted == [(name, 7 * flops, 7 * 4 * elements)]


def test_winograd_counts_what_it_multiplies():
    text = """g (float[1, 64, 32, 32] x) => (y) {
        [conv] c = Conv<pads = [1, 1, 1, 1]>(x, w)
        [relu] y = Relu(c)
    }"""
    steps = profile(with_weights(text, w=noise(64, 64, 3, 3)), noise(1, 64, 32, 32))
    steps = {step.nodes: step for step in steps}
    # A tile of 4x4 has 36 products, and two more that check it.
    image, planes = 4 * 64 * 32 * 32, 4 * 64 * 8 * 8 * 38
    products = steps["conv [Winograd products]"]
    assert work([products]) == [(2 * 64 * planes // 4, 2 * planes + 4 * 38 * 64 * 64)]
    assert steps["conv [Winograd inputs]"].bytes == image + planes
    # The plain weights are read only for a tile that fails its check.
    outputs = steps["conv [Winograd outputs]"]
    assert outputs.bytes == planes + 4 * 64 + image
    assert 0 < outputs.flops < products.flops / 4


def test_bands_add_up_to_the_whole():
    text = """g (float[4096, 16] x) => (y) { [up] h = MatMul(x, v)  [down] y = MatMul(h, w) }"""
    steps = profile(with_weights(text, v=noise(16, 256), w=noise(256, 16)), noise(4096, 16))
    assert [step.nodes for step in steps] == ["up", "down"]
    # Each of the four bands reads the weights.
    assert work(steps) == [(2 * 4096 * 16 * 256, 4 * (4096 * (16 + 256) + 4 * 16 * 256))] * 2


def test_the_kernels_of_one_node_have_names_of_their_own():
    text = """g (float[n, 3] a, float[n, 5] b, float[n, 3] c) => (y, z) {
        [join] y = Concat<axis = 1>(a, b)
        [sum] z = Add(a, c)
    }"""
    library = Library(text, "--cpu", "native")
    fast = [step.nodes for step in profile(library, noise(2, 3), noise(2, 5), noise(2, 3))]
    assert sorted(fast) == ["join [copy 1]", "join [copy 2]", "sum"]
    general = [step.nodes for step in profile(library, noise(2, 3), noise(2, 5), noise(1, 3))]
    assert sorted(general) == [
        "join [copy 1, general version]",
        "join [copy 2, general version]",
        "sum [general version]",
    ]
