"""The list of the compiled benchmarks in a folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

FILE = "manifest.json"
# For each `--precision` of a float32 model, the type that PyTorch runs in beside it.
PEER_DTYPES = {"bf16": "bfloat16", "int8": "float16"}


@dataclass(frozen=True)
class Benchmark:
    network: str
    # The model's type, or a key of PEER_DTYPES.
    arithmetic: str
    batch: int
    # The options that its library was compiled with.
    options: list[str]
    # As a share of an output's largest value.
    tolerance: float

    def __str__(self) -> str:
        return f"{self.network}_{self.arithmetic}_{self.batch}"

    @property
    def dtype(self) -> str:
        return "float32" if self.arithmetic in PEER_DTYPES else self.arithmetic

    @property
    def peer_dtype(self) -> str:
        return PEER_DTYPES.get(self.arithmetic, self.arithmetic)

    def library(self, folder: Path) -> Path:
        return folder / f"lib{self}.so"


def write(folder: Path, benchmarks: list[Benchmark]) -> None:
    (folder / FILE).write_text(json.dumps(list(map(asdict, benchmarks))))


def read(folder: Path) -> list[Benchmark]:
    return [Benchmark(**fields) for fields in json.loads((folder / FILE).read_text())]
