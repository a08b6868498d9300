"""Runs a library in a child process, where a stray access is fatal.

Inputs, outputs and arenas lie against guard pages, and the caller has a stack of 256 KiB. Temporary
tensors have pages of their own if the library was compiled with --separate-buffers. The session's
blocks are whole cache lines, so only an input's guard is at its very last byte.
"""

import ctypes
import mmap
import os
import pickle
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np

from support.binding import LapidaryError, LoadedLibrary

STACK_BYTES = 256 << 10


def fence(array, at_end):
    """Returns a copy of `array` that ends, or starts, at a page that cannot be read."""
    page = mmap.PAGESIZE
    room = -(-array.nbytes // page) * page
    memory = np.frombuffer(mmap.mmap(-1, room + 2 * page), np.uint8)
    for start in (0, page + room):
        address = ctypes.c_void_p(memory.ctypes.data + start)
        assert ctypes.CDLL(None).mprotect(address, ctypes.c_size_t(page), 0) == 0
    start = page + (room - array.nbytes if at_end else 0)
    copy = memory[start : start + array.nbytes].view(array.dtype).reshape(array.shape)
    copy[...] = array
    return copy


def build_guard(folder):
    """Returns the library that `run` preloads."""
    source = Path(__file__).with_name("programs") / "guard_pages.c"
    subprocess.run(
        ["clang", "-O1", "-shared", "-fPIC", source, "-o", folder / "guard.so"], check=True
    )
    return folder / "guard.so"


def run(guard, library, series, sessions, environment=None):
    """Returns, for each dict of options in `sessions`, the outputs of each run in `series`."""
    child = subprocess.run(
        [sys.executable, "-m", "support.guarded"],
        input=pickle.dumps((library, series, sessions)),
        capture_output=True,
        timeout=600,
        env=os.environ
        | (environment or {})
        | {"LD_PRELOAD": str(guard), "PYTHONPATH": str(Path(__file__).parents[1])},
    )
    if child.returncode != 0:
        raise LapidaryError(child.returncode, child.stderr.decode(errors="replace")[-2000:])
    return pickle.loads(child.stdout)


def has_fixed_rank(library, output):
    """Only then can the caller give it a place."""
    rank = ctypes.c_int32()
    library.call("output_info", library.model, output, None, None, None, ctypes.byref(rank))
    return rank.value >= 0


def run_session(library, series, options, at_end):
    """The last run is repeated, with its outputs in the caller's memory."""
    ctypes.c_int.in_dll(ctypes.CDLL(None), "guardsEnds").value = at_end
    results = []
    with library.session(**options) as session:
        for inputs in series:
            inputs = [fence(x, at_end) for x in inputs]
            results.append(session.evaluate(inputs))
        places = {
            index: fence(np.zeros_like(y), at_end)
            for index, y in enumerate(results[-1])
            if has_fixed_rank(library, index)
        }
        for index, y in places.items():
            session.set_output(index, y)
        session.run()
    for index, y in places.items():
        first = results[-1][index]
        assert y.tobytes() == first.tobytes(), f"output {index} differs in the caller's memory"
    return results


def serve():
    path, series, sessions = pickle.load(sys.stdin.buffer)
    library = LoadedLibrary(path, "m")
    threading.stack_size(STACK_BYTES)
    with ThreadPoolExecutor(1) as thread:
        runs = [
            thread.submit(run_session, library, series, options, at_end=index % 2 == 0)
            for index, options in enumerate(sessions)
        ]
        pickle.dump([run.result() for run in runs], sys.stdout.buffer)


if __name__ == "__main__":
    serve()
