"""The models that the peers' quantizers make, which lie in the cache beside their originals."""

import subprocess
import sys
from pathlib import Path
from typing import Self

from command_line import log
from models import Model
from toolchain import ToolError

# Each stands where a model has its type.
ONNXRUNTIME, NNCF = "onnxruntime_int8", "nncf_int8"
# With the name that ONNX Runtime's optimizer has for each one's architecture.
TRANSFORMERS = {"minilm": "bert", "bert": "bert", "vit": "vit", "distilgpt2": "gpt2"}


class Quantized(Model):
    @classmethod
    def of(cls, model: Model, tool: str) -> Self:
        return cls(model.name, model.exporter, tool)

    @property
    def path(self) -> Path:
        """NNCF's are in OpenVINO's own format."""
        return super().path.with_suffix(".xml" if self.dtype == NNCF else ".onnx")

    def fetch(self) -> Self:
        if not self.path.exists():
            log(f"{self}: quantizing")
            command = sys.executable, "-m", "narrow.quantizers", self.name, self.dtype
            if status := subprocess.run(command, stdout=sys.stderr, check=False).returncode:
                raise ToolError(f"{self}: the quantizer exited with {status}")
        return self
