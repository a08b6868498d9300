"""Inputs and outputs that are no plain tensors, through the C API and the commands."""

import json
from ctypes import byref, c_char_p, c_int64, c_void_p

import ml_dtypes
import numpy as np
import onnx
import pytest
from onnx import helper

from e2e.runtime.apps import PROGRAMS, WRAP, compile_library, execute, link
from e2e.runtime.samples import DIVIDE
from e2e.runtime.sessions import FLOAT, assert_fails
from support import harness
from support.binding import ARGUMENT, STATE, TENSOR, Session, address, describe_tensor, sizes
from support.cases import check, graph
from support.harness import Library, lapidary, save
from support.targets import STANDIN_ENVIRONMENT
from support.values import STRING, Map, Sequence, to_proto, type_of

MODEL = """
<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
values (string[n] words, seq(float[]) parts, optional(float[k]) extra, map(string, float) counts,
        float[k, 2] scores)
    => (string[n] shouted, seq(float[]) more, optional(float[k]) same, float[1, 3] features,
        seq(map(string, float)) classes)
<string mark = {"!"}> {
    [shout] shouted = StringConcat(words, mark)
    more = SequenceInsert(parts, scores)
    same = Identity(extra)
    features = ai.onnx.ml.DictVectorizer<string_vocabulary = ["x", "y", "z"]>(counts)
    classes = ai.onnx.ml.ZipMap<classlabels_strings = ["cat", "dog"]>(scores)
}"""
WORDS, PARTS, EXTRA, COUNTS, SCORES = range(5)
TEXT = onnx.TensorProto.STRING


@pytest.mark.parametrize("kind", ["x86", "cuda"])
def test_a_c_program_passes_every_kind(tmp_path, kind):
    library = compile_library(MODEL, tmp_path, "values", "static", "--target", kind)
    execute(link(tmp_path, PROGRAMS / "values.c", library, WRAP), **STANDIN_ENVIRONMENT)


def test_wrong_calls_name_the_right_ones():
    x, texts, one = np.float32([1, 2]), (c_char_p * 2)(b"a", None), c_int64(1)
    tensor, deep = describe_tensor(x, address(x)), np.zeros([1] * 9, np.float32)
    with Session(Library(MODEL)) as session:

        def fails(status, text, *call):
            assert_fails(status, text, session.call, *call)

        fails(ARGUMENT, "for lapidary_start_sequence()", "set_input", PARTS, *tensor)
        fails(ARGUMENT, "a tensor, for lapidary_set_input()", "append_to_sequence", EXTRA, *tensor)
        fails(TENSOR, "rank 9", "append_to_sequence", PARTS, *describe_tensor(deep, address(deep)))
        fails(ARGUMENT, "string 1 of input", "set_string_input", WORDS, sizes(2), 1, texts, None)
        fails(ARGUMENT, "string 0", "set_string_input", WORDS, sizes(1), 1, texts, sizes(-1))
        fails(TENSOR, "its pointers", "set_input", WORDS, TEXT, sizes(1), 1, texts, one)
        fails(
            ARGUMENT, "holds strings", "input_buffer", WORDS, TEXT, sizes(1), 1, byref(c_void_p())
        )
        fails(ARGUMENT, "holds strings", "set_output", 0, address(x), c_int64(8))
        fails(TENSOR, "cannot set the keys", "set_input_keys", COUNTS, FLOAT, one, address(x), one)

        session.call("set_string_input", WORDS, sizes(1), 1, texts, None)
        session.set_input(SCORES, x.reshape(1, 2))
        session.set_input(COUNTS, x)
        fails(STATE, "'parts' is not set", "run")
        session.call("start_sequence", PARTS)
        fails(STATE, "lapidary_set_input_keys()", "run")
        session.call("set_input_keys", COUNTS, TEXT, one, texts, c_int64(8))
        fails(TENSOR, "must be equal", "run")
        session.set_input(COUNTS, x[:1])
        session.run()
        fails(ARGUMENT, "has 1 tensors", "get_sequence_tensor", 1, one, None, None, None)
        fails(ARGUMENT, "holds no strings", "get_string_output", 3, None, None, None, None)


def pieces(dtype):
    x = np.array([1, 0, 3, 2, 1, 1, 3]).astype(dtype)
    return [x[:3], x[:0], x[:6].reshape(2, 3), x[2:3].reshape(()), x]


def test_sequences_of_packed_and_wide_types_and_of_strings(back_end):
    choose = """y0 = If(x0) <then_branch = t () => (a) { a = Identity(x1) },
                             else_branch = e () => (b) { b = Identity(x2) }>"""
    cases = []
    for dtype in (np.complex128, str):
        items = pieces(dtype)
        cases += [
            graph(choose, [np.array(False), Sequence(items[:1]), Sequence(items)], Sequence(items))
        ]
    check(cases, back_end)

    # No operator takes a sequence of the packed types, except to pass it on.
    packed = ml_dtypes.int4, ml_dtypes.uint2, ml_dtypes.float6_e3m2fn
    inputs = [Sequence(pieces(dtype)) for dtype in packed]
    ports = [helper.make_value_info(f"x{i}", type_of(x)) for i, x in enumerate(inputs)]
    model = harness.make_model(helper.make_graph([], "g", ports, ports), opset=25)
    for output, x in zip(back_end.run(model, inputs), inputs, strict=True):
        assert [item.tolist() for item in output.items] == [item.tolist() for item in x.items]


@pytest.mark.parametrize("kind", ["x86", "cuda"])
def test_an_output_whose_rank_only_the_run_knows(machine, kind):
    model = "g (float[a, b] x) => (float[] y) { y = Squeeze(x) }"
    with Session(Library(model) if kind == "x86" else machine.install(model)) as session:
        for shape in [(2, 3), (1, 3), (2, 1)]:
            x = np.arange(np.prod(shape), dtype=np.float32).reshape(shape)
            session.set_input(0, x)
            np.testing.assert_array_equal(session.compute(), x.squeeze(), strict=True)
        assert_fails(ARGUMENT, "has no fixed rank", session.set_output, 0, x)


def test_complex_numbers_need_only_the_alignment_of_their_parts():
    x, y = (np.zeros(19)[1:].view(np.complex128) for _ in range(2))
    x[:] = np.arange(9) * (1 + 2j)
    with Session(
        Library("g (complex128[3, 3] x) => (complex128[3, 3] y) { y = Transpose(x) }")
    ) as session:
        session.set_input(0, x.reshape(3, 3))
        session.set_output(0, y)
        session.run()
    np.testing.assert_array_equal(y, x.reshape(3, 3).T.ravel())


def test_check_describes_each_kind(tmp_path):
    path = save(MODEL, tmp_path)
    text = lapidary("check", path, "--target", "cuda").stdout
    for expected in [
        "'words': string[n]\n",
        "'parts': sequence<float32>\n",
        "'extra': optional<float32[k]>\n",
        "'classes': sequence<map<string, float32>>[k, 2]\n",
        "'shout', which waits for the device\n",
    ]:
        assert expected in text
    report = json.loads(lapidary("check", path, "--json").stdout)
    assert report["inputs"][PARTS]["shape"] is None
    assert report["inputs"][EXTRA]["may_be_absent"]
    assert report["outputs"][4] == {
        "name": "classes",
        "kind": "map_sequence",
        "key_dtype": "string",
        "dtype": "float32",
        "shape": ["k", 2],
    }


def test_run_matches_files_of_each_kind_by_name(tmp_path):
    scores, counts = np.float32([[1, 2], [3, 4]]), Map(np.array(["y"]), np.float32([5]))
    np.save(tmp_path / "words.npy", np.array(["né", ""]))
    inputs = {"counts": counts, "scores": scores, "parts": Sequence([], np.float32)}
    outputs = harness.run(MODEL, inputs, "--input", f"words={tmp_path}/words.npy")
    shouted, more, same, features, classes = outputs
    assert shouted.tolist() == ["né!", "!"]
    assert [item.tolist() for item in more.items] == [scores.tolist()]
    assert not same.present
    assert features.tolist() == [[0, 5, 0]]
    assert [dict(zip(m.keys, m.values, strict=True)) for m in classes.items] == [
        {"cat": 1, "dog": 2},
        {"cat": 3, "dog": 4},
    ]


def test_a_file_of_another_kind_is_not_taken_for_an_absent_value(tmp_path):
    (tmp_path / "x.pb").write_bytes(to_proto(np.float32([1])).SerializeToString())
    options = "--input", f"extra={tmp_path}/x.pb", "--outputs", tmp_path
    process = lapidary("run", save(MODEL, tmp_path), *options, status=1)
    assert "does not hold" in process.stderr and "optional<float32[k]>" in process.stderr


def test_bench_makes_up_every_kind(tmp_path):
    report = lapidary("bench", save(MODEL, tmp_path), "--runs", 1).stdout
    assert "'parts': a sequence of length 1" in report and "latency:" in report


def test_a_string_input_may_have_a_default():
    model = """g (string[2] x) => (string[2] y) <string[2] x = {"a", "b"}> {
        y = StringConcat(x, x)
    }"""
    assert harness.run(model, [])[0].tolist() == ["aa", "bb"]
    assert harness.run(model, [np.array(["c", ""], STRING)])[0].tolist() == ["cc", ""]


def test_a_library_holds_only_the_host_functions_that_it_calls(tmp_path):
    def members(model):
        return set(execute("llvm-ar", "t", compile_library(model, tmp_path, "net")).split())

    assert not any("-ops-" in name for name in members(DIVIDE))
    assert {name for name in members(MODEL) if "-ops-" in name} == {
        "lapidary-ops-call.o",
        "lapidary-ops-concat.o",
    }
