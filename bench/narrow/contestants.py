"""Each engine in each of the precisions that it is measured in."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import report
import toolchain
from contest import Entry
from engines import Engine, OpenVino
from libraries import Libraries
from models import Model
from narrow import data_sets
from narrow.quantized import NNCF, ONNXRUNTIME, Quantized
from tensors import Tensors

TITLES = {"lapidary": "Lapidary", **report.PEERS}
WITHOUT_VNNI = "haswell"


@dataclass(frozen=True)
class Contestant:
    package: str
    precision: str
    # The tool whose model it runs, if not the float32 one.
    quantizer: str | None = None
    only_avx2: bool = False
    # For `--precision auto`.
    tolerance: float | None = None

    def __str__(self) -> str:
        tolerance = f" at {self.tolerance}" if self.tolerance else ""
        return f"{TITLES[self.package]} {self.precision}{tolerance}"

    @property
    def label(self) -> str:
        """Tells it from all others."""
        source = f" from {self.quantizer}" if self.quantizer else ""
        return f"{self}{source}{' on AVX2' * self.only_avx2}"

    def options(self, model: Model) -> list[str]:
        """For Lapidary's compiler."""
        if self.quantizer or self.precision == "float32":
            return []
        options = ["--precision", self.precision, "--json"]
        if self.precision != "bf16":
            options += ["--calibrate", str(data_sets.calibration_folder(model))]
        return options + (["--tolerance", str(self.tolerance)] if self.tolerance else [])

    def file(self, model: Model, libraries: Libraries) -> Path:
        source = Quantized.of(model, self.quantizer) if self.quantizer else model
        if self.package != "lapidary":
            return source.fetch().path
        cpu = WITHOUT_VNNI if self.only_avx2 else None
        return libraries.compile(source, *self.options(model), cpu=cpu)

    def entry(self, model: Model, libraries: Libraries) -> Entry:
        kind: Callable[[Path, Tensors, int], Engine] | None = None
        if self.package == "openvino":
            # Held to AVX2, it would still choose bf16, as it does on no CPU of that level.
            is_float32 = self.precision == "float32" or self.only_avx2
            hint = "f32" if is_float32 else "bf16" if self.precision == "bf16" else None
            kind = partial(OpenVino, precision=hint, only_avx2=self.only_avx2)
        return Entry(self.package, partial(self.file, model, libraries), kind)


def auto(tolerance: float) -> Contestant:
    return Contestant("lapidary", "auto", tolerance=tolerance)


def layer_precisions(library: Path) -> list[str]:
    """The precision of each layer, by the compiler's report."""
    choices: dict[str, Any] = json.loads(library.with_name(toolchain.REPORT).read_text())
    return [layer["precision"] for layer in choices["layers"]]


FULL, BF16, INT8 = (Contestant("lapidary", name) for name in ("float32", "bf16", "int8"))
QDQ = Contestant("lapidary", "int8", ONNXRUNTIME)
QDQ_ON_AVX2 = Contestant("lapidary", "int8", ONNXRUNTIME, only_avx2=True)

FLOAT32_PEERS = tuple(Contestant(package, "float32") for package in report.PEERS)
ONNXRUNTIME_INT8 = Contestant("onnxruntime", "int8", ONNXRUNTIME)
OPENVINO_INT8 = Contestant("openvino", "int8", NNCF)
OPENVINO_BF16 = Contestant("openvino", "bf16")
OPENVINO_QDQ = Contestant("openvino", "int8", ONNXRUNTIME)
OPENVINO_QDQ_ON_AVX2 = Contestant("openvino", "int8", ONNXRUNTIME, only_avx2=True)
