"""The wrappers for C# and Pascal, and the example that is written in both."""

import shutil

import pytest

from e2e.apps.networks import MIXED, PROGRAMS, detector, odd_names, oracle_of
from e2e.apps.toolchains import build_dotnet
from e2e.examples import EXAMPLES, check_detect, compile_csharp, compile_pascal
from e2e.runtime.apps import compile_library, execute
from e2e.runtime.samples import STATES, STEPS, with_metadata
from support.harness import lapidary, save
from support.targets import STANDIN_ENVIRONMENT


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("mixed")
    compile_library(with_metadata(MIXED), folder, "mixed", "shared", "--bindings", "csharp,pascal")
    return folder


def test_csharp_on_dotnet(folder):
    compile_library(odd_names(), folder, "class", "shared", "--bindings", "csharp")
    for name in ("Checks.cs", "Checks.csproj"):
        shutil.copy(PROGRAMS / name, folder)
    execute(*build_dotnet(folder / "Checks.csproj", folder))


def test_csharp_on_mono(folder):
    """Mono has the class library of .NET Framework, and a compiler for C# 7."""
    execute(*compile_csharp(folder / "Checks.exe", PROGRAMS / "Checks.cs", folder / "mixed.cs"))


def test_pascal_with_exceptions_unmasked(folder):
    execute(compile_pascal(PROGRAMS / "checks.pas", folder), LD_LIBRARY_PATH=str(folder))


def test_state(tmp_path):
    compile_library(STEPS, tmp_path, "steps", "shared", "--bindings", "csharp,pascal", *STATES)
    execute(*compile_csharp(tmp_path / "States.exe", PROGRAMS / "States.cs", tmp_path / "steps.cs"))
    execute(compile_pascal(PROGRAMS / "states.pas", tmp_path), LD_LIBRARY_PATH=str(tmp_path))


@pytest.mark.parametrize("name", ["class", "begin", "_"])
def test_names_stay_text(tmp_path, name):
    path = save(odd_names(), tmp_path, name)
    lapidary("compile", path, "-o", tmp_path, "--bindings", "csharp,pascal")
    execute("mcs", "-warnaserror", "-target:library", tmp_path / f"{name}.cs")
    compile_pascal(tmp_path / f"{name}_model.pas", tmp_path)


def test_the_detector_example(tmp_path):
    def build(folder):
        return build_dotnet(EXAMPLES / "detect/Detect.csproj", folder, f"-p:Model={folder}")

    check_detect(save(detector(), tmp_path), oracle_of(detector()), tmp_path, build=build)


def test_the_detector_example_on_emulated_cuda(tmp_path):
    model, options = save(detector(), tmp_path), "device=1;memory_limit=64M;graphs=0"
    check_detect(model, oracle_of(detector()), tmp_path, "cuda", options, **STANDIN_ENVIRONMENT)
