"""Each way to install gives a compiler that needs nothing of the checkout or its environment."""

import re
import shutil
import sys
from pathlib import Path

import pytest

from apps.networks import classifier, oracle_of
from examples import check_classify
from harness import LAPIDARY, ROOT, lapidary, save, scratch_directory
from runtime.apps import execute

GLIBC = r"(linux-vdso|ld-linux-x86-64|lib(c|m|dl|rt|pthread))\.so\.\d"


@pytest.fixture(scope="module")
def packages():
    with scratch_directory() as folder:
        listing = execute(sys.executable, ROOT / "packaging/make.py", LAPIDARY.parents[1], folder)
        yield {Path(line).suffix: line for line in listing.splitlines()}


def check_installation(prefix, folder):
    compiler = prefix / "bin" / "lapidary"
    for line in execute("ldd", compiler).splitlines():
        assert f"=> {prefix}/" in line or re.search(GLIBC, line), line
    assert execute("env", "-i", compiler, "--version") == lapidary("--version").stdout

    model = save(classifier(), folder)
    check_classify(model, oracle_of(classifier()), prefix, folder)
    options = ["compile", model, "--target", "cuda", "--os", "windows", "--emit", "shared", "-o"]
    execute("env", "-i", compiler, *options, folder / "installed")
    lapidary(*options, folder / "built")
    assert (folder / "installed/model.dll").read_bytes() == (
        folder / "built/model.dll"
    ).read_bytes()


def test_cmake_install(prefix, tmp_path):
    check_installation(prefix, tmp_path)


def test_the_archive(packages, tmp_path):
    with scratch_directory() as folder:
        execute("tar", "-xf", packages[".gz"], "-C", folder)
        [prefix] = folder.iterdir()
        licences = prefix / "share/doc/lapidary/licenses"
        assert "libllvm" in (licences / "index.txt").read_text()
        assert "Apache License" in (licences / "onnx/LICENSE").read_text()
        check_installation(prefix, tmp_path)


def test_the_conda_package(packages, tmp_path):
    installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])))
    with scratch_directory() as folder:
        command = [installer, "create", "--yes", "--offline", "--prefix", folder / "env"]
        execute(*command, packages[".conda"], CONDA_PKGS_DIRS=str(folder / "cache"))
        check_installation(folder / "env", tmp_path)
