"""Compiles a model, unless that has been done.

An entry is a folder KEY-DATA.entry, which appears whole, by a rename. KEY is a digest of the model,
the flags, the samples, the compiler and the CPU, and DATA one of the model's external data. The
entry holds the library and a record: the names of the data files, the compiler's report, and the
library's seal. Only the compiler can tell those names, but they follow from the model, so any entry
of a KEY has them for all.
"""

import itertools
import json
import os
import shutil
import tempfile
import warnings
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from functools import cache
from pathlib import Path
from typing import NamedTuple

from . import _native, _samples, _store
from ._compiler import Model, find_compiler, run_compiler
from ._digests import combine, digest
from ._library import open_library
from ._native import Library
from ._options import refuse
from .errors import LapidaryError

_LIBRARY, _RECORD = "library.so", "record.json"
_PRIVATE = 0o077
# In seconds, of the clocks with which file systems stamp files.
_COARSEST_TICK = 2
# They would have the compiler write something other than one library for this machine.
_RESERVED_FLAGS = ("-o", "--emit", "--name", "--os", "--weights", "--bindings", "--depfile")


class Compiled(NamedTuple):
    library: Library
    # What the precision "auto" chose, in the compiler's words.
    report: str


@cache
def _describe_compiler() -> str:
    """Its first page has the linker's digest of it, which tells apart builds of one version."""
    with find_compiler().open("rb") as file:
        return combine(_native.version, file.read(4096).hex())


@cache
def _describe_cpu() -> list[str]:
    with Path("/proc/cpuinfo").open() as file:
        first = itertools.takewhile(str.strip, file)
        return [
            line for line in first if line.startswith(("vendor", "cpu family", "model", "flags"))
        ]


def _complete_flags(flags: Sequence[str]) -> list[str]:
    names = [flag.partition("=")[0] for flag in flags]
    for name in set(names).intersection(_RESERVED_FLAGS):
        refuse(f"{name} in a session's compiler_flags", "use lapidary_onnx.compile() and load()")
    if "--calibrate" in names:
        refuse("--calibrate in a session's compiler_flags", "set SessionOptions.calibrate")
    return list(flags) if {"--cpu", "--target"}.intersection(names) else ["--cpu=native", *flags]


def _fingerprint(path: Path) -> list[int]:
    status = path.stat()
    return [status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns]


def _seal(library: Path) -> dict[str, object]:
    """Once it is on the disk and is dated back, any write changes its fingerprint."""
    with library.open("rb") as file:
        os.fsync(file.fileno())
    earlier = library.stat().st_mtime - _COARSEST_TICK
    os.utime(library, (earlier, earlier))
    return {"fingerprint": _fingerprint(library), "digest": digest(library)}


def _is_intact(library: Path, seal: dict[str, object]) -> bool:
    """A cache that was copied has other fingerprints, and costs more to check."""
    return _fingerprint(library) == seal["fingerprint"] or digest(library) == seal["digest"]


class _Job:
    """One model with one set of flags and of samples."""

    def __init__(
        self, model: Model, flags: Sequence[str], samples: Path | None, shows_progress: bool
    ) -> None:
        self._model, self._samples, self._shows_progress = model, samples, shows_progress
        self._flags = _complete_flags(flags)
        # Each file that the library is made from, as it was when it was first met.
        self._sources = {model: _fingerprint(model)} if isinstance(model, Path) else {}
        self._sample_files = self._survey_samples()
        self._report = ""
        contents = samples and {name: digest(samples / name) for name in self._sample_files}
        machine = _describe_compiler(), _describe_cpu()
        self.key = combine(digest(model), self._flags, contents, *machine)

    def _survey_samples(self) -> dict[str, list[int]]:
        return {name: _fingerprint(x) for name, x in _samples.list_samples(self._samples).items()}

    def _name_entry(self, data_files: list[str]) -> str:
        digests = []
        for name in data_files:
            if not isinstance(self._model, Path):
                raise FileNotFoundError(name)
            digests.append(digest(self._model.parent / name))
        return f"{self.key}-{combine(data_files, digests)[:32]}.entry"

    def find(self, folder: Path) -> Compiled | None:
        """What is damaged, or is deleted meanwhile, counts as missing."""
        failures = OSError, ValueError, LookupError, TypeError, LapidaryError
        for known in folder.glob(f"{self.key}-*.entry"):
            with suppress(*failures):
                data_files = json.loads((known / _RECORD).read_bytes())["data_files"]
                entry = folder / self._name_entry(data_files)
                break
        else:
            return None
        with suppress(*failures):
            record = json.loads((entry / _RECORD).read_bytes())
            if _is_intact(entry / _LIBRARY, record):
                compiled = Compiled(open_library(entry / _LIBRARY), record["report"])
                with suppress(OSError):
                    os.utime(entry)
                return compiled
        return None

    def compile(self, scratch: Path) -> Path:
        samples = {path.resolve() for path in _samples.list_samples(self._samples).values()}

        def note(path: Path) -> None:
            if path.resolve() not in samples:
                self._sources.setdefault(path, _fingerprint(path))

        def note_report(text: str) -> None:
            self._report = text

        # Models in one process must differ in their symbols.
        flags = [*self._flags, *_samples.to_flags(self._samples), f"--name=cached_{self.key[:16]}"]
        # If the cache is deleted meanwhile, the compiler makes its folders again.
        return run_compiler(
            self._model, scratch, flags, self._shows_progress, note, note_report, _PRIVATE
        )

    def open(self, library: Path) -> Compiled:
        """What `compile` has made."""
        return Compiled(open_library(library), self._report)

    def publish(self, library: Path, folder: Path) -> None:
        """Does nothing if a source has changed, since the key may then not be the library's."""
        if self._survey_samples() != self._sample_files:
            return
        home = self._model.parent if isinstance(self._model, Path) else folder
        data_files = [str(x.relative_to(home)) for x in self._sources if x != self._model]
        entry = folder / self._name_entry(data_files)
        if any(_fingerprint(path) != seen for path, seen in self._sources.items()):
            return
        staged = library.with_name("entry")
        staged.mkdir()
        seal = _seal(library.rename(staged / _LIBRARY))
        record = {"data_files": data_files, "report": self._report, **seal}
        (staged / _RECORD).write_text(json.dumps(record))
        shutil.rmtree(entry, ignore_errors=True)
        staged.rename(entry)


def _warn(error: OSError) -> None:
    advice = "set LAPIDARY_ONNX_CACHE to a folder of your own"
    warnings.warn(f"the compiled model is not cached: {error}; {advice}", stacklevel=5)


def obtain_library(
    model: Model, flags: Sequence[str], samples: Path | None, shows_progress: bool
) -> Compiled:
    job, limit = _Job(model, flags, samples, shows_progress), _store.get_size_limit()
    with ExitStack() as stack:
        try:
            folder = _store.open_folder()
            if compiled := job.find(folder):
                return compiled
            scratch = stack.enter_context(_store.workshop(folder, job.key))
        except OSError as error:
            _warn(error)
            scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            return job.open(job.compile(scratch))
        # Whoever held the lock may have compiled it.
        if compiled := job.find(folder):
            return compiled
        path = job.compile(scratch)
        compiled = job.open(path)
        try:
            job.publish(path, folder)
            _store.trim(folder, limit)
        except OSError as error:
            _warn(error)
        return compiled
