"""`lapidary ops`, and the page that it generates."""

import json

import onnx
import pytest

from support.harness import ROOT, lapidary


@pytest.fixture(scope="module")
def table():
    entries = json.loads(lapidary("ops", "--json").stdout)
    return {(entry["domain"], entry["name"]): entry for entry in entries}


def form_in(entry, opset):
    (form,) = (f for f in entry["forms"] if f["first_opset"] <= opset <= f["last_opset"])
    return form


def test_the_page_is_up_to_date():
    page = (ROOT / "docs" / "operators.md").read_text()
    if page != lapidary("ops", "--markdown").stdout:
        pytest.fail("the page is stale: run build/bin/lapidary ops --markdown > docs/operators.md")


def test_every_version_of_every_standard_operator_compiles_but_one(table):
    rejected = {
        schema.name
        for schema in onnx.defs.get_all_schemas_with_history()
        if form_in(table[schema.domain, schema.name], schema.since_version)["targets"]
        != ["x86-64", "aarch64", "cuda"]
    }
    assert rejected == {"ImageDecoder"}


def test_no_type_of_a_schema_is_missing(table):
    for schema in onnx.defs.get_all_schemas_with_history():
        form = form_in(table[schema.domain, schema.name], schema.since_version)
        formals = {formal.name: formal for formal in (*schema.inputs, *schema.outputs)}
        for parameter in form["parameters"]:
            allowed = formals[parameter["values"][0]].types
            assert len(parameter["types"]) == len(allowed), (schema.name, schema.since_version)


def test_one_operator_shows_each_of_its_forms():
    assert lapidary("ops", "Scale").stdout.splitlines()[2:4] == [
        f"  opset 1-{onnx.defs.onnx_opset_version()}",
        "    input, output: float16, float32, float64",
    ]
    text = lapidary("ops", "Upsample").stdout
    assert "  opset 7-8\n" in text
    assert "Compiled as Resize." in text


def test_a_rejected_operator_has_a_way_out():
    text = lapidary("ops", "ImageDecoder").stdout
    assert "does not compile" in text
    assert "--extern-op ImageDecoder=SYMBOL" in text


def test_a_misspelt_operator_is_wrong_usage():
    assert "did you mean 'Softmax'" in lapidary("ops", "SoftMax", status=2).stderr
