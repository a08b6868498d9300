"""Times single operators and small patterns beside ONNX Runtime, and prints them worst first.

Lapidary compiles each with fixed shapes and with dynamic ones. ONNX Runtime has the fixed model.
If Lapidary fails, or its outputs differ from ONNX Runtime's, the exit status is 1.
"""

import argparse
import re
import statistics
import tempfile
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from pathlib import Path

import onnx

import report
import roofline
import toolchain
import turns
from command_line import EPILOG, exit_with, log, parse_rounds, parse_threads
from contest import Contest, Entry
from engines import ENGINES, Engine, Lapidary, Reference
from patterns import elementwise, images, movement, products, reductions
from patterns.pattern import Pattern
from tables import markdown_table
from tensors import Tensors

FAMILIES = {
    family.__name__.rpartition(".")[2]: family.PATTERNS
    for family in (elementwise, reductions, movement, images, products)
}
SHAPES = "fixed", "dynamic"
PEER = "onnxruntime"
SECONDS_PER_TURN = 0.02


class Reloading:
    """An engine that takes one model after another, which spares a process for each."""

    def __init__(self, package: str, file: Path, inputs: Tensors, threads: int) -> None:
        self._package, self._threads, self._session = package, threads, ExitStack()
        self.load(file, inputs)

    def load(self, file: Path, inputs: Tensors) -> None:
        self._session.close()
        self._engine: Engine = ENGINES[self._package](file, inputs, self._threads)
        if isinstance(self._engine, Lapidary):
            self._session.push(self._engine)

    def run(self) -> None:
        self._engine.run()

    def outputs(self, names: list[str]) -> Tensors:
        return self._engine.outputs(names)


@dataclass(frozen=True)
class Result:
    name: str
    # With fixed shapes, on the fewest threads.
    seconds: float
    share_of_limit: float
    # For each number of threads, and then each kind of shapes.
    speedups: list[float]

    def row(self) -> list[str]:
        ratios = (f"{speedup:.2f}x" for speedup in self.speedups)
        return [self.name, f"{1e6 * self.seconds:,.0f}", f"{self.share_of_limit:.0%}", *ratios]


def build(pattern: Pattern, arrays: Tensors, cpu: str, directory: Path, shapes: str) -> Path:
    model = directory / f"{shapes}.onnx"
    onnx.save(pattern.make_model(arrays, is_dynamic=shapes == "dynamic"), model)
    options = "-o", directory, "--emit", "shared", "--cpu", cpu
    toolchain.run(toolchain.lapidary(), "compile", model, *options)
    return directory / f"lib{shapes}.so"


def load(contest: Contest, files: dict[str, Path], inputs: Tensors, threads: int) -> None:
    for kind, file in files.items():
        label, package = f"{kind}, {threads}", PEER if kind == PEER else "lapidary"
        if label in contest.workers:
            with contest.attempt(label):
                contest.workers[label].call("load", file, inputs)
        else:
            entry = Entry(package, partial(Path, file), partial(Reloading, package))
            contest.start({label: entry}, inputs, threads)


def measure(
    pattern: Pattern, contest: Contest, peaks: roofline.Peaks, args: argparse.Namespace, out: Path
) -> Result | None:
    arrays = pattern.make_arrays()
    inputs = pattern.inputs_among(arrays)
    with ThreadPoolExecutor() as pool:
        libraries = pool.map(partial(build, pattern, arrays, args.cpu, out), SHAPES)
        files = {**dict(zip(SHAPES, libraries, strict=True)), PEER: out / "fixed.onnx"}
    expected = Reference(files[PEER])(inputs)
    for threads in args.threads:
        load(contest, files, inputs, threads)
    contest.check(contest.outputs([*expected]), expected, pattern.tolerance)
    rounds = contest.time(args.rounds, seconds_per_turn=SECONDS_PER_TURN)
    if len(rounds) < len(files) * len(args.threads):
        return None

    speedups = [
        turns.speedup(rounds[f"{shapes}, {threads}"], rounds[f"{PEER}, {threads}"])["median"]
        for threads in args.threads
        for shapes in SHAPES
    ]
    seconds = statistics.median(rounds[f"fixed, {args.threads[0]}"])
    flops = roofline.count_flops(onnx.load(files[PEER]), inputs)
    limit, _ = roofline.Work(flops, pattern.count_bytes(arrays, expected)).limit(peaks)
    return Result(pattern.name, seconds, limit / seconds, speedups)


def as_markdown(results: list[Result], args: argparse.Namespace) -> str:
    titles = [f"{shapes}, {report.count_threads(n)}" for n in args.threads for shapes in SHAPES]
    columns = list(zip(*(result.speedups for result in results), strict=True))
    summary = (
        [name, "", "", *(f"**{figure(column):.2f}x**" for column in columns)]
        for name, figure in (("geometric mean", statistics.geometric_mean), ("least", min))
    )
    rows = (result.row() for result in sorted(results, key=lambda result: min(result.speedups)))
    return "\n\n".join(
        [
            f"{roofline.cpu_info('model name')}; Lapidary `--cpu {args.cpu}` against "
            f"ONNX Runtime {version(PEER)}, in the same types; {len(results)} patterns.",
            markdown_table(["pattern", "µs", "share of the limit", *titles], [*rows, *summary]),
            "The time and the share are of the first column. docs/testing.md has the method.",
        ]
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    parser.add_argument(
        "--only", default="", metavar="REGEX", help=f"of names, or of {', '.join(FAMILIES)}"
    )
    parser.add_argument(
        "--threads", type=parse_threads, default=[1, 2], metavar="N,M", help="default: 1,2"
    )
    parser.add_argument("--rounds", type=parse_rounds, default=5, help="default: 5")
    parser.add_argument("--cpu", default="portable", help="Lapidary's --cpu (default: portable)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep the models here")
    args = parser.parse_args()
    patterns = [
        pattern
        for family, members in FAMILIES.items()
        for pattern in members
        if re.search(args.only, f"{pattern.name} ({family})")
    ]
    if not patterns:
        parser.error(f"no pattern matches '{args.only}'")

    peaks = roofline.measure_peaks(args.threads[0])
    results = []
    with tempfile.TemporaryDirectory() as scratch, Contest() as contest:
        for pattern in patterns:
            log(pattern.name)
            out = (args.keep or Path(scratch)).absolute() / re.sub(r"\W+", "_", pattern.name)
            out.mkdir(parents=True, exist_ok=True)
            with contest.attempt(pattern.name):
                if result := measure(pattern, contest, peaks, args, out):
                    results.append(result)
    if results:
        print(as_markdown(results, args))
    return int(len(results) < len(patterns))


if __name__ == "__main__":
    exit_with(main)
