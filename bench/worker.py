"""An engine in a process of its own, which is frozen whenever it is not being timed.

Thread pools spin for a while after a run. Left alone, they would take cores from the next engine.
"""

import ctypes
import multiprocessing
import os
import signal
import statistics
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from multiprocessing.connection import Connection
from pathlib import Path
from typing import Any, Self

from engines import ENGINES, Engine, import_engine
from tensors import Tensors

PR_SET_PDEATHSIG = 1


class WorkerError(Exception):
    """An engine refused the model, failed or crashed."""


@dataclass(frozen=True)
class Start:
    """The cost of loading a model and running it once. That of a peer's import is left out."""

    seconds: float
    peak_bytes: int


def read_memory(field: str) -> int:
    _, rest = Path("/proc/self/status").read_text().split(f"{field}:")
    return 1024 * int(rest.split()[0])


def time_burst(engine: Engine, seconds: float) -> float:
    """The median latency over about `seconds` of runs, in seconds."""
    latencies: list[float] = []
    deadline = time.perf_counter() + seconds
    while (start := time.perf_counter()) < deadline or not latencies:
        engine.run()
        latencies.append(time.perf_counter() - start)
    # The first run refills the caches that the other engines emptied.
    return statistics.median(latencies[1:] or latencies)


def serve(pipe: Connection, name: str, make_engine: Callable[[], Engine]) -> None:
    # A frozen process would never notice that its parent is gone.
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGKILL)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    try:
        import_engine(name)
        Path("/proc/self/clear_refs").write_text("5")  # Forgets the peak of receiving the inputs.
        before, start = read_memory("VmRSS"), time.perf_counter()
        engine = make_engine()
        engine.run()
        pipe.send(Start(time.perf_counter() - start, read_memory("VmHWM") - before))
        while True:
            match pipe.recv():
                case ("outputs", names):
                    engine.run()
                    pipe.send(engine.outputs(names))
                case ("call", method, arguments):
                    pipe.send(getattr(engine, method)(*arguments))
                case ("time", seconds):
                    pipe.send(time_burst(engine, seconds))
    except Exception as error:  # The peers' exceptions have no other common base.
        pipe.send(WorkerError(f"{name}: {error}"))


class Worker:
    def __init__(
        self,
        name: str,
        file: Path,
        inputs: Tensors,
        threads: int,
        kind: Callable[[Path, Tensors, int], Engine] | None = None,
    ) -> None:
        """`name` is that of the engine's package. `kind` is by default its entry in ENGINES."""
        self.name = name
        make_engine = partial(kind or ENGINES[name], file, inputs, threads)
        context = multiprocessing.get_context("spawn")
        self._pipe, theirs = context.Pipe()
        self._process = context.Process(target=serve, args=(theirs, name, make_engine))
        self._process.start()
        theirs.close()
        assert self._process.pid is not None
        self._pid = self._process.pid
        try:
            self.start: Start = self._receive_and_freeze()
        except BaseException:
            self.__exit__()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.kill()
        self._process.join()
        self._pipe.close()

    def outputs(self, names: list[str]) -> Tensors:
        """The outputs of a repeated run, as the timed ones are."""
        return dict(self._ask("outputs", names))

    def call(self, method: str, *arguments: object) -> Any:
        """Calls a method of the engine."""
        return self._ask("call", method, arguments)

    def latency(self, seconds: float) -> float:
        return float(self._ask("time", seconds))

    def _ask(self, *request: object) -> Any:
        # If it was killed while frozen, the reply says so.
        with suppress(ProcessLookupError, ConnectionError):
            os.kill(self._pid, signal.SIGCONT)
            self._pipe.send(request)
        return self._receive_and_freeze()

    def _receive_and_freeze(self) -> Any:
        try:
            reply = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._process.join()
            raise WorkerError(f"{self.name}: died with status {self._process.exitcode}") from None
        if isinstance(reply, WorkerError):
            raise reply
        os.kill(self._pid, signal.SIGSTOP)
        os.waitid(os.P_PID, self._pid, os.WSTOPPED | os.WEXITED | os.WNOWAIT)
        return reply
