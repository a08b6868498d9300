"""Whole models: untidy graphs, the ways to store weights, and one library at many shapes."""

import numpy as np
import onnx
import pytest
from onnx import helper, numpy_helper

from support.cases import declare, graph
from support.harness import LapidaryError, make_model, parse
from support.numerics import DTYPES, SUMMED, assert_close, sample, specials, widen
from support.targets import Cpu

X = np.float32([1, -2, 3])


def test_outputs_that_no_node_computes(back_end):
    model = """
        g (float[3] x, float[3] unused) => (float[3] x, float[2] w, float[3] y, float[3] y)
        <float[2] w = {4, 5}>
        { y = Neg (x) }
    """
    outputs = back_end.run(model, [X, X])
    assert [array.tolist() for array in outputs] == [[1, -2, 3], [4, 5], [-1, 2, -3], [-1, 2, -3]]


def test_unsorted_nodes_and_stale_hints(back_end):
    model = """
        g (float[3] x) => (float[7, 7] y) <int32[9] t>
        { y = Add (t, x)  dead = acme.Unknown (missing)  t = Abs (x) }
    """
    assert back_end.run(model, [X])[0].tolist() == [2, 0, 6]


def test_a_size_of_minus_one_is_dynamic(back_end):
    model = parse("g (float[1, 1] x) => (float[1, 1] y) { y = Neg (x) }")
    for port in model.graph.input[0], model.graph.output[0]:
        for dim in port.type.tensor_type.shape.dim:
            dim.dim_value = -1
    assert back_end.run(model, [X[None]])[0].tolist() == [[-1, 2, -3]]


def test_names_that_differ_only_in_punctuation(back_end):
    names = ["a.b", "a_b", "a/b", "a b", 'a"b\n', "ä*/b"]
    nodes = [helper.make_node("Concat", names, ["a:b"], axis=0)]
    model = make_model(
        helper.make_graph(nodes, "g", [declare(name, X) for name in names], [declare("a:b", X)])
    )
    inputs = {name: X + index for index, name in reversed(list(enumerate(names)))}
    assert_close(back_end.run(model, inputs)[0], np.concatenate([X + i for i in range(6)]))


def test_an_initializer_that_is_an_input_is_a_default(back_end):
    model = (
        "g (float[3] w, float[3] x) => (float[3] y) <float[3] w = {10, 20, 30}> { y = Sub (x, w) }"
    )
    library = back_end.load(model)
    assert library.run([X])[0].tolist() == [-9, -22, -27]
    assert library.run([X, X])[0].tolist() == [0, 0, 0]
    assert back_end.run(model, [X], "--freeze-initializers")[0].tolist() == [-9, -22, -27]


def test_nested_functions_with_attributes(back_end):
    model = """
        <ir_version: 10, opset_import: ["" : 21, "my" : 1]>
        g (float[3] x) => (float[3] y, float[3] z) { y = my.Twice <by = 3.0> (x)  z = my.Twice (x) }
        <domain: "my", opset_import: ["my" : 1]>
        Twice <by> (x) => (y) {
            t = my.Scale <k: float = @by> (x)
            y = my.Scale <k: float = @by> (t)
        }
        <domain: "my", opset_import: ["" : 21]>
        Scale <k: float = 2.0> (x) => (y) {
            t = Constant <value_float: float = @k> ()
            y = Mul (x, t)
        }
    """
    assert [array.tolist() for array in back_end.run(model, [X])] == [[9, -18, 27], [4, -8, 12]]


def model_of_weights(tensors):
    """Returns a model that gives each initializer in reverse, which no fold can know."""
    outputs = [helper.make_empty_tensor_value_info(f"y{i}") for i in range(len(tensors))]
    nodes = [helper.make_node("Gather", [t.name, "i"], [f"y{i}"]) for i, t in enumerate(tensors)]
    indices = helper.make_tensor_value_info("i", onnx.TensorProto.INT64, ["n"])
    return make_model(helper.make_graph(nodes, "g", [indices], outputs, tensors))


@pytest.mark.parametrize("count", [25, 5001])
@pytest.mark.parametrize("storage", ["raw", "typed", "external"])
def test_weights_of_every_type(storage, count, back_end, tmp_path):
    """In one external file, odd sizes leave most tensors misaligned."""
    arrays = [np.resize(specials(dtype), count) for dtype in reversed(DTYPES)]
    tensors = [numpy_helper.from_array(array, f"w{i}") for i, array in enumerate(arrays)]
    if storage == "typed":
        tensors = [
            helper.make_tensor(tensor.name, tensor.data_type, array.shape, array)
            for tensor, array in zip(tensors, arrays, strict=True)
        ]
    path = tmp_path / "model.onnx"
    external = storage == "external"
    onnx.save(model_of_weights(tensors), path, save_as_external_data=external, size_threshold=0)
    for actual, array in zip(back_end.run(path, [np.arange(count)[::-1]]), arrays, strict=True):
        assert_close(actual, array[::-1])


@pytest.mark.parametrize("indices", [[1, 5], [[0, 1], [1, 2]]], ids=["flat", "coordinates"])
def test_a_sparse_initializer(indices, back_end):
    model = parse("g (float[3] x) => (float[2, 3] y) { y = Add (x, w) }")
    values = numpy_helper.from_array(np.float32([10, 20]), "w")
    sparse = helper.make_sparse_tensor(values, numpy_helper.from_array(np.array(indices)), [2, 3])
    model.graph.sparse_initializer.append(sparse)
    assert back_end.run(model, [X])[0].tolist() == [[1, 8, 3], [1, -2, 23]]


@pytest.mark.products
def test_a_transpose_beside_a_product(check_shapes):
    a, b = sample(np.float32, 6, 6), sample(np.float32, 6, 6, seed=1)
    check_shapes(
        graph(f"t = Transpose <perm = {order}> (x1)  y0 = MatMul (x0, t)", [a, b], y, SUMMED)
        for order, y in [([0, 1], a @ b), ([1, 0], a @ b.T)]
    )


def test_shape_arithmetic_is_that_of_int64(check_shapes):
    """Sizes are computed on the host, by other code than tensors are."""
    x = np.zeros((7, 2), np.float32)
    sizes = np.array([-7, -2])
    prefix = "s = Shape (x0)  n = Neg (s)  k = Constant <value_ints = [3, -4]> ()"
    expected = {
        "Div (n, k)": np.array([-2, 0]),
        "Mod (n, k)": sizes % [3, -4],
        "Mod <fmod = 1> (n, k)": np.fmod(sizes, [3, -4]),
        "Max (n, k)": np.array([3, -2]),
        "Less (n, k)": np.array([True, False]),
        "ReduceProd (n)": np.array([14]),
        "Cast <to = 2> (n)": sizes.astype(np.uint8),
        "Cast <to = 1> (n)": sizes.astype(np.float32),
    }
    check_shapes(graph(f"{prefix}  y0 = {call}", [x], y) for call, y in expected.items())


@pytest.mark.products
def test_one_library_serves_many_shapes(target):
    model = """
        g (float[B, S, 8] x, float[8, 8] w) => (float[B, S, 8] y, float[B, 8] z) {
            q = MatMul (x, w)
            k = Transpose <perm = [0, 2, 1]> (x)
            scores = MatMul (q, k)
            weights = Softmax (scores)
            y = MatMul (weights, x)
            axes = Constant <value_ints = [1]> ()
            z = ReduceSum <keepdims = 0> (y, axes)
        }
    """
    library = target.load(model)
    w = sample(np.float32, 8, 8) / 8
    for batch, length in [(1, 1), (2, 17), (1, 64), (0, 5), (3, 0), (3, 7)]:
        x = sample(np.float32, batch, length, 8)
        powers = np.exp(widen(x) @ w @ x.swapaxes(1, 2))
        y = powers / powers.sum(-1, keepdims=True) @ x
        outputs = library.run([x, w])
        assert_close(outputs[0], np.float32(y), SUMMED)
        assert_close(outputs[1], np.float32(y.sum(1)), SUMMED)
        for threads in (1, 3) if isinstance(target, Cpu) else ():
            for actual, first in zip(library.run([x, w], threads=threads), outputs, strict=True):
                assert_close(actual, first)


def test_dynamic_sizes_broadcast_at_run_time(back_end):
    library = back_end.load("g (float[A, B] x, float[C, D] y) => (float[] z) { z = Sub (x, y) }")
    for lhs, rhs in [((2, 19), (2, 19)), ((1, 19), (3, 1)), ((3, 1), (1, 1)), ((1, 5), (0, 5))]:
        x, y = sample(np.float32, *lhs), sample(np.float32, *rhs, seed=1)
        assert_close(library.run([x, y])[0], x - y)
    with pytest.raises(LapidaryError):
        library.run([sample(np.float32, 2, 3), sample(np.float32, 2, 4)])


def test_sizes_and_bytes_at_one_address(back_end):
    """The host reads the fifth size from where the arena later has a tensor's fifth byte."""
    model = """g (float[5] sizes, float[n] x, float[1] a, float[5] b) => (y, z) {
        shape = Cast<to = 7>(sizes)
        y = Reshape(x, shape)
        joined = Concat<axis = 0>(a, b)
        z = Softmax(joined)
    }"""
    x = np.arange(6, dtype=np.float32)
    y, z = back_end.run(model, [np.float32([1, 2, 1, 3, 1]), x, x[:1], x[1:]])
    assert y.shape == (1, 2, 1, 3, 1)
    np.testing.assert_allclose(z, np.exp(x) / np.exp(x).sum(), rtol=1e-6)


def test_a_zero_that_is_computed_copies_a_size_of_an_empty_tensor(back_end):
    model = """g (float[0, 3, n] x) => (y) <int64[1] zero = {0}> {
        last = Shape<start = 2>(x)
        shape = Concat<axis = 0>(zero, last)
        y = Reshape(x, shape)
    }"""
    assert back_end.run(model, [np.zeros((0, 3, 0), np.float32)])[0].shape == (0, 3)
