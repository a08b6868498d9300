"""One static library, with every toolchain, an old glibc and old CPUs."""

import shutil
import sys
from itertools import product
from pathlib import Path

import numpy as np
import pytest
from onnx.numpy_helper import from_array

from e2e.apps.networks import PROGRAMS, check_evaluation, classifier, save_huge_table
from e2e.examples import SYSTEM_PATH
from e2e.runtime.apps import LIBRARIES, compile_library, execute, link
from support.harness import parse, scratch_directory

SYSROOT = Path(sys.prefix, "x86_64-conda-linux-gnu", "sysroot")
EVALUATE = PROGRAMS / "evaluate.c"


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    return compile_library(classifier(), tmp_path_factory.mktemp("net"), "net")


def check(folder, *command):
    return check_evaluation(
        classifier(), folder, lambda *files: execute(*command, "threads=2", *files)
    )


@pytest.mark.parametrize("form", ["-pie", "-no-pie", "-shared", "-static"])
@pytest.mark.parametrize("linker", ["bfd", "lld"])
@pytest.mark.parametrize("compiler", ["gcc", "clang"])
def test_toolchains(library, tmp_path, compiler, linker, form):
    """gcc is the system's, with its glibc and GNU ld. clang links against glibc 2.28."""
    (tmp_path / "ld.lld").symlink_to(shutil.which("ld.lld"))

    def build(*arguments):
        flags = [f"-B{tmp_path}", f"-fuse-ld={linker}", "-Wl,--fatal-warnings", "-fPIC"]
        command = [*flags, f"-I{library.parent}", *arguments, *LIBRARIES]
        if compiler == "gcc":
            execute("gcc", *command, PATH=SYSTEM_PATH)
        else:
            execute("clang", f"--sysroot={SYSROOT}", *command)

    if form == "-shared":
        wrapper = tmp_path / "libwrapper.so"
        build("-shared", "-Wl,-zdefs,-ztext,-u,net_model,-u,lapidary_run", library, "-o", wrapper)
        build(EVALUATE, wrapper, "-o", tmp_path / "app")
    else:
        build(form, EVALUATE, library, "-o", tmp_path / "app")
    check(tmp_path, tmp_path / "app")


@pytest.mark.sweep
def test_weights_of_3_gb_link_everywhere():
    with scratch_directory() as folder:
        library = compile_library(save_huge_table(750_000_000, folder), folder, "net")
        np.float32([0, 1, -1]).tofile(folder / "x")
        for linker, form in product(["bfd", "lld"], ["-pie", "-no-pie", "-static"]):
            flags = [f"--sysroot={SYSROOT}", f"-fuse-ld={linker}", form, f"-I{folder}"]
            execute("clang", *flags, EVALUATE, library, *LIBRARIES, "-o", folder / "app")
            execute(folder / "app", "", folder / "x", folder / "y")
            assert np.fromfile(folder / "y", np.float32).tolist() == [7, 0, 7]
            (folder / "y").unlink()


@pytest.mark.parametrize("emit", ["static", "shared"])
def test_it_runs_on_the_oldest_glibc(tmp_path, emit):
    library = compile_library(classifier(), tmp_path, "net", emit, "--weights", "external")
    flags = [f"--sysroot={SYSROOT}", f"-I{tmp_path}", *LIBRARIES, "-o", tmp_path / "app"]
    execute("clang", EVALUATE, library, *flags)
    assert (SYSROOT / "lib64/libc-2.28.so").exists()
    loader = [
        SYSROOT / "lib64/ld-linux-x86-64.so.2",
        "--library-path",
        f"{SYSROOT}/lib64:{tmp_path}",
    ]
    check(tmp_path, *loader, tmp_path / "app")


@pytest.mark.parametrize(("cpu", "level"), [("Nehalem", 2), ("Haswell", 3)])
def test_a_portable_library_on_an_old_cpu(library, tmp_path, cpu, level):
    program = link(library.parent, EVALUATE, library)
    assert check(tmp_path, "qemu-x86_64", "-cpu", cpu, program) == f"level {level}"


@pytest.mark.parametrize("cpu", ["Haswell", "EPYC"])
def test_one_row_times_4_bit_weights_on_each_vendor(tmp_path, cpu):
    """The two take different schedules. Each block of the row reaches 127, so nothing rounds."""
    random = np.random.default_rng(0)
    x = random.integers(-127, 128, 256).astype(np.float32)
    x[::32] = 127
    codes = random.integers(0, 16, (150, 8, 32), np.uint8)
    scales = 2 ** random.integers(-2, 2, (150, 8, 1)).astype(np.float32)
    model = parse("""<ir_version: 10, opset_import: ["" : 21, "com.microsoft" : 1]>
    g (float[1, 256] x) => (y) {
        y = com.microsoft.MatMulNBits
            <K = 256, N = 150, block_size = 32, accuracy_level = 4> (x, w, s)
    }""")
    model.graph.initializer.extend(
        [from_array(codes[..., ::2] | codes[..., 1::2] << 4, "w"), from_array(scales.ravel(), "s")]
    )
    program = link(tmp_path, EVALUATE, compile_library(model, tmp_path, "net"))
    x.tofile(tmp_path / "x")
    execute("qemu-x86_64", "-cpu", cpu, program, "threads=2", tmp_path / "x", tmp_path / "y")
    expected = ((codes - 8.0) * scales).reshape(150, 256) @ x
    np.testing.assert_array_equal(np.fromfile(tmp_path / "y", np.float32), expected)


@pytest.mark.parametrize(("cpu", "level"), [("qemu64", 1), ("Nehalem", 2), ("Haswell", 3)])
def test_a_library_for_a_newer_cpu_returns_an_error(tmp_path, cpu, level):
    library = compile_library(classifier(), tmp_path, "net", "static", "--cpu", "x86-64-v4")
    message = execute("qemu-x86_64", "-cpu", cpu, link(tmp_path, EVALUATE, library), "", "x", "y")
    assert f"needs x86-64-v4, but this CPU has only x86-64-v{level}" in message
