"""The cache's folder: whose it is, its locks, and its bound."""

import fcntl
import os
import re
import shutil
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import InvalidArgument

_FOLDER_VARIABLE, _SIZE_VARIABLE = "LAPIDARY_ONNX_CACHE", "LAPIDARY_ONNX_CACHE_SIZE"
_DEFAULT_SIZE = "10G"


def get_size_limit() -> int:
    text = os.environ.get(_SIZE_VARIABLE) or _DEFAULT_SIZE
    match = re.fullmatch(r"([0-9]+)([KMG]?)", text)
    if not match:
        raise InvalidArgument(
            f"{_SIZE_VARIABLE} is {text!r}; give bytes, which may end in K, M or G"
        )
    return int(match[1]) << 10 * ["", "K", "M", "G"].index(match[2])


def _find_base() -> Path:
    if named := os.environ.get(_FOLDER_VARIABLE):
        return Path(named)
    home = os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache")  # noqa: PTH111
    if not Path(home).is_absolute():
        raise FileNotFoundError(f"{home!r} is no absolute path")
    return Path(home, "lapidary-onnx")


def open_folder() -> Path:
    """Returns a folder that only this user can reach or replace, since what is in it gets run."""
    base = _find_base()
    base.mkdir(0o700, parents=True, exist_ok=True)
    folder = base.resolve() / f"user-{os.geteuid()}"
    folder.mkdir(0o700, exist_ok=True)
    status, outer = folder.lstat(), base.stat()
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o077:
        raise PermissionError(f"{str(folder)!r} is not this user's alone")
    is_shared = outer.st_mode & stat.S_IWOTH and not outer.st_mode & stat.S_ISVTX
    if is_shared or outer.st_uid not in (0, os.geteuid()):
        raise PermissionError(f"other users can replace what is in {str(base)!r}")
    return folder


@contextmanager
def _locked(path: Path, flags: int = 0) -> Iterator[None]:
    with path.open("a") as file:
        fcntl.flock(file, fcntl.LOCK_EX | flags)
        try:
            yield
        finally:
            # To close it would not do, if another thread has forked.
            fcntl.flock(file, fcntl.LOCK_UN)


@contextmanager
def workshop(folder: Path, key: str) -> Iterator[Path]:
    """Waits for whoever is compiling `key`, and gives an empty folder in which to do so.

    Keys share 256 locks, so that no lock need ever be deleted.
    """
    lock = folder / f"{key[:2]}.lock"
    scratch = lock.with_suffix(".tmp")
    with _locked(lock):
        shutil.rmtree(scratch, ignore_errors=True)
        scratch.mkdir()
        try:
            yield scratch
        finally:
            shutil.rmtree(scratch, ignore_errors=True)


def trim(folder: Path, limit: int) -> None:
    """Deletes what killed processes have left, and the entries that were used longest ago.

    A library that is deleted while a process has it loaded keeps working.
    """
    for scratch in folder.glob("*.tmp"):
        with suppress(BlockingIOError), _locked(scratch.with_suffix(".lock"), fcntl.LOCK_NB):
            shutil.rmtree(scratch, ignore_errors=True)
    entries = []
    for entry in folder.glob("*.entry"):
        with suppress(FileNotFoundError):
            size = sum(file.stat().st_size for file in entry.iterdir())
            entries.append((entry.stat().st_mtime_ns, size, entry))
    total = 0
    for _, size, entry in sorted(entries, reverse=True):
        if total + size > limit:
            shutil.rmtree(entry, ignore_errors=True)
        else:
            total += size
