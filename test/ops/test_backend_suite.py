"""The cases of the onnx package's backend suite that use only operators which compile."""

from collections import defaultdict
from pathlib import Path

import onnx
import pytest
from onnx import helper, numpy_helper

from ops.cases import Case, Input, check, declare
from ops.numerics import DTYPES, Tolerance

LOWERED = """
    Abs Add And ArgMax ArgMin AveragePool BatchNormalization Cast CastLike Ceil Clip Concat Constant
    ConstantOfShape Conv Cos Div Dropout Equal Erf Exp Expand Flatten Floor Gather GatherElements
    GatherND Gelu Gemm GlobalAveragePool GlobalMaxPool Greater GreaterOrEqual GroupNormalization
    HardSigmoid HardSwish Identity IsInf IsNaN LayerNormalization LeakyRelu Less LessOrEqual Log
    LogSoftmax MatMul Max MaxPool Mean MeanVarianceNormalization Min Mod Mul Neg Not Or Pad Pow
    PRelu Range Reciprocal ReduceL2 ReduceLogSumExp ReduceMax ReduceMean ReduceMin ReduceProd
    ReduceSum Relu Reshape Resize Round Shape Sigmoid Sign Sin Size Slice Softmax Softplus Softsign
    Split Sqrt Squeeze Sub Sum Tanh Tile Transpose Trilu Unsqueeze Upsample Where Xor
"""
EXPANDED = """
    Attention BlackmanWindow Celu CenterCropPad Elu HammingWindow HannWindow Mish
    NegativeLogLikelihoodLoss ReduceL1 ReduceLogSum ReduceSumSquare RMSNormalization Selu Shrink
    SoftmaxCrossEntropyLoss Swish ThresholdedRelu
"""
OPERATORS = set(f"{LOWERED} {EXPANDED}".split())
PRODUCTS = {"Attention", "Conv", "Gemm", "MatMul"}

SUITE = Path(onnx.__file__).parent / "backend" / "test" / "data"
GROUPS = ["node", "pytorch-converted", "pytorch-operator", "simple"]
CASES_IN_A_MODEL = 40

# The suite's own tolerance. Its 16-bit results were rounded at each step of numpy's, where
# Lapidary rounds a sum or a function body once.
TOLERANCE = Tolerance(ulps=2, relative=1e-3, absolute=1e-7)


def is_plain(value):
    code = value.type.tensor_type.elem_type
    return code != 0 and helper.tensor_dtype_to_np_dtype(code) in DTYPES


def is_wanted(name, graph):
    # An expanded case repeats what the importer makes of the plain one, and Dropout in training
    # draws from numpy's random stream.
    return (
        "_expanded" not in name
        and "training_dropout" not in name
        and all(node.domain == "" and node.op_type in OPERATORS for node in graph.node)
        and all(map(is_plain, [*graph.input, *graph.output]))
    )


def find_batches():
    """Returns the folders of the cases, in lists that share an opset. Products are kept apart."""
    by_kind = defaultdict(list)
    for path in sorted(path for group in GROUPS for path in (SUITE / group).glob("*/model.onnx")):
        model = onnx.load(path)
        if is_wanted(path.parent.name, model.graph):
            has_products = any(node.op_type in PRODUCTS for node in model.graph.node)
            by_kind[model.opset_import[0].version, has_products].append(path.parent)
    return [
        pytest.param(
            folders[start : start + CASES_IN_A_MODEL],
            id=f"{opset}-{folders[start].name}",
            marks=[pytest.mark.products] if has_products else [],
        )
        for (opset, has_products), folders in sorted(by_kind.items())
        for start in range(0, len(folders), CASES_IN_A_MODEL)
    ]


def read_tensors(folder, kind):
    count = len(list(folder.glob(f"{kind}_*.pb")))
    return [
        numpy_helper.to_array(onnx.load_tensor(folder / f"{kind}_{i}.pb")) for i in range(count)
    ]


def find_axes(graph, opset):
    """Returns the names that nodes read as their `axes`, which have to be constants."""
    return {
        name
        for node in graph.node
        for name, formal in zip(
            node.input, onnx.defs.get_schema(node.op_type, opset).inputs, strict=False
        )
        if formal.name == "axes"
    }


def load_case(folder):
    model = onnx.load(folder / "model.onnx")
    graph, opset = model.graph, model.opset_import[0].version
    constants = {tensor.name for tensor in graph.initializer}
    names = [value.name for value in graph.input if value.name not in constants]
    axes = find_axes(graph, opset)

    del graph.input[:]
    inputs = []
    for name, array in zip(names, read_tensors(folder / "test_data_set_0", "input"), strict=True):
        if name in axes:
            graph.initializer.append(numpy_helper.from_array(array, name))
        else:
            graph.input.append(declare(name, array))
            inputs.append(Input(array))
    expected = read_tensors(folder / "test_data_set_0", "output")
    return Case(folder.name, graph, inputs, expected, TOLERANCE, opset)


@pytest.mark.parametrize("folders", find_batches())
def test_backend_cases(folders, back_end):
    check(map(load_case, folders), back_end)
