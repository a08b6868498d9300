"""An engine that only reads memory, so that the bandwidth is measured in a contest's rounds.

On a shared machine, the bandwidth changes by a factor of two within seconds.
"""

import ctypes
import tempfile
from concurrent.futures import ThreadPoolExecutor
from ctypes import byref, c_int64, c_void_p
from functools import partial
from pathlib import Path

import numpy as np

import toolchain
from contest import Entry
from decoding import aligned_zeros
from tensors import Array, Tensors

# An odd number of lines for each of four streams, which so spread over the sets of a cache.
CHUNK_BYTES = 4 * 4099 * 64
# So many chunks make a run, beside which waking the threads takes no time.
CHUNKS = 1024
RUN_BYTES = CHUNKS * CHUNK_BYTES


class Reader:
    def __init__(self, source: Path, inputs: Tensors, threads: int, *, streams: int) -> None:
        with tempfile.TemporaryDirectory() as scratch:
            library = Path(scratch) / "reader.so"
            options = "-O3", "-march=native", "-shared", "-fPIC", f"-DSTREAMS={streams}"
            toolchain.run(toolchain.c_compiler(), *options, source, "-o", library)
            self._read_chunks = ctypes.CDLL(str(library)).readChunks
        self._threads, self._pool = threads, ThreadPoolExecutor(threads)
        self.resize(0)

    def resize(self, size: int) -> None:
        """Has the threads go round about `size` bytes, each in a part of its own."""
        chunks = max(size // self._threads // CHUNK_BYTES, 1)
        words = aligned_zeros((self._threads, chunks, CHUNK_BYTES // 4)).view(np.uint32)
        words.fill(1)
        self._parts = list(words)

    def run(self) -> None:
        wanted = c_int64(CHUNKS)

        def read(part: Array) -> int:
            sizes = c_int64(len(part)), c_int64(CHUNK_BYTES)
            return int(self._read_chunks(c_void_p(part.ctypes.data), *sizes, byref(wanted)))

        if sum(self._pool.map(read, self._parts)) != RUN_BYTES // 4:
            raise RuntimeError("the reader has missed some words")

    def outputs(self, names: list[str]) -> Tensors:
        return {}


# Some processors read one stream the fastest, and others several.
READERS = {
    f"reading {streams} at once": Entry(
        "numpy", lambda: Path(__file__).with_suffix(".c"), partial(Reader, streams=streams)
    )
    for streams in (1, 4)
}
