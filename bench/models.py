"""Fetches or exports the benchmark models into the cache, and prints their paths.

A model lies at $LAPIDARY_CACHE/models/NAME/EXPORTER/NAME.onnx, with its sample inputs beside it
in test_data_set_0/. Its 16-bit versions are in EXPORTER-float16/ and EXPORTER-bfloat16/. Those of
the breadth set have their expected outputs there too. Delete a directory to have it made again.
"""

import argparse
import shutil
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import onnx

import breadth
import precision
import tensors
import wider
from cache import cache_directory, staged
from tensors import Tensors

SPEED_SET = (
    "resnet18",
    "resnet50",
    "mobilenetv2",
    "efficientnet_b0",
    "yolov8n",
    "minilm",
    "bert",
    "vit",
    "distilgpt2",
)
# The speed set, with trained weights in place of seeded ones wherever the hub has them.
PRECISION_SET = tuple(
    f"{name}_timm" if name in ("mobilenetv2", "efficientnet_b0") else name for name in SPEED_SET
)
# The functions of derived.py, and the tools that they use.
DERIVED = {
    "resnet50_int8": "onnxruntime",
    "minilm_int8": "onnxruntime",
    "minilm_fixed": "edited",
    "boosted_trees": "skl2onnx",
}
TIMED_SET = (*SPEED_SET, "resnet50_batch8", "perceptron", *DERIVED)
LANGUAGE_SET = (
    "smollm2_genai",
    "llama_1b_genai",
    "smollm2_optimum",
    "whisper_merged",
    "whisper_merged_int8",
)
OPEN_SET = (
    *(f"{name}_open" if name in wider.OPENED else name for name in SPEED_SET),
    "unet",
    "rapidocr_detector",
)
LAYERS_SET = "swin_t", "resnext50_32x4d", "r3d_18", "bidirectional_lstm", "super_resolution"
NARROW_SET = (
    "mlp_qdq_int4",
    "mlp_qdq_int8",
    "resnet50_int8",
    "minilm_int8",
    "whisper_merged_int8",
    "smollm2_genai",
    "llama_1b_genai",
)
BREADTH_SET = tuple(breadth.RECIPES)
NAMES = tuple(dict.fromkeys([*TIMED_SET, *PRECISION_SET, *BREADTH_SET, *wider.RECIPES]))
# By the last word of a name, for the models that are not float32.
PRECISIONS = {"int8": "int8", "int4": "int4", "4bit": "int4", "genai": "int4", "fused": "float16"}
EXPORTERS = ("torchscript", "dynamo")
MINILM_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
DATA_SET = "test_data_set_0"


@dataclass(frozen=True)
class Model:
    name: str
    exporter: str  # One of EXPORTERS, "published", or the tool that made it.
    dtype: str = "float32"

    def __str__(self) -> str:
        return f"{self.name}-{self.version}"

    @property
    def version(self) -> str:
        return self.exporter if self.dtype == "float32" else f"{self.exporter}-{self.dtype}"

    @property
    def original(self) -> "Model":
        """The float32 model that this one is converted from."""
        return replace(self, dtype="float32")

    @property
    def path(self) -> Path:
        return cache_directory() / "models" / self.name / self.version / f"{self.name}.onnx"

    @property
    def data_set(self) -> Path:
        return self.path.parent / DATA_SET

    @property
    def precision(self) -> str:
        """That of the file's weights, as every engine is given them."""
        return PRECISIONS.get(self.name.rpartition("_")[2], self.dtype)

    @property
    def tolerance(self) -> float:
        """In a quantized model, one rounding that goes the other way changes all that follow."""
        return 0.1 if self.name.endswith(("_int8", "_int4", "_genai")) else tensors.TOLERANCE

    def inputs(self) -> Tensors:
        return tensors.load(self.data_set, "input")

    def file_size(self) -> int:
        """In bytes, external data included."""
        return sum(file.stat().st_size for file in self.path.parent.glob(f"{self.path.name}*"))

    def fetch(self) -> "Model":
        """Fills the cache if need be, in a child process so that PyTorch stays out of this one."""
        if not self.path.exists():
            exporter = ["--exporter", self.exporter] if self.exporter in EXPORTERS else []
            command = [sys.executable, __file__, self.name, *exporter, "--dtype", self.dtype]
            subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
        return self


def select(
    names: Iterable[str], exporters: Sequence[str] = EXPORTERS, dtypes: Sequence[str] = ("float32",)
) -> list[Model]:
    """Each named model from each exporter, in each type. Some come from one source only."""
    sources = {name: [recipe.source] for name, recipe in breadth.RECIPES.items()}
    sources |= {name: [source] for name, (source, _) in wider.RECIPES.items()}
    sources |= {name: [source] for name, source in {"minilm": "published", **DERIVED}.items()}
    return [
        Model(name, exporter, dtype)
        for name in names
        for exporter in sources.get(name, exporters)
        for dtype in dtypes
    ]


def parse_names(text: str, choices: Sequence[str] = NAMES) -> list[str]:
    """An argparse type: model names with commas between them."""
    names = text.split(",")
    for name in names:
        if name not in choices:
            raise argparse.ArgumentTypeError(f"no model '{name}'; choose from {', '.join(choices)}")
    return names


def download_minilm(path: Path) -> Tensors:
    from huggingface_hub import hf_hub_download

    import samples

    shutil.copyfile(hf_hub_download(MINILM_REPOSITORY, "onnx/model.onnx"), path)
    return samples.encoder_inputs(MINILM_REPOSITORY, 1, 128)


def convert(model: Model, path: Path) -> Tensors:
    original = model.original.fetch()
    proto = onnx.load(original.path)
    precision.convert(proto, model.dtype)
    onnx.save(proto, path)
    return {name: precision.narrow(x, model.dtype) for name, x in original.inputs().items()}


def create(model: Model) -> None:
    with staged(model.path.parent) as directory:
        path = directory / model.path.name
        if model.name in breadth.RECIPES:
            inputs = breadth.make(model.name, path, directory / DATA_SET)
        elif model.name in wider.RECIPES:
            inputs = wider.make(model.name, path)
        elif model.name in DERIVED:
            import derived

            inputs = getattr(derived, model.name)(path)
        elif model != model.original:
            inputs = convert(model, path)
        elif model.exporter == "published":
            inputs = download_minilm(path)
        else:
            import exporting
            import networks

            inputs = exporting.export(networks.BUILDERS[model.name], path, model.exporter)
        tensors.save(directory / DATA_SET, "input", inputs)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "names", nargs="*", type=parse_names, help=f"default: all of {', '.join(NAMES)}"
    )
    parser.add_argument("--exporter", choices=EXPORTERS, help="default: both")
    parser.add_argument("--dtype", choices=precision.DTYPES, default="float32")
    args = parser.parse_args()
    names = [name for group in args.names for name in group] or NAMES
    for model in select(names, [args.exporter] if args.exporter else EXPORTERS, [args.dtype]):
        if not model.path.exists():
            print(f"Preparing {model}", file=sys.stderr)
            create(model)
        print(model.path, flush=True)


if __name__ == "__main__":
    main()
