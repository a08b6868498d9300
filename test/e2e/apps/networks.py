"""Small models with the inputs and outputs that the programs here and the examples expect."""

from pathlib import Path

import numpy as np
import onnxruntime
from onnx import TensorProto, helper, numpy_helper

from e2e.runtime.samples import ODD_NAMES
from support.harness import make_model, parse, save

PROGRAMS = Path(__file__).parent / "programs"

# For the programs that test a binding: a port of each kind, with awkward names.
MIXED = """<ir_version: 10, opset_import: ["" : 21, "ai.onnx.ml" : 3]>
mixed (float[n] x, float[n] X, string[k] texts, uint16[m] counts, float scale)
    => (float[n] ratio, string[k] doubled, uint16[m] same, int4[n] nibbles, seq(float[]) pieces,
        seq(map(string, float)) named) <float scale = {1}> {
    scaled = Mul(x, scale)
    ratio = Div(scaled, X)
    doubled = StringConcat(texts, texts)
    same = Identity(counts)
    nibbles = Cast<to = 22>(x)
    pieces = SequenceConstruct(x, X)
    table = Constant<value = float[1, 2] {0.25, 0.75}>()
    named = ai.onnx.ml.ZipMap<classlabels_strings = ["no", "yes"]>(table)
}"""


def odd_names():
    ports = [helper.make_tensor_value_info(odd, TensorProto.FLOAT, [odd]) for odd in ODD_NAMES]
    return make_model(helper.make_graph([], "g", ports, ports))


def with_weights(text, **weights):
    """Adds seeded weights, each given as its deviation and its shape."""
    model, random = parse(text), np.random.default_rng(0)
    for name, (deviation, *shape) in weights.items():
        values = random.normal(0, deviation, shape).astype(np.float32)
        model.graph.initializer.append(numpy_helper.from_array(values, name))
    return model


def classifier():
    text = """g (float[1, 3, 224, 224] x) => (float[1, 1000] logits) {
        patches = Conv<strides = [4, 4]>(x, first)
        active = Relu(patches)
        mixed = Conv<pads = [1, 1, 1, 1]>(active, second)
        pooled = GlobalMaxPool(mixed)
        row = Flatten(pooled)
        logits = MatMul(row, last)
    }"""
    return with_weights(
        text, first=(0.2, 32, 3, 4, 4), second=(0.1, 32, 32, 3, 3), last=(0.1, 32, 1000)
    )


def detector():
    text = """g (float[1, 3, 640, 640] images) => (float[1, 7, 400] boxes) {
        cells = Conv<strides = [32, 32]>(images, filters)
        shape = Constant<value = int64[3] {1, 7, 400}>()
        columns = Reshape(cells, shape)
        fractions = Sigmoid(columns)
        sizes = Constant<value = float[7, 1] {640, 640, 300, 300, 1, 1, 1}>()
        boxes = Mul(fractions, sizes)
    }"""
    return with_weights(text, filters=(0.3, 7, 3, 9, 2))


def save_huge_table(size, folder):
    """Looks a number up in a table that starts and ends with 7. Its file is sparse."""
    with (folder / "data").open("wb") as file:
        for place in (0, size - 1):
            file.seek(4 * place)
            file.write(np.float32(7).tobytes())
    model = parse("g (float[3] x) => (float[3] y) { i = Cast<to = 7>(x)  y = Gather(table, i) }")
    table = model.graph.initializer.add(name="table", data_type=TensorProto.FLOAT, dims=[size])
    table.data_location = TensorProto.EXTERNAL
    table.external_data.add(key="location", value="data")
    return save(model, folder, "net")


def oracle_of(model):
    session = onnxruntime.InferenceSession(model.SerializeToString())
    return lambda x: session.run(None, {model.graph.input[0].name: x})[0]


def check_evaluation(model, folder, run):
    """`run` is given the two files of programs/evaluate.c. Returns what that printed."""
    shape = [size.dim_value for size in model.graph.input[0].type.tensor_type.shape.dim]
    x = np.random.default_rng(1).normal(size=shape).astype(np.float32)
    x.tofile(folder / "x.bin")
    (folder / "y.bin").unlink(missing_ok=True)
    printed = run(folder / "x.bin", folder / "y.bin").strip()
    assert printed.startswith("level"), printed
    expected = oracle_of(model)(x).ravel()
    tolerance = 1e-4 * abs(expected).max()
    np.testing.assert_allclose(np.fromfile(folder / "y.bin", np.float32), expected, atol=tolerance)
    return printed
