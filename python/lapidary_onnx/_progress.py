"""Tells of a compile, once the wait is felt."""

import sys
import time

_QUIET_SECONDS = 1.0
# In a log, each report is a line.
_SECONDS_BETWEEN_LINES = 10.0


class Progress:
    """A line on standard error, which a terminal or a notebook redraws, and in the end erases."""

    def __init__(self, title: str) -> None:
        self._title = title
        self._start = time.monotonic()
        self._next_report = _QUIET_SECONDS
        self._width = 0
        self._redraws = sys.stderr.isatty() or "ipykernel" in sys.modules

    def show(self, stage: str) -> None:
        elapsed = time.monotonic() - self._start
        if elapsed < self._next_report:
            return
        line = f"Compiling {self._title} [{elapsed:.0f} s]: {stage}"
        if self._redraws:
            self._width = max(self._width, len(line))
            print(f"\r{line:{self._width}}", end="", file=sys.stderr, flush=True)
        else:
            self._next_report = elapsed + _SECONDS_BETWEEN_LINES
            print(line, file=sys.stderr, flush=True)

    def close(self) -> None:
        if self._width:
            print(f"\r{'':{self._width}}\r", end="", file=sys.stderr, flush=True)
