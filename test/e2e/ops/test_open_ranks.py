"""Inputs that declare no rank, and lists of sizes whose length is not written in the model."""

import copy
import json

import numpy as np
import pytest
from onnx import TensorProto, helper

from e2e.conformance import suite
from e2e.ops.series import check_series
from support import harness
from support.cases import Const, graph
from support.harness import LapidaryError
from support.numerics import assert_close, sample
from support.values import Optional

W = np.float32([[1, 10], [100, 1000]])
PRODUCT = "g (float[] x) => (float[] y) <float[2, 2] w = {1, 10, 100, 1000}> { y = MatMul (x, w) }"
SHAPES = [(), (3,), (2, 3), (0, 3), (2, 1, 3), (2, 1, 2, 1, 2, 1, 2, 3)]


def tensors(*shapes):
    return [sample(np.float32, *shape) + index for index, shape in enumerate(shapes)]


def test_each_rank_that_the_graph_takes(back_end):
    series = [tensors((*[2, 1, 3, 1, 2, 1, 1][:rank], 2)) for rank in range(8)]
    check_series(back_end, PRODUCT, series, lambda x: x @ W)


def test_other_ranks_fail_the_run(back_end):
    library = back_end.load(PRODUCT)
    with pytest.raises(LapidaryError, match=r"'x'.*only with rank 1, 2, .*8"):
        library.run([np.float32(1)])
    with pytest.raises(LapidaryError, match=r"has rank 9.*0 to 8"):
        library.run([np.ones([1] * 8 + [2], np.float32)])


def test_the_one_rank_that_fits_gives_the_outputs_theirs(tmp_path):
    model = "g (float[] x) => (float[] y) { y = MaxPool <kernel_shape = [1, 1]> (x) }"
    process = harness.lapidary("check", harness.save(model, tmp_path), "--json")
    report = json.loads(process.stdout)
    assert report["inputs"][0]["shape"] is None
    assert len(report["outputs"][0]["shape"]) == 4
    assert "warning" not in process.stderr


def test_a_result_of_a_higher_rank(back_end):
    model = """
        g (float[] x) => (float[] y, int64[] s) <int64[1] zero = {0}> {
          y = Unsqueeze (x, zero)
          s = Shape (x)
        }"""
    series = [tensors(shape) for shape in SHAPES[:-1]]
    check_series(back_end, model, series, lambda x: [x[None], np.int64(x.shape)])


def test_many_inputs_broadcast(back_end):
    model = """
        g (float[] a, float[] b, float[] c) => (float[] y, float[] z) {
          less = Less (a, b)
          picked = Where (less, b, c)
          y = Sum (picked, a, b, c)
          z = Transpose (y)
        }"""

    def expected(a, b, c):
        y = np.where(a < b, b, c) + a + b + c
        return [y, y.T]

    triples = [SHAPES[:3], [(0, 3), (3,), (2, 1, 1)], [(), (), ()], [SHAPES[-1], (1,), (2, 1)]]
    check_series(back_end, model, [tensors(*shapes) for shapes in triples], expected)


def test_many_inputs_are_joined(back_end):
    inputs = ", ".join(f"float[] {name}" for name in "abcde")
    model = f"g ({inputs}) => (float[] y) {{ y = Concat <axis = -1> (a, b, c, d, e) }}"
    series = [tensors(*[(*outer, k) for k in range(5)]) for outer in [(), (2,), (2, 1, 3)]]
    check_series(back_end, model, series, lambda *parts: np.concatenate(parts, -1))


def test_all_operands_of_a_product(back_end):
    model = "g (float[] a, float[] b, float[] c) => (float[] y) { y = Gemm (a, b, c) }"
    series = [tensors((2, 3), (3, 4), bias) for bias in [(), (4,), (2, 1)]]
    check_series(back_end, model, series, lambda a, b, c: a @ b + c)


@pytest.mark.parametrize(
    "name",
    [
        *("slice_neg_steps", "clip", "range_float_type_positive_delta", "constant_pad_axes"),
        *("batchnorm_example", "layer_normalization_3d_axis1_epsilon", "reshape_negative_dim"),
    ],
)
def test_no_operand_has_a_rank(name, back_end):
    [case] = suite.named(f"test_{name}")
    model = copy.deepcopy(case.model)
    for port in (*model.graph.input, *model.graph.output):
        port.type.tensor_type.ClearField("shape")
    for actual, expected in zip(back_end.run(model, case.inputs), case.expected, strict=True):
        assert_close(actual, expected, case.tolerance)


def test_strings_and_packed_elements(back_end):
    int4 = helper.tensor_dtype_to_np_dtype(TensorProto.INT4)
    for name, x in ("string", np.array([["a", "bc", ""]], object)), ("int4", np.int8([[1, -2, 3]])):
        x = x.astype(int4) if name == "int4" else x
        model = f"g ({name}[] x) => ({name}[] y) {{ y = Transpose (x) }}"
        np.testing.assert_array_equal(back_end.run(model, [x])[0], x.T, strict=True)


def test_an_optional(back_end):
    model = """
        g (optional(float[]) x) => (float[] y) <float none = {7}> {
          has = OptionalHasElement (x)
          y = If (has) <
            then_branch = a () => (float[] t) { e = OptionalGetElement (x)  t = Neg (e) },
            else_branch = b () => (float[] f) { f = Identity (none) }>
        }"""
    x = sample(np.float32, 2, 3)
    np.testing.assert_array_equal(back_end.run(model, [Optional(x, True)])[0], -x, strict=True)
    assert back_end.run(model, [Optional(x, False)])[0].tolist() == 7


def test_a_shape_of_any_length(back_end):
    model = """
        g (float[2, 3] x, int64[k] shape) => (float[] y, float[] z) {
          y = Reshape (x, shape)
          z = ConstantOfShape (shape)
        }"""
    x = sample(np.float32, 2, 3)
    series = [[x, np.int64(shape)] for shape in [[6], [3, 2], [1, 1, 2, 1, 1, 3, 1, 1]]]
    check_series(back_end, model, series, lambda x, s: [x.reshape(s), np.zeros(s, np.float32)])
    with pytest.raises(LapidaryError, match="length of 'shape' is above the limit"):
        back_end.load(model).run([x, np.int64([6] + [1] * 8)])


def test_indices_of_any_depth(back_end):
    model = "g (float[2, 3] x, int64[1, k] i) => (float[] y) { y = GatherND (x, i) }"
    x = sample(np.float32, 2, 3)
    series = [[x, np.int64([[1]])], [x, np.int64([[1, 2]])]]
    check_series(back_end, model, series, lambda x, i: x[tuple(i.T)])


APPEND = """
    at = Unsqueeze (i, x2)
    size = Gather (all, at)
    next = Concat <axis = 0> (size, sofar)"""
STEP = "step (int64 i, bool more, int64[] sofar"
X = sample(np.float32, 2, 3, 4)
SHAPE_BUILDERS = {
    "counted": f"""
        sizes = Loop (x3, , x1) <body = {STEP}) => (bool more, int64[] next) {{ {APPEND} }}>""",
    "while": f"""
        yes = Equal (x3, x3)
        sizes = Loop (, yes, x1) <body = {STEP}) => (bool again, int64[] next) {{
          {APPEND}
          done = Size (next)
          again = Less (done, x3)
        }}>""",
    "beside data": f"""
        sizes, unused = Loop (x3, , x1, x0) <body = {STEP}, float[] a)
            => (bool more, int64[] next, float[] b) {{ {APPEND}  b = Neg (a) }}>""",
    "in a sequence": """
        none = SequenceEmpty <dtype = 7> ()
        list = Loop (x3, , none) <body = step (int64 i, bool more, seq(int64[]) sofar)
            => (bool more, seq(int64[]) next) {
          size = Gather (all, i)
          front = Squeeze (x2)
          next = SequenceInsert (sofar, size, front)
        }>
        sizes = ConcatFromSequence <axis = 0, new_axis = 1> (list)""",
    "compressed": """
        wanted = Constant <value = int64[5] {4, 0, 3, 2, 0}> ()
        keep = Cast <to = 9> (wanted)
        sizes = Compress (wanted, keep)""",
    "non-zero": """
        marks = Constant <value = float[5] {0, 0, 1, 1, 1}> ()
        row = NonZero (marks)
        rising = Squeeze (row, x2)
        order = Constant <value = int64[3] {2, 1, 0}> ()
        sizes = Gather (rising, order)""",
}


def build_shape(nodes):
    operands = [X, [], [0], Const(np.int64(3))]
    return graph(f"all = Shape (x0) {nodes} y0 = Reshape (x0, sizes)", operands, X.reshape(4, 3, 2))


def test_shapes_that_nodes_build(check_shapes):
    unique = """
        wanted = Constant <value = int64[5] {4, 3, 4, 2, 3}> ()
        sizes = Unique <sorted = 0> (wanted)"""
    check_shapes([*map(build_shape, [*SHAPE_BUILDERS.values(), unique])])


@pytest.mark.parametrize("name", SHAPE_BUILDERS)
def test_such_shapes_are_known_when_compiling(name, tmp_path):
    model = harness.make_model(build_shape(SHAPE_BUILDERS[name]).graph)
    process = harness.lapidary("check", harness.save(model, tmp_path), "--json")
    assert json.loads(process.stdout)["outputs"][0]["shape"] == [4, 3, 2]


def test_a_shape_from_a_loop_that_data_counts(back_end):
    model = f"""
        g (float[2, 3, 4] x, int64 n) => (float[] y)
            <int64[1] rest = {{-1}}, int64[1] x2 = {{0}}> {{
          all = Shape (x)
          sizes = Loop (n, , rest) <body = {STEP}) => (bool more, int64[] next) {{ {APPEND} }}>
          y = Reshape (x, sizes)
        }}"""
    series = [[X, np.int64(steps)] for steps in range(4)]
    check_series(back_end, model, series, lambda x, n: x.reshape(*x.shape[:n][::-1], -1))
