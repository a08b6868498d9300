"""The stand-in catches mistakes that are planted in the compiler's own kernels."""

import re

import numpy as np
import pytest

from support.binding import LapidaryError, LoadedLibrary
from support.harness import compile_shared, save
from support.standin.machine import Standin

TRANSPOSE = "m (float[64,96] x) => (float[96,64] y) { y = Transpose(x) }"
X = np.arange(64 * 96, dtype=np.float32).reshape(64, 96)


@pytest.fixture(scope="module")
def library(tmp_path_factory):
    """The bytes of a library whose one kernel passes tiles through shared memory."""
    directory = tmp_path_factory.mktemp("planted")
    return compile_shared(save(TRANSPOSE, directory), directory, "--target", "cuda").read_bytes()


def plant(library, pattern, replacement):
    """Edits the PTX inside a library. Its indentation makes room, so nothing else moves."""
    (ptx,) = re.findall(rb"\.version \d[^\0]*", library)
    edited, count = re.subn(pattern, replacement, ptx.replace(b"\n\t", b"\n"))
    assert count > 0 and len(edited) <= len(ptx)
    return library.replace(ptx, edited.ljust(len(ptx)))


def run(library, directory):
    machine = Standin()
    (directory / "libm.so").write_bytes(machine.adopt(library))
    return LoadedLibrary(directory / "libm.so").run([X])[0]


def test_harmless_edit_passes(library, tmp_path, capfd):
    edited = plant(library, rb"bar\.sync\s+0;", rb"\g<0>\g<0>")
    for name, image in ("unedited", library), ("edited", edited):
        (tmp_path / name).mkdir()
        np.testing.assert_array_equal(run(image, tmp_path / name), X.T)
    assert not capfd.readouterr().err


def test_missing_barrier(library, tmp_path, capfd):
    with pytest.raises(LapidaryError, match="CUDA_ERROR_LAUNCH_FAILED"):
        run(plant(library, rb"bar\.sync\s+0;", b""), tmp_path)
    assert re.search(r"ld\.shared.* never written", capfd.readouterr().err)


def test_store_out_of_bounds(library, tmp_path, capfd):
    def shift(store):
        return b"%s+%d]" % (store[1], int(store[2] or 0) + 4)

    with pytest.raises(LapidaryError, match="CUDA_ERROR_ILLEGAL_ADDRESS"):
        run(plant(library, rb"(st\.global\S*\s+\[%\w+)(?:\+(-?\d+))?\]", shift), tmp_path)
    assert re.search(r"st\.global.* outside every allocation", capfd.readouterr().err)
