"""Digests of models and libraries, which are large enough to share among threads."""

import hashlib
import json
import os
import stat
import threading
from collections.abc import Callable
from functools import partial
from pathlib import Path

from . import _native

_CHUNK_BYTES = 4 << 20
_MOST_THREADS = 8


def combine(*parts: object) -> str:
    return hashlib.sha256(json.dumps(parts).encode()).hexdigest()


def _digest_chunks(digest_range: Callable[[int, int], bytes], size: int) -> str:
    offsets = range(0, size, _CHUNK_BYTES)
    pending, digests, errors = iter(offsets), {}, []

    def work() -> None:
        try:
            for offset in pending:
                digests[offset] = digest_range(offset, min(_CHUNK_BYTES, size - offset)).hex()
        except OSError as error:
            errors.append(error)

    count = min(len(offsets), len(os.sched_getaffinity(0)), _MOST_THREADS)
    helpers = [threading.Thread(target=work) for _ in range(count - 1)]
    for helper in helpers:
        helper.start()
    try:
        work()
    finally:
        for helper in helpers:
            helper.join()
    if errors:
        raise errors[0]
    return combine(*(digests[offset] for offset in offsets))


def digest(content: Path | bytes) -> str:
    """The same for a file as for its bytes."""
    if isinstance(content, bytes):
        return _digest_chunks(partial(_native.digest_bytes, content), len(content))
    # To open a pipe would wait for someone to write to it.
    descriptor = os.open(content, os.O_RDONLY | os.O_NONBLOCK)
    try:
        status = os.fstat(descriptor)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(f"{str(content)!r} is no regular file")
        return _digest_chunks(partial(_native.digest_file, descriptor), status.st_size)
    finally:
        os.close(descriptor)
