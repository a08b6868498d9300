"""Times Lapidary beside ONNX Runtime and OpenVINO, and prints a Markdown table.

Timings on a shared machine drift, so the engines take turns in short rounds, and the figure that
counts is the median of the per-round ratios. An engine whose outputs differ from ONNX Runtime's
is not timed, and makes the exit status 1.
"""

import argparse
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

import models
import report
import roofline
import tensors
import toolchain
from engines import ENGINES, Reference
from models import Model
from tensors import Tensors
from worker import Worker, WorkerError

SECONDS_PER_TURN = 0.1


def log(message: str) -> None:
    print(message, file=sys.stderr)


def start_workers(
    stack: ExitStack, files: dict[str, Path], inputs: Tensors, expected: Tensors, threads: int
) -> Iterator[Worker]:
    """Yields the engines that load the model and get it right."""
    for name, file in files.items():
        try:
            worker = stack.enter_context(Worker(name, file, inputs, threads))
            problems = tensors.mismatches(worker.outputs(list(expected)), expected)
        except WorkerError as error:
            log(f"error: {error}")
            continue
        for problem in problems:
            log(f"error: {name}: {problem}")
        if not problems:
            yield worker


def time_rounds(workers: list[Worker], count: int) -> dict[str, list[float]]:
    rounds: dict[str, list[float]] = {worker.name: [] for worker in workers}
    for index in range(count):
        # Rotated, so that no engine always goes first.
        for turn in range(len(workers)):
            worker = workers[(index + turn) % len(workers)]
            rounds[worker.name].append(worker.latency(SECONDS_PER_TURN))
    return rounds


def compare(model: Model, args: argparse.Namespace, scratch: Path) -> Iterator[report.Result]:
    inputs = model.inputs()
    expected = Reference(model.path)(inputs)
    work = roofline.measure_work(model)
    files = dict.fromkeys(report.PEERS, model.path)
    log(f"{model}: compiling")
    try:
        files["lapidary"] = toolchain.compile_shared(model, scratch, "--cpu", args.cpu)
    except toolchain.ToolError as error:
        log(f"error: {error}")
    for threads in args.threads:
        log(f"{model}: timing with threads={threads}")
        with ExitStack() as stack:
            workers = list(start_workers(stack, files, inputs, expected, threads))
            try:
                rounds = time_rounds(workers, args.rounds)
            except WorkerError as error:
                log(f"error: {error}")
                rounds = {}
        yield report.Result(model, threads, work, rounds)


def parse_threads(text: str) -> list[int]:
    counts = text.split(",")
    if not all(count.isdecimal() and int(count) > 0 for count in counts):
        raise argparse.ArgumentTypeError(f"'{text}' is not a list of thread counts, such as 1,2")
    return sorted(set(map(int, counts)))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, epilog="The compiler is $LAPIDARY, or else build/bin/lapidary."
    )
    parser.add_argument(
        "--models",
        type=models.parse_names,
        default=models.NAMES,
        metavar="A,B",
        help=f"default: all of {', '.join(models.NAMES)}",
    )
    parser.add_argument(
        "--threads", type=parse_threads, default=[1, 2], metavar="N,M", help="default: 1,2"
    )
    parser.add_argument(
        "--exporter", choices=(*models.EXPORTERS, "both"), default="dynamo", help="default: dynamo"
    )
    parser.add_argument("--cpu", default="portable", help="Lapidary's --cpu (default: portable)")
    parser.add_argument("--rounds", type=int, default=9, help="default: 9")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every round here")
    args = parser.parse_args()
    if args.rounds < 2:
        parser.error("--rounds: a spread takes at least 2")
    if args.json and not args.json.parent.is_dir():
        parser.error(f"--json: no directory {args.json.parent}")
    return args


def main() -> int:
    args = parse_arguments()
    toolchain.lapidary()  # Fails now, if it must, and not after minutes of exporting.
    exporters = models.EXPORTERS if args.exporter == "both" else [args.exporter]
    selected = [model.fetch() for model in models.select(args.models, exporters)]

    before = {threads: roofline.measure_peaks(threads) for threads in args.threads}
    results: list[report.Result] = []
    for model in selected:
        with tempfile.TemporaryDirectory() as scratch:
            results += compare(model, args, Path(scratch))
    # A busy moment can only lower a peak, so the better of two is the truer.
    peaks = {n: peak.best(roofline.measure_peaks(n)) for n, peak in before.items()}

    print(report.as_markdown(results, peaks, args.cpu))
    if args.json:
        args.json.write_text(json.dumps(report.as_json(results, peaks, args.cpu), indent=2) + "\n")
    return 0 if all(len(result.rounds) == len(ENGINES) for result in results) else 1


if __name__ == "__main__":
    try:
        sys.exit(main())
    except toolchain.ToolError as failure:
        sys.exit(f"error: {failure}")
