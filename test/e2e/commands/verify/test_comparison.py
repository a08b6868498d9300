"""How outputs are compared, and what the report says of them."""

import json

import ml_dtypes
import numpy as np
import pytest

from e2e.commands.verify.command import summary, verify, verify_text, write_data
from e2e.runtime.samples import DIVIDE, ODD_NAMES, perceptron
from support.harness import lapidary, parse, save, type_code
from support.targets import STANDIN_ENVIRONMENT
from support.values import Sequence

COPY = "g (float[n, m] x) => (float[n, m] y) { y = Identity(x) }"
X = np.float32([[1, 2, 3], [4, 5, 6]])


def copy_of(dtype):
    name = f"{type_code(np.dtype(dtype))}"
    return parse(f"g (float[n] x) => (y) {{ y = Cast<to = {name}>(x) }}", opset=28)


def test_the_errors_and_their_places():
    expected = np.float32([[1, 2.5, 3], [4, 5, 12]])
    report = verify(COPY, [X], [expected])
    assert report["outputs"] == [
        {
            "name": "y",
            "ok": False,
            "elements": 6,
            "differing": 2,
            "nans": 0,
            "infinities": 0,
            "absolute_error": 6,
            "relative_error": 0.5,
            "ulp_error": 6 / np.spacing(np.float32(12)),
            "first": {"tensor": 0, "index": [0, 1], "actual": "2", "expected": "2.5"},
            "worst": {"tensor": 0, "index": [1, 2], "actual": "6", "expected": "12"},
        }
    ]
    assert summary(report) == ("expectation", [], None)


@pytest.mark.parametrize(
    ("options", "status"),
    [
        ([], 0),
        (["--rtol", "1e-5"], 1),
        (["--rtol", "0", "--atol", "1e-3"], 0),
        (["--rtol", "0", "--atol", "1e-4"], 1),
    ],
)
def test_tolerances(options, status):
    verify(COPY, [X], [X * np.float32(1.0001)], *options, status=status)


def test_a_small_element_has_the_tolerance_of_a_typical_one():
    x = np.float32([[1e-6, 1, 1, 1e6]])
    verify(COPY, [x], [x + np.float32([5e-4, 0, 0, 0])], status=0)
    verify(COPY, [x], [x + np.float32([5e-3, 0, 0, 0])])


def test_the_tolerance_is_that_of_the_coarsest_type_on_the_way():
    text = "g (float[3] x) => (float[3] y) { h = Cast<to = %d>(x)  y = Cast<to = 1>(h) }"
    x = np.float32([1, 2, 3])
    verify(text % 10, [x], [x * np.float32(1.005)], status=0)
    verify(text % 11, [x], [x * np.float32(1.005)])


def test_nan_equals_nan_and_nothing_else():
    x = np.float32([[np.nan, np.inf, -0.0]])
    verify(COPY, [x], [np.float32([[-np.nan, np.inf, 0]])], status=0)
    report = verify(COPY, [x], [np.float32([[1, -np.inf, np.nan]])])
    assert [report["outputs"][0][key] for key in ("differing", "nans", "infinities")] == [3, 1, 1]
    assert report["cause"]["message"] == "input 'x' holds NaN"


@pytest.mark.parametrize(
    "dtype",
    [
        *(np.uint8, np.int16, np.bool_, np.float16),
        *(ml_dtypes.int4, ml_dtypes.float6_e2m3fn, ml_dtypes.float8_e4m3fn),
    ],
)
def test_each_kind_of_element(dtype):
    x = np.float32([0, 1, 1, 0, 1])
    verify(copy_of(dtype), [x], [x.astype(dtype)], status=0)
    report = verify(copy_of(dtype), [x], [np.float32([0, 1, 1, 1, 1]).astype(dtype)])
    assert report["outputs"][0]["first"]["index"] == [3]


def test_large_integers_are_compared_exactly():
    x = np.int64([-(2**62) - 1])
    report = verify("g (int64[1] x) => (int64[1] y) { y = Identity(x) }", [x], [x + 1])
    assert report["outputs"][0]["first"]["actual"] == str(x[0])


def test_strings_complex_numbers_and_sequences():
    text = """g (string[2] s, complex64[2] c, float[2] x) => (t, d, seq(float[2]) q) {
        t = Identity(s)  d = Identity(c)  q = SequenceConstruct(x, x)
    }"""
    s, c, x = np.array(["a", "b"], object), np.complex64([1, 2j]), np.float32([1, 2])
    verify(text, [s, c, x], [s, c, Sequence([x, x])], status=0)
    report = verify(text, [s, c, x], [np.array(["a", "c"], object), c.conj(), Sequence([x, x * x])])
    places = [(output["first"]["tensor"], output["first"]["index"]) for output in report["outputs"]]
    assert places == [(0, [1]), (0, [1, 1]), (1, [1])]


def test_shapes_that_differ():
    report = verify(COPY, [X], [X.T])
    assert report["outputs"][0]["mismatch"] == "its shape is [2, 3], but should be [3, 2]"


def test_integers_are_no_floats():
    report = verify(COPY, [X], [X.astype(np.int64)])
    assert report["outputs"][0]["mismatch"] == "it is float32, but should be int64"


def test_an_output_with_no_file_is_not_compared():
    text = "g (float[2, 3] x) => (y, z) { y = Neg(x)  z = Identity(x) }"
    report = verify(text, [X], [None, X], status=0)
    assert [output["ok"] for output in report["outputs"]] == [None, True]


@pytest.mark.parametrize("against", ["plain", "float64", "x86", "cuda"])
def test_seeded_inputs_agree_in_every_build(against):
    options = "--against", against
    verify(perceptron(), [], [], *options, status=0, environment=STANDIN_ENVIRONMENT)


def test_names_stay_text():
    model = perceptron((2, 2))
    for name in ODD_NAMES:
        model.graph.output[0].name = model.graph.node[-1].output[0] = name
        assert verify(model, [], status=0)["outputs"][0]["name"] == name
        assert len(verify_text(model, [], status=0).splitlines()) == 2


@pytest.mark.parametrize(
    ("inputs", "expected", "options", "status", "message"),
    [
        (2, 0, [], 2, "has no output_N.pb to expect"),
        (1, 1, [], 1, "input 'y' (float32[n]) was not given"),
        (2, 2, [], 1, "is for output 1, but the model gives only 'z'"),
        (2, 1, ["--rtol", "-1"], 2, "--rtol is '-1', but must be a number that is not negative"),
        (2, 1, ["--against", "gpu"], 2, "must be plain, float64, x86 or cuda"),
    ],
)
def test_what_cannot_be_verified(tmp_path, inputs, expected, options, status, message):
    write_data(tmp_path, [X[0]] * inputs, [X[0]] * expected)
    arguments = save(DIVIDE, tmp_path), "--data", tmp_path, *options
    assert message in lapidary("verify", *arguments, status=status).stderr


@pytest.mark.parametrize(
    ("op", "reason"), [("Unknown", "was rejected"), ("Gather", "out of range")]
)
def test_json_says_why_nothing_was_compared(tmp_path, op, reason):
    model = save(f"g (float[2] x, int64 i) => (y) {{ y = {op}(x, i) }}", tmp_path)
    np.save(tmp_path / "i.npy", np.int64(2))
    process = lapidary("verify", model, "--input", f"i={tmp_path}/i.npy", "--json", status=1)
    report = json.loads(process.stdout)
    assert report["ok"] is False and reason in report["error"]
