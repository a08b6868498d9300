"""Packs a build as a relocatable archive and as a conda package, and prints their paths.

Both hold the tree of `cmake --install`. That needs only glibc, so the conda package depends on
nothing else, and installs beside any LLVM, ONNX or protobuf.
"""

import argparse
import hashlib
import importlib.metadata
import json
import shutil
import subprocess
import sys
import tempfile
import zipfile
from collections.abc import Iterable
from pathlib import Path

SUMMARY = "An ahead-of-time compiler from ONNX models to native libraries"
LICENCE = "Apache-2.0"
# Its code is inside the compiler: libdevice, and the linker.
LINKED_IN = ("cuda-nvvm-tools", "lld")


def add_licences(tree: Path) -> None:
    """Lists the packages whose code is in `tree`, with the texts of their licences."""
    bundled = {f"lib/{file.name}" for file in (tree / "lib" / "lapidary").iterdir()}
    folder = tree / "share" / "doc" / "lapidary" / "licenses"
    folder.mkdir()
    lines = []
    for path in sorted(Path(sys.prefix, "conda-meta").glob("*.json")):
        record = json.loads(path.read_text())
        if record["name"] in LINKED_IN or bundled.intersection(record["files"]):
            lines.append(f"{record['name']} {record['version']}: {record['license']}\n")
            texts = Path(record["extracted_package_dir"], "info", "licenses")
            if texts.is_dir():
                shutil.copytree(texts, folder / record["name"])
    # pip installs this one. The compiler has its C++ sources, and its copy of ggml's codebooks.
    onnx = importlib.metadata.distribution("onnx")
    lines.append(f"onnx {onnx.version}: Apache-2.0 AND MIT\n")
    (folder / "onnx").mkdir()
    for file in onnx.files or ():
        if file.name in ("LICENSE", "NOTICE", "GGML_LICENSE"):
            shutil.copy(str(file.locate()), folder / "onnx")
    (folder / "index.txt").write_text("".join(lines))


def tar(archive: Path, compressor: str, folder: Path, names: Iterable[str], *flags: str) -> None:
    command = ["tar", "--create", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]
    command += [f"--file={archive}", f"--use-compress-program={compressor}", *flags, *names]
    subprocess.run(command, cwd=folder, check=True)


def describe_file(tree: Path, file: Path) -> dict[str, str | int]:
    data = file.read_bytes()
    return {
        "_path": str(file.relative_to(tree)),
        "path_type": "softlink" if file.is_symlink() else "hardlink",
        "sha256": hashlib.sha256(data).hexdigest(),
        "size_in_bytes": len(data),
    }


def make_conda_package(tree: Path, version: str, scratch: Path) -> Path:
    stem = f"lapidary-{version}-0"
    files = [describe_file(tree, file) for file in sorted(tree.rglob("*")) if file.is_file()]
    index = {"name": "lapidary", "version": version, "build": "0", "build_number": 0}
    index |= {"subdir": "linux-64", "depends": ["__glibc >=2.28"], "license": LICENCE}
    info = scratch / "info"
    info.mkdir()
    (info / "index.json").write_text(json.dumps(index))
    (info / "about.json").write_text(json.dumps({"summary": SUMMARY, "license": LICENCE}))
    (info / "paths.json").write_text(json.dumps({"paths": files, "paths_version": 1}))
    names = [str(file["_path"]) for file in files]
    (info / "files").write_text("".join(f"{name}\n" for name in names))

    package = scratch / f"{stem}.conda"
    with zipfile.ZipFile(package, "w") as archive:
        archive.writestr("metadata.json", json.dumps({"conda_pkg_format_version": 2}))
        for part, folder, members in (("pkg", tree, names), ("info", scratch, ["info"])):
            packed = scratch / f"{part}-{stem}.tar.zst"
            tar(packed, "zstd -T0", folder, members)
            archive.write(packed, packed.name)
    return package


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build that has the compiler")
    parser.add_argument("output", type=Path, help="the folder for the two files")
    args = parser.parse_args()
    banner = subprocess.check_output([args.build / "bin" / "lapidary", "--version"], text=True)
    version = banner.split()[1]

    args.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.output) as directory:
        scratch = Path(directory).resolve()
        tree = scratch / f"lapidary-{version}"
        install = ["cmake", "--install", args.build, "--prefix", tree, "--strip"]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        add_licences(tree)
        archive = scratch / f"{tree.name}-linux-x86_64.tar.gz"
        tar(archive, "gzip -4", scratch, [tree.name])
        for file in (archive, make_conda_package(tree, version, scratch)):
            print(file.replace(args.output / file.name))


if __name__ == "__main__":
    main()
