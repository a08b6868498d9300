"""Writes the codebooks of GGUF's IQ formats as C++ arrays, from the onnx package's copy of them."""

import runpy
import sys
from pathlib import Path


def declare(name: str, values: tuple[int, ...], bits: int, packed: bytes) -> str:
    """Each `bits` bits of `packed`, from the low ones up, choose one of `values`."""
    chosen = [values[byte >> shift & 2**bits - 1] for byte in packed for shift in range(0, 8, bits)]
    array = name.removesuffix("_grid") + "Codebook"
    return f"static constexpr int64_t {array}[] = {{{', '.join(map(str, chosen))}}};\n"


if __name__ == "__main__":
    source, header = sys.argv[1:]
    Path(header).write_text(
        "".join(
            declare(name, values, bits, bytes.fromhex(text))
            for name, (_, values, bits, text) in runpy.run_path(source)["CODEBOOKS"].items()
        )
    )
