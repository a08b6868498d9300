"""Gives the native module the options of a library's sessions."""

import itertools
import os
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from ._library import require_file
from ._native import Library, Runner
from ._options import choose_seed
from ._providers import Provider
from .errors import Fail, InvalidArgument


class _SessionOptions(Iterator[bytes]):
    """A session is made for each thread, at any time. So this holds the weights file open, which
    by then may have been replaced. Each gets another seed, or all would draw the same numbers."""

    def __init__(self, settings: dict[str, int], weights: BinaryIO | None) -> None:
        self._weights, self._seeds = weights, itertools.count(choose_seed())
        self.weights_path = f"/proc/self/fd/{weights.fileno()}" if weights else ""
        self._text = "".join(f"{key}={value};" for key, value in settings.items())
        self._text += f"weights={self.weights_path};" if weights else ""

    def __next__(self) -> bytes:
        return f"{self._text}seed={next(self._seeds)}".encode()

    def __del__(self) -> None:
        if self._weights:
            self._weights.close()


def start_runner(
    library: Library, provider: Provider, threads: int, weights: Path | None = None
) -> Runner:
    settings = provider.to_session_options() | ({"threads": threads} if threads > 0 else {})
    options = _SessionOptions(settings, require_file(weights).open("rb") if weights else None)
    try:
        return Runner(library, options, provider.get_stream())
    except Fail as error:
        if weights:
            error.args = (str(error).replace(options.weights_path, os.fspath(weights)),)
        raise


def start_unknown_runner(
    library: Library, provider: Provider, threads: int, weights: Path | None, beside: Path
) -> Runner:
    """Only by refusing an option does a library tell that it is for the CPU, or has its weights
    inside. `beside` is where they would be otherwise."""
    guess = weights or (beside if beside.is_file() else None)
    while True:
        try:
            return start_runner(library, provider, threads, guess)
        except InvalidArgument as error:
            if provider.options and "is for a GPU" in str(error):
                provider = Provider()
            elif guess and not weights and "weights are in its library" in str(error):
                guess = None
            else:
                raise
