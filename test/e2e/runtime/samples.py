"""Small models that the tests of libraries, commands and apps share."""

from itertools import pairwise

import numpy as np
from onnx import ModelProto, TensorProto, helper, numpy_helper

from support.harness import make_model, parse

DIVIDE = "divide (float[n] x, float[n] y) => (float[n] z) { z = Div(x, y) }"
CACHE = """cache (float[n] past, float[1] token) => (float[m] present) {
    present = Concat<axis = 0>(past, token)
}"""
# With STATES, a session keeps the tokens that it has seen, and their number.
STEPS = """steps (float[2, 1] token, float[2, n] past, int64[1] count)
        => (float[2, 1] sum, float[2, m] present, int64[1] next) <int64[1] one = {1}> {
    present = Concat<axis = 1>(past, token)
    sum = ReduceSum(present, one)
    next = Add(count, one)
}"""
STATES = "--state", "past=present", "--state", "count=next"

# Conversions and math for which LLVM would call the helpers of a compiler's runtime.
HELPER_PRONE = """
g (float16[n] h, bfloat16[n] b, double[n] d, int64[n] i, float[n, 64] m)
    => (float16[n] h2, bfloat16[n] b2, float16[n] h3, double[n] d2, int64[n] i2, float[n, 64] m2) {
    h2 = Mul(h, h)
    b2 = Add(b, b)
    h3 = Cast<to = 10>(d)
    d2 = Erf(d)
    i2 = Div(i, i)
    m2 = Softmax(m)
}"""

# Every function of the runtime that works on strings.
TEXTUAL = """
<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
g (string[n] x) => (string[m] sorted, bool[n, k] matches, string[n, t] tokens) {
    joined = StringConcat(x, x)
    numbers = Cast<to = 11>(joined)
    texts = Cast<to = 8>(numbers)
    lower = StringNormalizer<case_change_action = "LOWER">(texts)
    sorted = Unique(lower)
    pieces, counts = StringSplit(x)
    matches = RegexFullMatch<pattern = "a+">(pieces)
    tokens = com.microsoft.Tokenizer<mark = 0, mincharnum = 1, pad_value = "", tokenexp = "a">(x)
}"""

# Names that would end a comment or a string, or clash, in some generated source.
ODD_NAMES = ["*/ x /*", "a??/", "a\\", "line\n#error", "int", "class", "a.b", "a/b", "a_b_2"]
ODD_NAMES += ["session", "status", "NULL", "%n{0}", "\N{RIGHT-TO-LEFT OVERRIDE}", "\N{SNOWMAN}"]
ODD_NAMES += ["A.B", "%%RUN%%", '"""', "{$ERROR}", "\N{LINE SEPARATOR}", "x" * 300]


# What `with_metadata` gives a model, but for its properties.
METADATA_FIELDS = {
    "producer_name": "maker",
    "producer_version": "1.2",
    "graph_name": "main",
    "domain": "org.example",
    "description": "h\N{LATIN SMALL LETTER E WITH ACUTE}llo\0!",
    "graph_description": "of the graph",
    "version": -(2**40),
}


def with_metadata(text):
    """Gives a model every field, a repeated key, zero bytes, and a byte that is no UTF-8."""
    model = parse(text)
    model.producer_name, model.producer_version, model.model_version = "maker", "1.2", -(2**40)
    model.domain, model.doc_string = "org.example", "h\N{LATIN SMALL LETTER E WITH ACUTE}llo\0!"
    model.graph.name, model.graph.doc_string = "main", "of the graph"
    for key, value in [("labels", "old"), ("raw\0key", "a\0@@"), ("", ""), ("labels", "cat\ndog")]:
        model.metadata_props.add(key=key, value=value)
    return ModelProto.FromString(model.SerializeToString().replace(b"a\0@@", b"a\0\xffz"))


def perceptron(widths=(32, 64, 64, 4)):
    random = np.random.default_rng(0)
    nodes, weights, value = [], [], "x"
    for layer, shape in enumerate(pairwise(widths)):
        matrix = random.standard_normal(shape, np.float32)
        weights.append(numpy_helper.from_array(matrix, f"w{layer}"))
        nodes += [
            helper.make_node("MatMul", [value, f"w{layer}"], [f"p{layer}"], f"product{layer}"),
            helper.make_node("Relu", [f"p{layer}"], [f"a{layer}"], f"activation{layer}"),
        ]
        value = f"a{layer}"
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, [1, widths[0]])]
    outputs = [helper.make_tensor_value_info(value, TensorProto.FLOAT, [1, widths[-1]])]
    return make_model(helper.make_graph(nodes, "perceptron", inputs, outputs, weights))
