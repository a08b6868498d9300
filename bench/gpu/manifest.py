"""The list of the compiled benchmarks in a folder."""

import json
from dataclasses import asdict, dataclass
from pathlib import Path

FILE = "manifest.json"


@dataclass(frozen=True)
class Benchmark:
    network: str
    dtype: str
    batch: int
    # The options that its library was compiled with.
    options: list[str]
    # As a share of an output's largest value.
    tolerance: float

    def __str__(self) -> str:
        return f"{self.network}_{self.dtype}_{self.batch}"

    def library(self, folder: Path) -> Path:
        return folder / f"lib{self}.so"


def write(folder: Path, benchmarks: list[Benchmark]) -> None:
    (folder / FILE).write_text(json.dumps(list(map(asdict, benchmarks))))


def read(folder: Path) -> list[Benchmark]:
    return [Benchmark(**fields) for fields in json.loads((folder / FILE).read_text())]
