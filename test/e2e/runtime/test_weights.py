"""--weights external: where the file is found, and which files are refused."""

import numpy as np
import pytest

from e2e.runtime.apps import PROGRAMS, compile_library, execute, link
from e2e.runtime.samples import DIVIDE, perceptron
from support import harness
from support.binding import WEIGHTS, LapidaryError, LoadedLibrary

X = np.linspace(-1, 1, 32, dtype=np.float32)[None]
DEFAULTED = "g (float[2] x, float[2] b) => (float[2] y) <float[2] b = {10, 20}> { y = Add(x, b) }"


def compile_external(model, folder):
    folder.mkdir(exist_ok=True)
    return harness.compile_shared(model, folder, "--weights", "external", "--cpu", "native")


def evaluate(library, **options):
    return LoadedLibrary(library).run([X], **options)[0]


def test_the_results_are_those_of_embedded_weights(back_end):
    [expected] = back_end.run(perceptron(), [X])
    options = [*back_end.run_options, "--weights", "external"]
    [actual] = harness.run(perceptron(), [X], *options, environment=back_end.environment)
    assert np.array_equal(actual, expected) and expected.any()
    [y] = harness.run(DEFAULTED, [np.float32([1, 2])], *options, environment=back_end.environment)
    assert y.tolist() == [11, 22]


def test_the_library_stays_small_and_the_option_names_the_file(tmp_path):
    library = compile_external(perceptron((32, 1024, 256, 4)), tmp_path)
    assert library.stat().st_size < 200_000 < (tmp_path / "m.weights").stat().st_size
    expected = evaluate(library)
    moved = (tmp_path / "m.weights").rename(tmp_path / "a file; moved")
    with pytest.raises(LapidaryError, match=f"{tmp_path}/m.weights': No such file"):
        evaluate(library)
    assert np.array_equal(evaluate(library, weights=f'"{moved}"'), expected)


def test_a_program_finds_the_file_beside_itself(tmp_path):
    (tmp_path / "lib").mkdir()
    for emit in ("static", "shared"):
        flags = [emit, "--weights", "external"]
        library = compile_library(DIVIDE, tmp_path / "lib", "divide", *flags)
        (tmp_path / "lib/divide.weights").rename(tmp_path / "divide.weights")
        link(tmp_path, PROGRAMS / "concurrent.c", library, f"-Wl,-rpath,{library.parent}")
        execute("app", PATH=str(tmp_path))


def test_the_file_is_found_after_a_change_of_folder(tmp_path, monkeypatch):
    compile_external(perceptron(), tmp_path / "out")
    monkeypatch.chdir(tmp_path)
    library = LoadedLibrary("out/libm.so")
    monkeypatch.chdir("/")
    assert library.run([X])[0].any()


def test_a_wrong_file_is_refused(tmp_path):
    library = compile_external(perceptron(), tmp_path)
    right = (tmp_path / "m.weights").read_bytes()
    retrained = perceptron()
    retrained.graph.initializer[1].raw_data = bytes(4) + retrained.graph.initializer[1].raw_data[4:]
    other = compile_external(retrained, tmp_path / "other").with_name("m.weights").read_bytes()
    assert len(other) == len(right)

    for contents, message in [
        (other, "weights of another model"),
        (right[:-1], f"has {len(right) - 1} bytes, but the weights take {len(right)}"),
        (right + bytes(1), "cut short or damaged"),
        (right[:20], "has 20 bytes"),
        (b"", "has 0 bytes"),
        (bytes(len(right)), "is no weights file"),
    ]:
        (tmp_path / "m.weights").write_bytes(contents)
        with pytest.raises(LapidaryError, match=message) as failure:
            evaluate(library)
        assert failure.value.status == WEIGHTS
    with pytest.raises(LapidaryError, match="cannot open"):
        evaluate(library, weights=tmp_path)


def test_embedded_weights_refuse_the_option(tmp_path):
    with pytest.raises(LapidaryError, match="--weights external"):
        evaluate(harness.compile_shared(perceptron(), tmp_path), weights="m.weights")
