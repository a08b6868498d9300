"""Loads a compiled model."""

import itertools
import os
import struct
from pathlib import Path

from . import _marshal
from ._native import Library, set_marshal
from .errors import Fail, NoSuchFile

# Of an ELF header: the start, and the offset, size and count of the section headers.
_HEADER = struct.Struct("<5s35xQ10xHH")
_loads = itertools.count()
set_marshal(_marshal)


def _check_whole(path: Path) -> None:
    """The system's loader would map what is missing, and the process would die of SIGBUS."""
    with path.open("rb") as file:
        start, offset, size, count = _HEADER.unpack(file.read(_HEADER.size).ljust(_HEADER.size))
        if start != b"\x7fELF\x02":
            raise Fail("it is no shared library for 64-bit Linux")
        if os.fstat(file.fileno()).st_size < offset + size * count:
            raise Fail("it is cut short")


def _spell_anew(path: Path) -> bytes:
    """A name for `path` that no earlier call has given.

    For a name that it knows, the loader returns the library that it has, though the file be another
    by now. For a new name it compares the files.
    """
    detours = f"{next(_loads):b}".replace("0", "/").replace("1", "./")
    return os.fsencode(f"{path.absolute().parent}/{detours}{path.name}")


def require_file(path: Path) -> Path:
    if not path.is_file():
        raise NoSuchFile(f"there is no file {str(path)!r}")
    return path


def open_library(path: Path) -> Library:
    name = _spell_anew(require_file(path))
    try:
        _check_whole(path)
        return Library(name)
    except Fail as error:
        reason = str(error).removeprefix(f"{os.fsdecode(name)}: ")
        raise Fail(f"cannot load {str(path)!r}: {reason}") from None
