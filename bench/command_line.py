"""What the benchmark scripts share as programs: options, progress and the exit."""

import argparse
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import NoReturn

import models
from toolchain import ToolError

EPILOG = "The compiler is $LAPIDARY, or else build/bin/lapidary."


def add_models_option(
    parser: argparse.ArgumentParser, default: Sequence[str], only: bool = False
) -> None:
    """With `only`, no others than the default ones may be named."""
    parser.add_argument(
        "--models",
        type=partial(models.parse_names, choices=default if only else models.NAMES),
        default=default,
        metavar="A,B",
        help=f"default: all of {', '.join(default)}",
    )


def parse_rounds(text: str) -> int:
    if not text.isdecimal() or int(text) < 2:
        raise argparse.ArgumentTypeError("a spread takes at least 2")
    return int(text)


def parse_threads(text: str) -> list[int]:
    counts = text.split(",")
    if not all(count.isdecimal() and int(count) > 0 for count in counts):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of thread counts, such as 1,2")
    return sorted(set(map(int, counts)))


def add_timing_options(parser: argparse.ArgumentParser, rounds: int, threads: int = 2) -> None:
    parser.add_argument("--threads", type=int, default=threads, help=f"default: {threads}")
    parser.add_argument("--rounds", type=parse_rounds, default=rounds, help=f"default: {rounds}")


def log(message: str) -> None:
    print(message, file=sys.stderr)


def exit_with(main: Callable[[], int]) -> NoReturn:
    """A tool that is missing or fails ends the script with its message, and no traceback."""
    try:
        sys.exit(main())
    except ToolError as failure:
        sys.exit(f"error: {failure}")
