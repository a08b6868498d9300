"""Collects the licences of the code in the packages, from the environment that built them."""

import importlib.metadata
import json
import shutil
import sys
from pathlib import Path

# gcc_impl has the static libstdc++ and libgcc.
FROM_CONDA = {"gcc_impl_linux-64", "libabseil", "libprotobuf", "lld", "llvmdev"}
FROM_CONDA |= {"mlir", "zlib", "zstd"}
# The compiler has ONNX's C++ sources, and its copy of ggml's codebooks. The others' headers are in
# the Python API's native module.
FROM_PIP = {"nanobind": "BSD-3-Clause", "numpy": "BSD-3-Clause", "onnx": "Apache-2.0 AND MIT"}
PIP_TEXTS = ("LICENSE", "LICENSE.txt", "NOTICE", "GGML_LICENSE")


def copy_texts(texts: list[Path], folder: Path) -> None:
    if not texts:
        sys.exit(f"no text of the licence of {folder.name} was found")
    folder.mkdir(parents=True)
    # Where names are alike, the one nearest the root is the package's own.
    for text in sorted(texts, key=lambda path: -len(path.parts)):
        shutil.copyfile(text, folder / text.name)


def add_licences(folder: Path) -> None:
    """Writes an index of the packages, and a folder of texts for each."""
    lines = []
    paths = Path(sys.prefix, "conda-meta").glob("*.json")
    records = {record["name"]: record for record in (json.loads(p.read_text()) for p in paths)}
    for name in FROM_CONDA:
        record = records[name]
        lines.append(f"{name} {record['version']}: {record['license']}\n")
        texts = [Path(sys.prefix, file) for file in record["files"] if "share/licenses/" in file]
        texts += Path(record["extracted_package_dir"], "info", "licenses").rglob("*")
        copy_texts([text for text in texts if text.is_file()], folder / name)
    for name, licence in FROM_PIP.items():
        package = importlib.metadata.distribution(name)
        lines.append(f"{name} {package.version}: {licence}\n")
        files = (file for file in package.files or () if file.name in PIP_TEXTS)
        copy_texts([Path(str(file.locate())) for file in files], folder / name)
    (folder / "index.txt").write_text("".join(sorted(lines)))
