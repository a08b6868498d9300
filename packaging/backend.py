"""The build back end (PEP 517) behind `pip install git+URL`.

The machine need have no conda and no compiler. This installs environment.yml in a temporary folder,
and runs `./dev package` there.
"""

import asyncio
import os
import platform
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

import rattler
import yaml
from setuptools.build_meta import prepare_metadata_for_build_wheel

__all__ = ["build_sdist", "build_wheel", "prepare_metadata_for_build_wheel"]

ENVIRONMENT = Path("environment.yml")
# Only the tests and the linters need these, which are much of the download.
LEFT_OUT = {"cuda-crt-dev_linux-64", "cuda-cudart-dev", "libcublas-dev", "lit", "mypy"}
LEFT_OUT |= {"onnxruntime", "pytest", "pytest-xdist", "ruff"}
# With these, pip's own environment or the user's toolchain would reach into the build.
FOREIGN = ("CMAKE_", "CONDA_", "LAPIDARY_", "PYTHON", "VIRTUAL_ENV", "LDFLAGS", "LD_LIBRARY_PATH")
FOREIGN_PIP = ("PIP_PREFIX", "PIP_REQUIRE_VIRTUALENV", "PIP_ROOT", "PIP_TARGET", "PIP_USER")


def run(*command: str | Path, **settings: str) -> None:
    kept = {k: v for k, v in os.environ.items() if not k.startswith(FOREIGN + FOREIGN_PIP)}
    subprocess.run(command, check=True, env=kept | {"PYTHONNOUSERSITE": "1"} | settings)


def needed(specifications: list[str]) -> list[str]:
    return [text for text in specifications if text.partition("=")[0] not in LEFT_OUT]


async def install_environment(cache: Path) -> None:
    description = yaml.safe_load(ENVIRONMENT.read_text())
    *from_conda, from_pip = description["dependencies"]
    records = await rattler.solve(
        [channel for channel in description["channels"] if channel != "nodefaults"],
        [rattler.MatchSpec(text, strict=False) for text in needed(from_conda)],
        gateway=rattler.Gateway(cache_dir=cache / "index"),
        virtual_packages=rattler.VirtualPackage.detect(cache_dir=cache / "machine"),
    )
    prefix = cache / "env"
    await rattler.install(records, prefix, cache_dir=cache / "packages", show_progress=False)
    pip: list[str | Path] = [prefix / "bin/python", "-m", "pip", "install", "--prefix", prefix]
    run(*pip, *needed(from_pip["pip"]))
    # By this ./dev knows that it has its environment.
    shutil.copy(ENVIRONMENT, prefix / "installed.yml")


def build_sdist(sdist_directory: str, config_settings: dict[str, Any] | None = None) -> str:
    """Packs the last commit."""
    with tempfile.TemporaryDirectory() as folder:
        info = Path(folder, prepare_metadata_for_build_wheel(folder))
        metadata = (info / "METADATA").rename(info / "PKG-INFO")
        archive = Path(sdist_directory, f"{info.stem}.tar.gz")
        flags = [f"--prefix={info.stem}/", f"--add-file={metadata}", f"--output={archive}"]
        run("git", "archive", *flags, "HEAD")
    return archive.name


def build_wheel(
    wheel_directory: str,
    config_settings: dict[str, Any] | None = None,
    metadata_directory: str | None = None,
) -> str:
    if (sys.platform, platform.machine(), platform.libc_ver()[0]) != ("linux", "x86_64", "glibc"):
        sys.exit("Lapidary's compiler runs only on Linux on x86-64, with glibc")
    with tempfile.TemporaryDirectory(prefix="lapidary-") as directory:
        scratch = Path(directory)
        asyncio.run(install_environment(scratch))
        run("bash", "dev", "package", LAPIDARY_CACHE=directory, LAPIDARY_BUILD=f"{scratch}/build")
        [wheel] = (scratch / "build" / "packages").glob("*.whl")
        shutil.copy(wheel, wheel_directory)
        return wheel.name
