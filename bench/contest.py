"""Engines that are checked against a reference and then timed together."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import tensors
from command_line import log
from engines import Engine
from tensors import Tensors
from toolchain import ToolError
from turns import SECONDS_PER_TURN, time_rounds
from worker import Worker, WorkerError


@dataclass(frozen=True)
class Entry:
    """`file` gives the model or the library, which it may have to make. The rest is Worker's."""

    package: str
    file: Callable[[], Path]
    kind: Callable[[Path, Tensors, int], Engine] | None = None


def make_files(groups: Iterable[dict[str, Entry]]) -> None:
    for entries in groups:
        for entry in entries.values():
            entry.file()


class Contest(ExitStack):
    """Holds a worker for each entry. One that fails is reported and dropped, and the rest go on."""

    def __init__(self) -> None:
        super().__init__()
        self.workers: dict[str, Worker] = {}

    @contextmanager
    def attempt(self, label: str) -> Iterator[None]:
        try:
            yield
        except (ToolError, WorkerError) as error:
            log(f"error: {label}: {error}")
            self.workers.pop(label, None)

    def start(self, entries: dict[str, Entry], inputs: Tensors, threads: int) -> None:
        for label, entry in entries.items():
            with self.attempt(label):
                worker = Worker(entry.package, entry.file(), inputs, threads, entry.kind)
                self.workers[label] = self.enter_context(worker)

    def call(self, method: str, *arguments: object) -> None:
        for label, worker in [*self.workers.items()]:
            with self.attempt(label):
                worker.call(method, *arguments)

    def outputs(self, names: list[str]) -> dict[str, Tensors]:
        outputs = {}
        for label, worker in [*self.workers.items()]:
            with self.attempt(label):
                outputs[label] = worker.outputs(names)
        return outputs

    def check(self, outputs: dict[str, Tensors], expected: Tensors, tolerance: float) -> None:
        """Lapidary is dropped if it is wrong. A peer gets a warning, and stays."""
        for label, actual in outputs.items():
            problems = "; ".join(tensors.mismatches(actual, expected, tolerance))
            if problems and self.workers[label].name == "lapidary":
                log(f"error: {label}: {problems}")
                del self.workers[label]
            elif problems:
                log(f"warning: {label}: {problems}")

    def time(
        self, rounds: int, *guests: "Contest", seconds_per_turn: float = SECONDS_PER_TURN
    ) -> dict[str, list[float]]:
        """Each engine's latency in each round, and the guests'. If one fails, nothing is timed."""
        workers = {name: x for contest in (self, *guests) for name, x in contest.workers.items()}
        with self.attempt("timing"):
            latencies = time_rounds([*workers.values()], rounds, seconds_per_turn)
            return dict(zip(workers, latencies, strict=True))
        return {}
