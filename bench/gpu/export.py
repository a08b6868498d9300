"""Compiles the GPU benchmarks into a folder. Further options are for the compiler."""

import argparse
import io
import sys
import tempfile
import warnings
from pathlib import Path

import onnx
import torch

import precision
import toolchain
from gpu import manifest
from gpu.networks import NETWORKS

# By importance, since a run takes them in turn for as long as its time lasts.
BENCHMARKS = [
    "resnet50_float16_1",
    "bert_float16_1",
    "resnet50_float16_32",
    "bert_float16_32",
    "resnet50_float32_1",
    "bert_float32_1",
    "resnet50_float32_32",
    "bert_float32_32",
    "resnet18_float16_1",
    "minilm_float16_1",
]


def to_onnx(network: str, dtype: str, batch: int) -> onnx.ModelProto:
    file = io.BytesIO()
    module, inputs = NETWORKS[network].module(), tuple(NETWORKS[network].make_inputs(batch))
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        torch.onnx.export(module, inputs, file, dynamo=False, opset_version=17)
    model = onnx.load_from_string(file.getvalue())
    precision.convert(model, dtype)
    return model


def build(name: str, folder: Path, options: list[str]) -> manifest.Benchmark:
    network, dtype, batch = name.split("_")
    model = to_onnx(network, dtype, int(batch))
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch) / f"{name}.onnx"
        onnx.save(model, path)
        compiler = toolchain.lapidary()
        toolchain.run(compiler, "compile", path, "-o", folder, "--emit", "shared", *options)
    # TF32 keeps as many digits of its operands as float16 does.
    digits = "float16" if dtype == "float32" and "--tf32" in options else dtype
    return manifest.Benchmark(
        network, dtype, int(batch), options, precision.tolerance(model, digits)
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, allow_abbrev=False)
    parser.add_argument("folder", type=Path)
    parser.add_argument(
        "--benchmarks",
        type=lambda text: text.split(","),
        default=BENCHMARKS,
        metavar="A,B",
        help=f"NETWORK_DTYPE_BATCH, of the networks {', '.join(NETWORKS)}",
    )
    args, options = parser.parse_known_args()
    benchmarks = []
    for name in args.benchmarks:
        print(f"Compiling {name}", file=sys.stderr)
        benchmarks.append(build(name, args.folder, ["--target", "cuda", *options]))
    manifest.write(args.folder, benchmarks)


if __name__ == "__main__":
    main()
