"""Configures lit. It takes the build folder as `--param build=DIR`."""

import os
import shutil
from pathlib import Path

import lit.formats

# lit defines these two before it runs this file.
config, lit_config = globals()["config"], globals()["lit_config"]

tests = Path(__file__).resolve().parent
build = Path(lit_config.params.get("build", tests.parents[1] / "build")).resolve()

config.name = "Lapidary"
config.test_format = lit.formats.ShTest()
config.suffixes = [".mlir", ".onnxtxt", ".test"]
config.excludes = ["Inputs"]
config.test_source_root = str(tests)
config.test_exec_root = str(build / "test" / "lit")

# conda-forge keeps FileCheck, not and split-file out of bin/.
llvm = Path(shutil.which("llvm-config") or "/usr/bin/llvm-config").resolve().parents[1]
folders = [build / "bin", llvm / "libexec" / "llvm", llvm / "bin", config.environment["PATH"]]
config.environment["PATH"] = os.pathsep.join(map(str, folders))
