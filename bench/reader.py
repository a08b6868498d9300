"""An engine that only reads memory, so that the bandwidth is measured in a contest's rounds.

On a shared machine, the bandwidth changes by a factor of two within seconds.
"""

import ctypes
import tempfile
from concurrent.futures import ThreadPoolExecutor
from ctypes import c_int64, c_void_p
from functools import partial
from pathlib import Path

import toolchain
from contest import Entry
from decoding import aligned_zeros
from tensors import Array, Tensors

LINE_BYTES = 64
# A run reads at least this, beside which waking the threads takes no time.
FEWEST_BYTES = 1 << 30


class Reader:
    def __init__(self, source: Path, inputs: Tensors, threads: int, *, streams: int) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            library = Path(scratch) / "reader.so"
            options = "-O2", "-march=native", "-shared", "-fPIC", f"-DSTREAMS={streams}"
            toolchain.run(toolchain.c_compiler(), *options, source, "-o", library)
            self._read_lines = ctypes.CDLL(str(library)).readLines
        self._threads, self._pool = threads, ThreadPoolExecutor(threads)
        self._shares: list[Array] = []

    def resize(self, size: int) -> None:
        """Has a run go through `size` bytes, `count_passes(size)` times."""
        lines = size // self._threads // LINE_BYTES
        memory = aligned_zeros((self._threads, lines, LINE_BYTES // 4))
        memory.fill(1)  # Pages that were never written are all one page.
        self._shares, self._passes = list(memory), count_passes(size)

    def _read(self, share: Array) -> None:
        self._read_lines(c_void_p(share.ctypes.data), c_int64(len(share)), c_int64(self._passes))

    def run(self) -> None:
        list(self._pool.map(self._read, self._shares))

    def outputs(self, names: list[str]) -> Tensors:
        return {}


def count_passes(size: int) -> int:
    return -(-FEWEST_BYTES // size)


# Some processors read one stream the fastest, and others several.
READERS = {
    f"reading {streams} at once": Entry(
        "numpy", lambda: Path(__file__).with_suffix(".c"), partial(Reader, streams=streams)
    )
    for streams in (1, 4)
}
