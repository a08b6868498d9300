"""The cases of the onnx package's backend suite, which it makes in memory.

The suite's nine `real` cases have no data. They are the light models of the breadth set.
"""

import warnings
from dataclasses import dataclass
from fnmatch import fnmatch

import onnx
from onnx.backend.test.case import model as model_cases
from onnx.backend.test.case import node as node_cases

from support import harness
from support.binding import BFLOAT16
from support.targets import Arm
from support.tolerance import Tolerance
from support.values import Optional, Sequence, as_value, from_proto


@dataclass(frozen=True, eq=False)
class Case:
    name: str
    model: onnx.ModelProto
    inputs: list
    expected: list
    # That of the suite's own runner, which allows as much to integers too.
    tolerance: Tolerance

    def run(self, target):
        """Returns the outputs of `lapidary run` on the case's own model, where that can run."""
        if isinstance(target, Arm):
            return target.run(self.model, self.inputs)
        options = target.run_options
        return harness.run(self.model, self.inputs, *options, environment=target.environment)


def convert(value, declared):
    """The suite has a list for a sequence, and None for an empty optional."""
    match declared.WhichOneof("value"):
        case "sequence_type":
            element = declared.sequence_type.elem_type
            dtype = onnx.helper.tensor_dtype_to_np_dtype(element.tensor_type.elem_type)
            return Sequence([convert(item, element) for item in value], dtype)
        case "optional_type":
            element = declared.optional_type.elem_type
            if value is not None:
                return Optional(convert(value, element))
            is_sequence = element.HasField("sequence_type")
            tensor = element.sequence_type.elem_type if is_sequence else element
            dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.tensor_type.elem_type)
            return Optional(Sequence([], dtype) if is_sequence else dtype.type(), present=False)
    return from_proto(value) if isinstance(value, onnx.TensorProto) else as_value(value)


def adopt(case):
    [data], graph = case.data_sets, case.model.graph
    constants = {tensor.name for tensor in graph.initializer}
    fed = [port for port in graph.input if port.name not in constants]
    inputs, expected = (
        [convert(value, port.type) for value, port in zip(values, ports, strict=True)]
        for values, ports in zip(data, (fed, graph.output), strict=True)
    )
    # The suite's Attention rounds after each of its steps, so the runner allows bfloat16 2 ULP.
    is_coarse = case.name.startswith("test_attention") and expected[0].dtype == BFLOAT16
    tolerance = Tolerance(absolute=case.atol, relative=2**-6 if is_coarse else case.rtol)
    return Case(case.name, case.model, inputs, expected, tolerance)


def collect():
    with warnings.catch_warnings(action="ignore"):
        made = [*node_cases.collect_testcases(None), *model_cases.collect_testcases()]
    return sorted((adopt(case) for case in made if case.model), key=name_of)


def name_of(case):
    return case.name


CASES = collect()


def named(pattern):
    return [case for case in CASES if fnmatch(case.name, pattern)]


REJECTED = named("test_image_decoder_*")
# The expected outputs of these were drawn from numpy's random stream.
BERNOULLI = named("test_bernoulli*")
DROPOUT = [case for case in named("test_training_dropout*") if "zero_ratio" not in case.name]
# These cast floats that are out of range, for which the spec defines no result.
UNDEFINED = named("test_cast*_FLOAT*_to_*INT[24]*")

# What the rest expect is not what their models compute.
# Where the result is 0, these expect the rounding error of numpy's float32 transform: 1.9e-7.
MISROUNDED = named("test_dft_inverse") + named("test_dft_inverse_opset19")
# These expect what LogSoftmax gives, of bodies that take the logarithm of a sum that rounds to 1.
CANCELLED = [
    *named("test_logsoftmax_small_log_probability_*_expanded"),
    *named("test_logsoftmax_small_log_probability_*_expanded_ver18"),
]
# This expects the errors of a Softmax that rounds each of its steps to float16.
OVERROUNDED = named("test_attention_4d_causal_fp16_expanded")
# This counts as padding what a window of `ceil_mode` has beyond the padding. PyTorch and ONNX
# Runtime do not, and nor did the suite of ONNX 1.22.
MISCOUNTED = named("test_averagepool_3d_dilations_large_count_include_pad_is_1_ceil_mode_is_True")

EXCEPTIONS = {*REJECTED, *BERNOULLI, *DROPOUT, *UNDEFINED}
EXCEPTIONS |= {*MISROUNDED, *CANCELLED, *OVERROUNDED, *MISCOUNTED}
REPEATABLE = [case for case in CASES if case not in EXCEPTIONS]
