"""An opset that is newer than this release knows."""

import numpy as np
import pytest
from onnx.defs import onnx_ml_opset_version, onnx_opset_version

from support import harness

NEWEST, NEWEST_ML = onnx_opset_version(), onnx_ml_opset_version()
X = np.float32([-1, 2])


def model(node="Relu", opset=NEWEST, ml=NEWEST_ML, inner=NEWEST):
    return f"""
        <ir_version: 10, opset_import: ["" : {opset}, "ai.onnx.ml" : {ml}, "my" : 7]>
        g (float[2] x) => (float[2] y) {{ y = {node} (x) }}
        <domain: "my", opset_import: ["" : {inner}]>
        F (x) => (y) {{ y = Relu (x) }}
    """


@pytest.mark.parametrize(
    ("text", "named", "y"),
    [
        (model(opset=NEWEST + 1), f"opset {NEWEST + 1},", [0, 2]),
        (model("my.F", inner=NEWEST + 1), f"opset {NEWEST + 1},", [0, 2]),
        (model("ai.onnx.ml.Binarizer", ml=NEWEST_ML + 1), "of ai.onnx.ml,", [0, 1]),
    ],
    ids=["model", "function", "other-domain"],
)
def test_is_rejected_unless_it_is_allowed(text, named, y):
    report = harness.rejection(text)
    assert named in report
    assert "--allow-newer-opset" in report
    assert harness.run(text, [X], "--allow-newer-opset")[0].tolist() == y


def test_a_domain_that_no_node_uses_does_not_matter():
    assert harness.run(model(ml=NEWEST_ML + 1), [X])[0].tolist() == [0, 2]
