"""Each version of each operator, with all of its inputs and attributes, has a way to the newest.

The nodes' shapes and values are arbitrary, so most are rejected later on. None may cause a crash.
"""

import json
from collections import defaultdict

import numpy as np
import onnx
import pytest
from onnx import AttributeProto, helper, numpy_helper

from support.harness import lapidary, save

SAMPLES = {
    AttributeProto.INT: 1,
    AttributeProto.FLOAT: 1.0,
    AttributeProto.STRING: "FLOAT",
    AttributeProto.INTS: [1],
    AttributeProto.FLOATS: [1.0],
    AttributeProto.STRINGS: ["a"],
    AttributeProto.TENSOR: numpy_helper.from_array(np.float32([1])),
}

SCHEMAS = defaultdict(list)
for each in sorted(onnx.defs.get_all_schemas_with_history(), key=lambda schema: schema.name):
    SCHEMAS[each.domain, each.since_version].append(each)


def add_node(graph, schema):
    """Adds nothing for an operator that needs a subgraph, or a value that is no tensor."""
    spellings = [
        "tensor(float)" if "tensor(float)" in formal.types else max(formal.types)
        for formal in schema.inputs
    ]
    if any(a.required and a.type.value not in SAMPLES for a in schema.attributes.values()):
        return
    if not all(spelling.startswith("tensor") for spelling in spellings):
        return
    node = graph.node.add(op_type=schema.name, domain=schema.domain)
    for index, spelling in enumerate(spellings):
        node.input.append(f"{schema.name} input {index}")
        code = onnx.TensorProto.DataType.Value(spelling[len("tensor(") : -1].upper())
        graph.input.append(helper.make_tensor_value_info(node.input[-1], code, [2, 2]))
    for index in range(len(schema.outputs)):
        node.output.append(graph.output.add(name=f"{schema.name} output {index}").name)
    for name, attribute in schema.attributes.items():
        if attribute.default_value.type:
            node.attribute.append(attribute.default_value)
        elif attribute.type.value in SAMPLES:
            node.attribute.append(helper.make_attribute(name, SAMPLES[attribute.type.value]))


@pytest.mark.parametrize(("domain", "opset"), sorted(SCHEMAS))
def test_no_attribute_is_left_behind(domain, opset, tmp_path):
    graph = onnx.GraphProto(name="g")
    for schema in SCHEMAS[domain, opset]:
        add_node(graph, schema)
    # So that the model is rejected, whatever becomes of the nodes.
    graph.output.add(name="missing")
    model = helper.make_model(graph, opset_imports=[helper.make_opsetid(domain, opset)])
    report = json.loads(lapidary("check", save(model, tmp_path), "--json", status=1).stdout)
    assert [entry for entry in report["diagnostics"] if "no equivalent" in entry["message"]] == []
