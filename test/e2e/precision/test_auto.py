"""`--precision auto`: what it picks, what it reports, and that the report is true."""

import numpy as np
import pytest

from e2e.precision import networks
from e2e.precision.networks import compile_with_report, draw, get_error, save_samples
from e2e.tuned.compare import make_oracle
from e2e.tuned.graphs import Graph
from e2e.tuned.layers import linear
from support import harness, variants
from support.binding import LoadedLibrary


def choose(graph, folder, tolerance, *options, samples=None, dynamic=False):
    save_samples(folder, samples or draw(graph, 12))
    options = "--precision", "auto", "--calibrate", folder, "--tolerance", tolerance, *options
    return compile_with_report(graph.model(dynamic=dynamic), folder / str(tolerance), *options)


def measure(graph, library, samples, **options):
    """The largest error of each output."""
    oracle = make_oracle(graph, np.float32)
    series = [list(sample.values()) for sample in samples]
    results = LoadedLibrary(library).run_series(series, **options)
    errors = [list(map(get_error, y, oracle(x))) for x, y in zip(series, results, strict=True)]
    return np.max(errors, axis=0)


def list_precisions(report):
    return [layer["precision"] for layer in report["layers"]]


def test_a_looser_tolerance_buys_more_speed(tmp_path):
    graph = networks.perceptron()
    gains = []
    for tolerance in 0.002, 0.1:
        library, report = choose(graph, tmp_path, tolerance, "--cpu", "native")
        assert measure(graph, library, draw(graph, 8, seed=2)) < 1.5 * tolerance
        gains.append(report["expected_gain"])
    assert 1 < gains[0] < gains[1]
    assert list_precisions(report) == ["int8"] * 3


@pytest.mark.parametrize("network", [networks.residual_network, networks.transformer])
def test_the_report_holds_on_each_variant(network, tmp_path):
    graph = network()
    library, report = choose(graph, tmp_path, 0.01)
    assert report["samples"] == {"fitted": 9, "held_back": 3}
    assert set(list_precisions(report)) != {"full"}
    emulated = {f"{level.name} (emulated)" for level in harness.LEVELS if level.emulated}
    assert {"x86-64-v2", *emulated} <= set(report["checked_on"]) <= {*variants.PRESENT, *emulated}
    present = set(report["checked_on"]) - emulated
    held_back = draw(graph, 12)[3::4]
    errors = [measure(graph, library, held_back, cpu=name) for name in present]
    reported = [output["held_back_error"] for output in report["outputs"]]
    np.testing.assert_allclose(np.max(errors, axis=0), reported, rtol=0.2 if emulated else 0.01)
    # An emulated level can only add to the report.
    assert np.all(np.max(errors, axis=0) <= 1.01 * np.array(reported))
    assert measure(graph, library, draw(graph, 12)).max() <= 0.01
    assert measure(graph, library, draw(graph, 8, seed=2)).max() <= 0.015


def test_it_names_only_the_variants_that_ran(tmp_path):
    _, report = choose(networks.perceptron(), tmp_path, 0.1, "--cpu", "x86-64-v4-amx")
    assert ("x86-64-v4-amx" in report["checked_on"]) == ("amx_int8" in variants.FLAGS)


def test_a_layer_that_matters_more_stays_wider(tmp_path):
    g = Graph()
    loud, quiet = (linear(g, g.input(32, 128), 128) for _ in range(2))
    g.output(g.Add(loud, g.Mul(quiet, 0.01)))
    _, report = choose(g, tmp_path, 0.003, "--cpu", "native")
    first, second = list_precisions(report)
    assert first in {"int16", "bf16"} and second == "int8"


def test_samples_that_it_was_not_fitted_to_can_overrule_it(tmp_path):
    graph = networks.perceptron()
    samples = draw(graph, 8)
    samples[7] = {name: 1000 * x for name, x in samples[7].items()}
    library, report = choose(graph, tmp_path, 0.01, samples=samples)
    assert measure(graph, library, samples) <= 0.01
    assert "bf16" in list_precisions(report) and "int16" not in list_precisions(report)


def test_with_no_room_it_says_so_and_gives_the_full_library(tmp_path):
    graph = networks.perceptron()
    model = harness.save(graph.model(), tmp_path)
    full = harness.compile_shared(model, tmp_path, "--cpu", "native").read_bytes()
    options = "--calibrate", save_samples(tmp_path, draw(graph, 4)), "--tolerance", "1e-7"
    arguments = "-o", tmp_path, "--name", "m", "--emit", "shared", "--cpu", "native", *options
    process = harness.lapidary("compile", model, *arguments, "--precision", "auto")
    assert "Nothing narrower keeps the outputs within 1e-05%" in process.stdout
    assert (tmp_path / "libm.so").read_bytes() == full


def test_it_is_deterministic_and_serves_other_sizes(tmp_path):
    graph = networks.recurrent_network()
    library, report = choose(graph, tmp_path, 0.02, "--cpu", "native", dynamic=True)
    first = library.read_bytes()
    assert choose(graph, tmp_path, 0.02, "--cpu", "native", dynamic=True)[1] == report
    assert library.read_bytes() == first
    assert set(list_precisions(report)) != {"full"}
    assert measure(graph, library, [dict(enumerate(graph.data(2)))]) < 0.03


def test_the_text_names_each_layer_and_output(tmp_path):
    graph = networks.perceptron()
    model = graph.model()
    for number, node in enumerate(model.graph.node):
        node.name = f"node\x1b{number}"
    options = "--precision", "auto", "--calibrate", save_samples(tmp_path, draw(graph, 4))
    arguments = harness.save(model, tmp_path), "-o", tmp_path, "--target", "aarch64", *options
    text = harness.lapidary("compile", *arguments, "--tolerance", "0.1").stdout
    assert text.count("MatMul: node") == 3 and "\x1b" not in text
    assert graph.outputs[0].name in text and "Layers: 3 int8" in text and "Expected gain" in text
