"""Each way to install gives a compiler that needs nothing of the checkout or its environment."""

import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from e2e.apps.installations import (
    FOLDED,
    check_command,
    check_installation,
    check_python,
    make_bare_path,
    make_venv,
)
from e2e.apps.networks import PROGRAMS
from e2e.runtime.apps import execute
from support.harness import LAPIDARY, ROOT, lapidary, save, scratch_directory


@pytest.fixture(scope="module")
def packages():
    with scratch_directory() as folder:
        listing = execute(sys.executable, ROOT / "packaging/make.py", LAPIDARY.parents[1], folder)
        yield {Path(line).suffix: Path(line) for line in listing.splitlines()}


@pytest.fixture(scope="module")
def python(packages):
    """That of an environment with only the wheel, and what the wheel asks for."""
    with scratch_directory() as folder:
        python = make_venv(folder / "an environment")
        pip(python, packages[".whl"], PATH=make_bare_path(folder / "tools"))
        yield python


def pip(python, *arguments, **environment):
    execute(python, "-m", "pip", "install", "--no-compile", *arguments, **environment)


def test_the_build_has_the_cmake_package():
    assert lapidary("--cmake-dir").stdout == f"{LAPIDARY.parents[1]}/lib/cmake/Lapidary\n"


def test_cmake_install(prefix, tmp_path):
    check_installation(prefix / "bin/lapidary", tmp_path)


def test_the_archive(packages, tmp_path):
    with scratch_directory() as folder:
        execute("tar", "-xf", packages[".gz"], "-C", folder)
        [prefix] = folder.iterdir()
        licences = prefix / "share/doc/lapidary/licenses"
        assert "llvm" in (licences / "index.txt").read_text()
        assert "Apache License" in (licences / "onnx/LICENSE").read_text()
        check_installation(prefix / "bin/lapidary", tmp_path)


def test_the_conda_package(packages, tmp_path):
    installer = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])))
    with scratch_directory() as folder:
        command = [installer, "create", "--yes", "--offline", "--prefix", folder / "env"]
        execute(*command, packages[".conda"], CONDA_PKGS_DIRS=str(folder / "cache"))
        check_installation(folder / "env/bin/lapidary", tmp_path)


def test_the_wheel(python, tmp_path):
    check_installation(python.with_name("lapidary"), tmp_path)
    check_python(python, tmp_path)


def test_the_wheel_is_small_and_manylinux(packages, tmp_path):
    wheel = packages[".whl"]
    assert wheel.name.endswith("-cp310-abi3-manylinux_2_28_x86_64.whl")
    assert wheel.stat().st_size <= 50 << 20
    pip(sys.executable, "--target", tmp_path, "auditwheel")
    report = execute(sys.executable, "-m", "auditwheel", "show", wheel, PYTHONPATH=str(tmp_path))
    verdict = " ".join(report.split()).split('platform tag: "manylinux_2_')[1]
    assert int(verdict.partition("_")[0]) <= 28, report


def test_the_wheels_compiler_has_the_digest_that_keys_the_cache(packages):
    with (
        zipfile.ZipFile(packages[".whl"]) as wheel,
        wheel.open("lapidary_onnx/bin/lapidary") as file,
    ):
        # The type of the note, NT_GNU_BUILD_ID, and its owner.
        assert b"\3\0\0\0GNU\0" in file.read(4096 - 32)


def test_the_wheel_searches_only_itself_for_libraries(packages):
    with scratch_directory() as folder, zipfile.ZipFile(packages[".whl"]) as wheel:
        wheel.extractall(folder)
        files = [*folder.rglob("*.so*"), *filter(Path.is_file, folder.rglob("lapidary"))]
        lines = execute("llvm-readelf", "--dynamic", *files).splitlines()
    paths = [line.split("[")[1] for line in lines if "PATH)" in line]
    assert paths
    assert all(part.startswith("$ORIGIN") for path in paths for part in path.split(":"))


@pytest.mark.parametrize("scheme", ["--user", "--target"])
def test_pip_installs_elsewhere(packages, tmp_path, scheme):
    with scratch_directory() as folder:
        if scheme == "--user":
            options, settings = [scheme], {"PYTHONUSERBASE": str(folder)}
        else:
            options, settings = [scheme, folder], {"PYTHONPATH": str(folder)}
        pip(sys.executable, *options, "--no-deps", packages[".whl"], **settings)
        assert check_command(folder / "bin/lapidary", tmp_path).is_relative_to(folder)
        check_python(sys.executable, tmp_path, **settings)


def test_the_command_may_be_linked_but_not_copied(python, tmp_path):
    (tmp_path / "link").symlink_to(python.with_name("lapidary"))
    assert execute(tmp_path / "link", "--version") == lapidary("--version").stdout
    copy = shutil.copy(tmp_path / "link", tmp_path / "copy")
    process = subprocess.run([copy, "--version"], capture_output=True, text=True)
    assert process.returncode == 2
    assert "do not copy it" in process.stderr


def test_the_released_compiler_verifies_and_times(python, tmp_path):
    model = save(FOLDED, tmp_path)
    execute("env", "-i", python.with_name("lapidary"), "verify", model)
    assert "median" in execute("env", "-i", python.with_name("lapidary"), "bench", model)


def test_an_operator_may_have_another_cpp_library(python, tmp_path):
    library = tmp_path / "streams.so"
    flags = ["-shared", "-fPIC", f"-I{ROOT}/runtime/include", "-o", library]
    execute("clang++", *flags, PROGRAMS / "streams.cpp")
    text = """<ir_version: 10, opset_import: ["" : 21, "acme" : 1]>
        g (float[2] x) => (float[2] y) { y = acme.Complain(x) }"""
    command = [python.with_name("lapidary"), "bench", save(text, tmp_path)]
    command += ["--extern-op", "acme.Complain=complain", "--extern-library", library]
    process = subprocess.run(command, capture_output=True, text=True)
    assert (process.returncode, process.stdout) == (1, "half is 0.5\n"), process.stderr
    assert "complain() returned 42" in process.stderr
