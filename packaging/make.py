"""Packs a build as a relocatable archive, a conda package and a wheel, and prints their paths.

All hold one tree, which needs only glibc. So the conda package depends on nothing else, and
installs beside any LLVM, ONNX or protobuf. In the wheel, the tree is in the Python package.
"""

import argparse
import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
import tomllib
import zipfile
from collections.abc import Iterable
from pathlib import Path

from licences import add_licences

ROOT = Path(__file__).resolve().parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
VERSION, SUMMARY, LICENCE = PROJECT["version"], PROJECT["description"], PROJECT["license"]
WHEEL_TAG = "cp310-abi3-manylinux_2_28_x86_64"


def run(*command: str | Path, folder: Path = ROOT) -> None:
    subprocess.run(command, cwd=folder, check=True, stdout=subprocess.DEVNULL)


def install(build: Path, component: str, prefix: Path) -> None:
    run("cmake", "--install", build, "--component", component, "--prefix", prefix, "--strip")


def tar(archive: Path, compressor: str, folder: Path, names: Iterable[str]) -> None:
    command = ["tar", "--create", "--sort=name", "--owner=0", "--group=0", "--numeric-owner"]
    command += [f"--file={archive}", f"--use-compress-program={compressor}", *names]
    run(*command, folder=folder)


def make_archive(tree: Path, scratch: Path) -> Path:
    archive = scratch / f"{tree.name}-linux-x86_64.tar.gz"
    tar(archive, "gzip", tree.parent, [tree.name])
    return archive


def describe_file(tree: Path, file: Path) -> dict[str, str | int]:
    data = file.read_bytes()
    return {
        "_path": str(file.relative_to(tree)),
        "path_type": "hardlink",
        "sha256": hashlib.sha256(data).hexdigest(),
        "size_in_bytes": len(data),
    }


def make_conda_package(tree: Path, scratch: Path) -> Path:
    stem = f"lapidary-{VERSION}-0"
    files = [describe_file(tree, file) for file in sorted(tree.rglob("*")) if file.is_file()]
    index = {"name": "lapidary", "version": VERSION, "build": "0", "build_number": 0}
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


def make_wheel(build: Path, tree: Path, scratch: Path) -> Path:
    root = scratch / "wheel"
    shutil.copytree(tree, root / "lapidary_onnx")
    install(build, "wheel", root)
    with tempfile.TemporaryDirectory(dir=scratch) as folder:
        setup = [sys.executable, "-c", "import setuptools; setuptools.setup()", "--quiet"]
        run(*setup, "dist_info", "--output-dir", folder)
        [written] = Path(folder).glob("*.dist-info")
        info = written.rename(root / written.name)
    shutil.copytree(tree / "share/doc/lapidary/licenses", info / "licenses" / "bundled")
    fields = ["Wheel-Version: 1.0", "Generator: lapidary", "Root-Is-Purelib: false"]
    (info / "WHEEL").write_text("\n".join([*fields, f"Tag: {WHEEL_TAG}", ""]))
    run(sys.executable, "-m", "wheel", "pack", root, "--dest-dir", scratch)
    return scratch / f"{info.stem}-{WHEEL_TAG}.whl"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("build", type=Path, help="a build that has the target lapidary-release")
    parser.add_argument("output", type=Path, help="the folder for the three files")
    args = parser.parse_args()
    build = args.build.resolve()

    args.output.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=args.output) as directory:
        scratch = Path(directory).resolve()
        tree = scratch / f"lapidary-{VERSION}"
        install(build, "common", tree)
        install(build, "release", tree)
        run("llvm-strip", *(tree / "lib/lapidary").iterdir())
        add_licences(tree / "share/doc/lapidary/licenses")
        for file in (
            make_archive(tree, scratch),
            make_conda_package(tree, scratch),
            make_wheel(build, tree, scratch),
        ):
            print(file.replace(args.output / file.name))


if __name__ == "__main__":
    main()
