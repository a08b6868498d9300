"""The schemas of ONNX Runtime's own operators are those of the installed package."""

import json

import numpy as np
import onnx
import pytest
from onnx import helper
from onnxruntime.capi.onnxruntime_pybind11_state import get_all_operator_schema

from support.harness import lapidary

THEIRS = {(schema.domain, schema.name): schema for schema in get_all_operator_schema()}
SPELLINGS = {"float": "float32", "double": "float64"}
# It lists these, but has no kernel for them.
UNUSED_TYPES = {"FusedGemm": {"int32", "int64", "uint32", "uint64"}}


@pytest.fixture(scope="module")
def pairs():
    """Our form of each operator, with their schema."""
    found = [
        (entry["forms"][-1], THEIRS[entry["domain"], entry["name"]])
        for entry in json.loads(lapidary("ops", "--json").stdout)
        if entry["domain"] == "com.microsoft" or entry["name"] == "SimplifiedLayerNormalization"
    ]
    assert {"GroupQueryAttention", "MatMulNBits"} <= {schema.name for _, schema in found}
    return found


def test_inputs_and_outputs(pairs):
    for form, schema in pairs:
        types = {name: set(p["types"]) for p in form["parameters"] for name in p["values"]}
        for side in ("inputs", "outputs"):
            formals = getattr(schema, side)
            assert len(form[side]) == len(formals), schema.name
            for ours, theirs in zip(form[side], formals, strict=True):
                where = schema.name, theirs.name
                assert ours["name"].lower() == theirs.name.lower(), where
                assert ours["variadic"] == (theirs.option.name == "Variadic"), where
                assert not ours["required"] or theirs.option.name != "Optional", where
                elements = (name.removeprefix("tensor(")[:-1] for name in theirs.types)
                wanted = {SPELLINGS.get(name, name) for name in elements}
                assert wanted - UNUSED_TYPES.get(schema.name, set()) <= types[ours["name"]], where


def test_attributes(pairs):
    for form, schema in pairs:
        assert form["attributes"].keys() == schema.attributes.keys(), schema.name
        for name, theirs in schema.attributes.items():
            ours, where = form["attributes"][name], (schema.name, name)
            assert ours["type"] == theirs.type.name.lower(), where
            assert ours["required"] == theirs.required, where
            # Where the schema has no default, the kernel has.
            if theirs._default_value:
                default = onnx.AttributeProto.FromString(theirs._default_value)
                if default.type == onnx.AttributeProto.FLOAT:
                    assert np.float32(ours["default"]) == np.float32(default.f), where
                elif default.type == onnx.AttributeProto.STRING:
                    assert ours["default"] == default.s.decode(), where
                elif default.type:
                    assert ours["default"] == helper.get_attribute_value(default), where
