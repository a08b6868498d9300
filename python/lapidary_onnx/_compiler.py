"""Runs the compiler, in a process of its own."""

import os
import select
import subprocess
import sys
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import IO, NoReturn

from . import _providers, _samples
from ._library import require_file
from ._options import SessionOptions, check_options
from ._progress import Progress
from ._providers import ProviderOptions, Providers
from .errors import CompileError, Fail, InvalidArgument

StrPath = str | os.PathLike[str]
# A file, or a serialized ModelProto.
Model = Path | bytes

_REJECTED, _WRONG_USAGE = 1, 2
_SECONDS_BETWEEN_REDRAWS = 0.25


def find_compiler() -> Path:
    return Path(__file__).with_name("bin") / "lapidary"


def as_model(path_or_bytes: StrPath | bytes) -> Model:
    if isinstance(path_or_bytes, bytes):
        return path_or_bytes
    if not isinstance(path_or_bytes, str | os.PathLike):
        raise TypeError(f"a model is a path or bytes, not a {type(path_or_bytes).__name__}")
    return require_file(Path(path_or_bytes).absolute())


def _read_events(pipe: IO[bytes]) -> Iterator[tuple[str, str]]:
    """Yields the kind and the text of each record of --events, and empty ones during a wait."""
    poller, rest = select.poll(), b""
    poller.register(pipe, select.POLLIN)
    while True:
        if not poller.poll(1000 * _SECONDS_BETWEEN_REDRAWS):
            yield "", ""
        elif data := os.read(pipe.fileno(), 1 << 16):
            *records, rest = (rest + data).split(b"\0")
            for record in records:
                kind, _, text = os.fsdecode(record).partition(" ")
                yield kind, text
        else:
            return


def _fail(status: int, report: str) -> NoReturn:
    if status == _WRONG_USAGE:
        raise InvalidArgument(report)
    if status != _REJECTED:
        raise Fail(f"the compiler ended with status {status}\n{report}".strip())
    if " --" in report:
        report += "\n  note: in Python, flags go in the list SessionOptions.compiler_flags"
    raise CompileError(report)


def run_compiler(
    model: Model,
    folder: Path,
    flags: Sequence[str],
    shows_progress: bool,
    note_data_file: Callable[[Path], None] = lambda path: None,
    note_report: Callable[[str], object] | None = None,
    umask: int = -1,
) -> Path:
    """Returns the shared library, which is written to `folder`."""
    title = "the model" if isinstance(model, bytes) else model.name
    progress = Progress(title) if shows_progress and sys.stderr else None
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile() as messages:
        source = Path(scratch, "model.onnx") if isinstance(model, bytes) else model
        if isinstance(model, bytes):
            source.write_bytes(model)
        command: list[StrPath] = [find_compiler(), "compile", source, "-o", folder, *flags]
        command += ["--emit=shared", "--events"]
        stage, library, choices = "starting", None, ""
        with subprocess.Popen(
            command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=messages, umask=umask
        ) as child:
            assert child.stdout
            try:
                for kind, text in _read_events(child.stdout):
                    stage = text if kind == "stage" else stage
                    library = Path(text) if kind == "library" else library
                    if kind == "data":
                        note_data_file(Path(text))
                    choices = text if kind == "report" else choices
                    if progress:
                        progress.show(stage)
            except BaseException:
                child.terminate()
                raise
            finally:
                if progress:
                    progress.close()
        messages.seek(0)
        report = messages.read().decode(errors="replace").strip()
    if model != source:
        report = report.replace(str(source), title)
    # A process that ignores SIGCHLD sees every status as 0.
    if child.returncode or library is None:
        _fail(child.returncode or _REJECTED, report)
    if report:
        warnings.warn(report, stacklevel=2)
    if choices and note_report:
        note_report(choices)
    return library


def compile(
    path_or_bytes: StrPath | bytes,
    folder: StrPath = ".",
    sess_options: SessionOptions | None = None,
    providers: Providers | None = None,
    provider_options: ProviderOptions | None = None,
    *,
    name: str | None = None,
    on_report: Callable[[str], object] | None = None,
) -> Path:
    """Writes libNAME.so and its headers to `folder`, and returns the library's path, for `load`.

    It runs on any x86-64 CPU, or with the CUDA provider on any GPU, of which this machine needs
    none. `name` defaults to the stem of the model's file. `on_report`, such as `print`, is given
    the compiler's report of what the precision "auto" chose.
    """
    options = check_options(sess_options)
    requests = _providers.list_requests(providers, provider_options)
    flags = [*_providers.choose(requests, needs_gpu_here=False).to_flags(), *options._to_flags()]
    flags += [] if name is None else [f"--name={name}"]
    model, output = as_model(path_or_bytes), Path(folder).absolute()
    output.mkdir(parents=True, exist_ok=True)
    with _samples.open_samples(options._get_samples()) as samples:
        flags += _samples.to_flags(samples)
        return run_compiler(model, output, flags, options._shows_progress(), note_report=on_report)
