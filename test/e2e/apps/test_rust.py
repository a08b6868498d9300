"""The wrapper for Rust, and its example. The checks are in programs/rust."""

import re
import subprocess

import numpy as np
import pytest
from onnx import TensorProto, helper, numpy_helper

from e2e.apps.networks import MIXED, PROGRAMS, odd_names
from e2e.apps.toolchains import TOOLS, cargo
from e2e.examples import EXAMPLES
from e2e.runtime.apps import compile_library
from e2e.runtime.samples import CACHE, STATES, STEPS, with_metadata
from support.harness import make_model
from support.targets import STANDIN_ENVIRONMENT

CRATE = PROGRAMS / "rust"

CONTAINERS = """<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
g (seq(string[]) words, map(string, float) counts, optional(float[1]) maybe)
    => (seq(string[]) same, float[1, 2] vector, seq(map(int64, float)) named, bool given,
        optional(float[1]) perhaps) {
    same = Identity(words)
    vector = ai.onnx.ml.DictVectorizer<string_vocabulary = ["a", "b"]>(counts)
    named = ai.onnx.ml.ZipMap<classlabels_int64s = [7, 9]>(vector)
    given = OptionalHasElement(maybe)
    perhaps = Identity(maybe)
}"""
SPIN = """g (int64 steps, float[1] x) => (float[1] y) <bool yes = {1}> {
    y = Loop<body = b (int64 i, bool go, float[1] a) => (bool on, float[1] t) {
        on = Identity(go)  t = Neg(a)
    }>(steps, yes, x)
}"""


def every_dtype():
    """Gives each input back. All have defaults, so that a run may set one alone."""
    codes = {name: code for name, code in TensorProto.DataType.items() if code}
    del codes["STRING"]
    ports = [helper.make_tensor_value_info(name, code, [4]) for name, code in codes.items()]
    defaults = [
        numpy_helper.from_array(np.ones(4, helper.tensor_dtype_to_np_dtype(code)), name)
        for name, code in codes.items()
    ]
    return make_model(helper.make_graph([], "g", ports, ports, defaults), 25)


def compile_models(folder, *options):
    models = {"mixed": with_metadata(MIXED), "containers": CONTAINERS, "dtypes": every_dtype()}
    models |= {"cache": CACHE, "spin": SPIN, "crate": odd_names()}
    for name, model in models.items():
        compile_library(model, folder, name, "shared", "--bindings", "rust", *options)
    compile_library(STEPS, folder, "steps", "shared", "--bindings", "rust", *STATES, *options)
    return folder


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return compile_models(tmp_path_factory.mktemp("rust"), "--cpu", "native")


def run_checks(models, libraries, **environment):
    environment |= {"MODELS": str(models), "LD_LIBRARY_PATH": str(libraries)}
    assert " 10 passed" in cargo("test", CRATE, models, **environment)


def test_the_wrapper(models):
    run_checks(models, models)


def test_the_wrapper_on_emulated_cuda(models, tmp_path):
    run_checks(models, compile_models(tmp_path, "--target", "cuda"), **STANDIN_ENVIRONMENT)


def test_clippy_finds_nothing(models):
    for crate in (CRATE, EXAMPLES / "recognize"):
        cargo("clippy", crate, models, "--all-targets", "--", "-Dwarnings", MODELS=str(models))


def test_misuse_does_not_compile(models):
    source = CRATE / "misuse.rs"
    flags = "--edition=2024", "--crate-type=lib", "--emit=metadata", "--error-format=short"
    command = TOOLS / "bin" / "rustc", *flags, "--out-dir", models, source
    errors = subprocess.run(command, capture_output=True, text=True, env={"MODELS": models}).stderr
    lines = enumerate(source.read_text().splitlines(), 1)
    expected = {(str(n), code) for n, line in lines for code in re.findall(r"E0\d+", line)}
    assert set(re.findall(r":(\d+):\d+: error\[?(\w*)", errors)) == expected, errors


def test_the_example(tmp_path):
    example = EXAMPLES / "recognize"
    assert cargo("run", example, tmp_path, example / "seven.txt").startswith("7 (")
