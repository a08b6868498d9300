"""The libraries that a benchmark compiles, which may be kept from one run to the next."""

import argparse
import hashlib
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Self

import toolchain
from cache import staged
from command_line import log
from models import Model


class Libraries:
    @staticmethod
    def add_options(parser: argparse.ArgumentParser) -> None:
        parser.add_argument(
            "--cpu", default="portable", help="Lapidary's --cpu (default: portable)"
        )
        parser.add_argument(
            "--keep",
            type=Path,
            metavar="DIR",
            help="keep the libraries here, and reuse those that the same compiler made",
        )
        parser.add_argument(
            "--prepare", action="store_true", help="only fetch and compile, for a run with --keep"
        )

    @classmethod
    @contextmanager
    def open(cls, args: argparse.Namespace) -> Iterator[Self]:
        with tempfile.TemporaryDirectory() as scratch:
            yield cls((args.keep or Path(scratch)).absolute(), args.cpu)

    def __init__(self, directory: Path, cpu: str) -> None:
        self._directory, self._cpu = directory, cpu
        with toolchain.lapidary().open("rb") as compiler:
            self._compiler = hashlib.file_digest(compiler, "sha256").hexdigest()[:12]

    def compile(self, model: Model, *options: str, cpu: str | None = None) -> Path:
        options = "--cpu", cpu or self._cpu, *options
        variant = hashlib.sha256(" ".join(options).encode()).hexdigest()[:12]
        directory = self._directory / f"{model}-{variant}" / self._compiler
        if not directory.exists():
            log(f"{model}: compiling with {' '.join(options)}"[:150])
            shutil.rmtree(directory.parent, ignore_errors=True)  # What an older compiler made.
            with staged(directory) as stage:
                toolchain.compile_shared(model.fetch(), stage, *options)
        return directory / f"lib{model.name}.so"
