"""What must hold of an installed compiler, however it came."""

import re
import sys
from pathlib import Path

import numpy as np
import onnx

from e2e.apps.networks import classifier, oracle_of
from e2e.examples import check_classify
from e2e.runtime.apps import execute
from support.harness import lapidary, save

GLIBC = r"(linux-vdso|ld-linux-x86-64|lib(c|m|dl|rt|pthread))\.so\.\d"

# The compiler folds `angles` and `halves` in its own process, with the C library's functions.
FOLDED = """g (double[3] x) => (double[3] y)
    <double[3] ratios = {0.5, 1, 2}, float[3] thirds = {0.333333, 1, 2}> {
    angles = Atan(ratios)
    halves = Cast<to = 10>(thirds)
    wide = Cast<to = 11>(halves)
    y = Sum(x, angles, wide)
}"""

SESSION = """
import sys, numpy, lapidary_onnx as ort
[y] = ort.InferenceSession(sys.argv[1]).run(None, {"x": numpy.zeros(3)})
print(*y)
"""


def expect_folded(y):
    expected = np.arctan([0.5, 1, 2]) + np.float16([0.333333, 1, 2])
    np.testing.assert_allclose(np.float64(y), expected, rtol=1e-14)


def check_command(command, folder):
    """Returns the prefix of the compiler that `command` starts."""
    assert execute("env", "-i", command, "--version") == lapidary("--version").stdout
    package = Path(execute(command, "--cmake-dir").removesuffix("\n"))
    assert (package / "LapidaryConfig.cmake").is_file()
    prefix = package.parents[2]
    for line in execute("ldd", prefix / "bin" / "lapidary").splitlines():
        assert f"=> {prefix}/" in line or re.search(GLIBC, line), line

    onnx.save_tensor(onnx.numpy_helper.from_array(np.zeros(3)), folder / "input_0.pb")
    model = save(FOLDED, folder, "folded")
    execute("env", "-i", command, "run", model, "--inputs", folder, "--outputs", folder)
    expect_folded(onnx.numpy_helper.to_array(onnx.load_tensor(folder / "output_0.pb")))
    return prefix


def check_installation(command, folder):
    prefix = check_command(command, folder)
    model = save(classifier(), folder)
    check_classify(model, oracle_of(classifier()), prefix, folder)
    assert f"Lapidary_DIR:PATH={prefix}/" in (folder / "build/CMakeCache.txt").read_text()
    for file, *flags in [("libmodel.so",), ("model.dll", "--target", "cuda", "--os", "windows")]:
        options = ["compile", model, *flags, "--emit", "shared", "-o"]
        execute("env", "-i", command, *options, folder / "installed")
        lapidary(*options, folder / "built")
        assert (folder / "installed" / file).read_bytes() == (folder / "built" / file).read_bytes()


def check_python(python, folder, **environment):
    """Runs a model with nothing on PATH, and outside the checkout."""
    settings = [f"{k}={v}" for k, v in {"HOME": folder, "PATH": "", **environment}.items()]
    model = save(FOLDED, folder, "folded")
    printed = execute("env", "-i", "-C", folder, *settings, python, "-c", SESSION, model)
    expect_folded(printed.split())


def make_venv(folder):
    """Returns the Python of a new environment, which has only pip."""
    execute(sys.executable, "-m", "venv", folder)
    return folder / "bin" / "python"


def make_bare_path(folder):
    """Fills `folder` with the system's commands, but for any conda, compiler or build tool."""
    tools = r"conda|mamba|clang|llvm|gcc|[cg]\+\+|^(cc|c[89]9|cpp|as|ar|ninja|cmake|g?make)$|\bld\b"
    folder.mkdir()
    for file in Path("/usr/bin").iterdir():
        if not re.search(tools, file.name):
            (folder / file.name).symlink_to(file)
    return str(folder)
