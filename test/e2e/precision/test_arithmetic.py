"""What bf16, int8 and int4 compute, against an oracle in float32 and against their definitions."""

import ml_dtypes
import numpy as np
import pytest

from e2e.precision import networks
from e2e.precision.networks import draw, get_error, save_samples
from e2e.tuned.compare import make_oracle, run_repeatedly
from e2e.tuned.graphs import RUNS, Graph
from support import guarded, harness, variants
from support.targets import NATIVE

# The errors of a few layers of normal weights. The least shows that the option has had an effect.
ERRORS = {"bf16": (5e-4, 0.012), "int8": (1e-3, 0.05), "int4": (0.02, 0.25)}
MODES = "bf16", "int8", "int8-calibrated", "int4"


def get_options(mode, graph, folder, dtype=np.float32):
    precision, _, calibrated = mode.partition("-")
    samples = ["--calibrate", save_samples(folder, draw(graph, 8, dtype=dtype))] * bool(calibrated)
    return "--precision", precision, *map(str, samples)


def check(graph, mode, target, folder, dynamic, dtype=np.float32):
    options = get_options(mode, graph, folder, dtype)
    library = target.load(graph.model(dtype, dynamic=dynamic), *options)
    series = [graph.data(run, dtype) for run in range(RUNS if dynamic else 1)]
    oracle = make_oracle(graph, np.float32)
    least, most = ERRORS[options[1]]
    for run, repeats in enumerate(run_repeatedly(target, library, series)):
        for expected, actual, *others in zip(oracle(graph.data(run)), *repeats, strict=True):
            assert all(other.tobytes() == actual.tobytes() for other in others)
            assert least < get_error(actual, expected.astype(dtype)) < most


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("network", networks.NETWORKS, ids=lambda network: network.__name__)
def test_networks(network, mode, tmp_path):
    is_dynamic = (networks.NETWORKS.index(network) + MODES.index(mode)) % 2 == 0
    check(network(), mode, NATIVE, tmp_path, is_dynamic)


@pytest.mark.parametrize("mode", MODES)
def test_aarch64(mode, arm, tmp_path):
    check(networks.signed_network(), mode, arm, tmp_path, dynamic=False)


@pytest.mark.parametrize("mode", MODES)
@pytest.mark.parametrize("network", [networks.signed_network, networks.transformer])
@pytest.mark.bulky
def test_cuda(network, mode, gpu, tmp_path):
    check(network(), mode, gpu, tmp_path, dynamic=False)


@pytest.mark.parametrize("mode", MODES[1:])
@pytest.mark.parametrize("dtype", [np.float16, ml_dtypes.bfloat16, np.float64])
def test_inputs_and_outputs_keep_their_types(dtype, mode, tmp_path):
    if dtype is ml_dtypes.bfloat16 and mode.endswith("calibrated"):
        mode = "int8"  # An .npz file cannot hold that type.
    check(networks.perceptron(), mode, NATIVE, tmp_path, dynamic=False, dtype=dtype)


@pytest.mark.parametrize("mode", MODES)
def test_each_variant_stays_within_its_buffers(mode, guard, tmp_path):
    graph = networks.residual_network()
    options = "--separate-buffers", *get_options(mode, graph, tmp_path)
    library = harness.compile_shared(graph.model(dynamic=False), tmp_path, *options)
    sessions = [{"cpu": name} for name in variants.PRESENT]
    expected = make_oracle(graph, np.float32)(graph.data(0))
    for (outputs,) in guarded.run(guard, library, [graph.data(0)], sessions):
        assert max(map(get_error, outputs, expected)) < ERRORS[options[2]][1]


def product(weights, rows=20):
    g = Graph()
    g.output(g.MatMul(g.input(rows, len(weights)), g.constant(weights)))
    return g.model()


def normal(*shape):
    return np.random.default_rng(shape).standard_normal(shape).astype(np.float32)


def test_bf16_rounds_the_factors_and_sums_in_float32():
    x, w = normal(20, 301), normal(301, 40)
    (y,) = NATIVE.run(product(w), [x], "--precision", "bf16")
    x, w = (factor.astype(ml_dtypes.bfloat16).astype(float) for factor in (x, w))
    assert get_error(y, (x @ w).astype(np.float32)) < 1e-6


@pytest.mark.parametrize("precision", ["int8", "int4"])
def test_each_row_and_column_has_its_own_scale(precision):
    x, w = normal(20, 96), normal(96, 40)
    rows = np.float32(10.0 ** np.linspace(-15, 15, 20))[:, None]
    columns = np.float32(10.0 ** np.linspace(-15, 15, 40))
    x[3], w[:, 5] = 0, 0
    (y,) = NATIVE.run(product(w * columns), [x * rows], "--precision", precision)
    assert not y[3].any() and not y[:, 5].any()
    assert get_error(y / rows / columns, x @ w) < ERRORS[precision][1] / 2


@pytest.mark.parametrize("precision", ["bf16", "int8", "int4"])
@pytest.mark.parametrize("special", [np.nan, np.inf])
def test_what_is_not_finite_shows_in_its_row_alone(precision, special):
    x = normal(20, 96)
    x[7, 50] = special
    (y,) = NATIVE.run(product(normal(96, 40)), [x], "--precision", precision)
    assert not np.isfinite(y[7]).any()
    assert np.isfinite(np.delete(y, 7, axis=0)).all()


def test_int4_keeps_weights_that_have_4_bits():
    """Each block has its own power of two for a scale, and the last is partly filled."""
    rng = np.random.default_rng(0)
    codes = rng.integers(-8, 8, (80, 64))
    codes[::32] = -8
    w = np.float32(codes * (2.0 ** rng.integers(-3, 3, (3, 64))).repeat(32, axis=0)[:80])
    x = np.float32(rng.integers(-127, 128, (20, 80)))
    x[:, ::32] = 127
    (y,) = NATIVE.run(product(w), [x], "--precision", "int4")
    np.testing.assert_array_equal(y, x @ w)


def test_int4_favours_the_weights_that_meet_large_inputs(tmp_path):
    x, w = normal(200, 64), normal(64, 64)
    x[:, ::32] *= 10
    save_samples(tmp_path, [{"x1": x[:100]}])
    errors = [
        get_error(*NATIVE.run(product(w, 100), [x[100:]], "--precision=int4", *more), x[100:] @ w)
        for more in ([], ["--calibrate", tmp_path])
    ]
    assert errors[1] < 0.8 * errors[0]


def test_values_beyond_the_samples_saturate(tmp_path):
    g = Graph()
    g.output(g.Conv(g.input(1, 4, 8, 8), g.constant(np.eye(4).reshape(4, 4, 1, 1))))
    sample = np.linspace(-1, 3, 64, dtype=np.float32).reshape(8, 8) * np.ones((1, 4, 1, 1), "f")
    save_samples(tmp_path, [{g.inputs[0].name: sample}])
    x = 2 * sample
    x[0, 0, 0, :4] = 1e30, -1e30, np.inf, -np.inf
    (y,) = NATIVE.run(g.model(), [x], "--precision", "int8", "--calibrate", tmp_path)
    # So few samples get a margin of a quarter.
    np.testing.assert_allclose(y, x.clip(-1.25, 3.75), atol=5 / 255)


def test_a_deep_sum_of_the_largest_codes_does_not_overflow():
    x, w = np.ones((2, 70_000), np.float32), np.ones((70_000, 16), np.float32)
    w[1::2] = 0.001
    (y,) = NATIVE.run(product(np.tile(w, (2, 1)), rows=2), [np.tile(x, 2)], "--precision", "int8")
    np.testing.assert_allclose(y, 70_070, rtol=0.01)


def test_the_library_shrinks(tmp_path):
    model = product(normal(1024, 1024))
    sizes = {}
    for precision in "full", "bf16", "int8", "int4":
        options = "--precision", precision, "--weights", "external", "--cpu", "native"
        harness.compile_shared(model, tmp_path, *options)
        sizes[precision] = round((tmp_path / "m.weights").stat().st_size / 2**20, 1)
    assert sizes == {"full": 4, "bf16": 2, "int8": 1, "int4": 0.6}


def test_full_is_the_default(tmp_path):
    model = networks.perceptron().model()
    default = harness.compile_shared(model, tmp_path).read_bytes()
    assert harness.compile_shared(model, tmp_path, "--precision", "full").read_bytes() == default
