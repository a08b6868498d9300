"""Quantizes a model with a peer's own tool, as that tool's guide recommends for its kind."""

import argparse
import tempfile
from collections.abc import Callable
from pathlib import Path
from types import SimpleNamespace

import onnx

import models
import tensors
from cache import staged
from engines import import_engine
from models import Model
from narrow import data_sets
from narrow.quantized import NNCF, ONNXRUNTIME, TRANSFORMERS, Quantized


def with_onnxruntime(model: Model, path: Path) -> None:
    """Static QDQ for a CNN. A transformer has its attention fused, and is quantized dynamically.

    Weights are scaled for each channel. Unsigned activations are the fastest form on x86, and an
    embedding stays float32, as to quantize it would add error and no speed.
    """
    import_engine("onnxruntime")
    from onnxruntime import quantization
    from onnxruntime.transformers.optimizer import optimize_model

    with tempfile.TemporaryDirectory() as scratch:
        prepared = Path(scratch) / path.name
        if architecture := TRANSFORMERS.get(model.name):
            fused = optimize_model(str(model.path), architecture, opt_level=1)
            fused.save_model_to_file(str(prepared))
            quantization.quantize_dynamic(
                prepared,
                path,
                op_types_to_quantize=["MatMul", "Attention"],
                per_channel=True,
                weight_type=quantization.QuantType.QInt8,
                extra_options={"DefaultTensorType": onnx.TensorProto.FLOAT},
            )
            return
        # The preprocessing loses track of external data. The shapes are fixed, and not symbolic.
        onnx.save(onnx.load(model.path), prepared)
        quantization.quant_pre_process(prepared, prepared, skip_symbolic_shape=True)
        inputs = iter(data_sets.calibration_inputs(model))
        quantization.quantize_static(
            prepared,
            path,
            SimpleNamespace(get_next=lambda: next(inputs, None)),
            quant_format=quantization.QuantFormat.QDQ,
            per_channel=True,
            activation_type=quantization.QuantType.QUInt8,
            weight_type=quantization.QuantType.QInt8,
        )


def with_nncf(model: Model, path: Path) -> None:
    """Its defaults, which for a transformer include SmoothQuant."""
    openvino, nncf = import_engine("openvino"), import_engine("nncf")
    inputs = data_sets.calibration_inputs(model)
    quantized = nncf.quantize(
        openvino.Core().read_model(model.path),
        nncf.Dataset(inputs),
        subset_size=len(inputs),
        model_type=nncf.ModelType.TRANSFORMER if model.name in TRANSFORMERS else None,
    )
    openvino.save_model(quantized, path, compress_to_fp16=False)


TOOLS: dict[str, Callable[[Model, Path], None]] = {ONNXRUNTIME: with_onnxruntime, NNCF: with_nncf}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=models.PRECISION_SET)
    parser.add_argument("tool", choices=TOOLS)
    args = parser.parse_args()
    [model] = models.select([args.name], ["dynamo"])
    path = Quantized.of(model.fetch(), args.tool).path
    with staged(path.parent) as directory:
        TOOLS[args.tool](model, directory / path.name)
        inputs = tensors.load(data_sets.held_out_sets(model)[0], "input")
        tensors.save(directory / models.DATA_SET, "input", inputs)


if __name__ == "__main__":
    main()
