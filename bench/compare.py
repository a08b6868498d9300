"""Times Lapidary beside ONNX Runtime and OpenVINO, and prints a Markdown table.

Timings on a shared machine drift, so the engines take turns in short rounds, and the figure that
counts is the median of the per-round ratios. If Lapidary's outputs differ from the reference, it
is not timed, and the exit status is 1. A peer that differs gets a warning, and is still timed.
"""

import argparse
import json
import os
import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import models
import report
import roofline
import toolchain
from command_line import EPILOG, add_models_option, exit_with, log, parse_rounds, parse_threads
from contest import Contest, Entry
from engines import Reference
from libraries import Libraries
from models import Model

AVX2 = "x86-64-v3"


def choose_peers(model: Model, cpu: str) -> list[str]:
    """OpenVINO has no trees, and ONNX Runtime cannot be held to AVX2."""
    if model.name == "boosted_trees":
        return ["onnxruntime"]
    is_held = cpu == AVX2 and "avx512f" in roofline.cpu_info("flags")
    return ["openvino"] if is_held else [*report.PEERS]


def compare(model: Model, args: argparse.Namespace, scratch: Path) -> Iterator[report.Result]:
    expected = Reference(model.path)(model.inputs())
    work = roofline.measure_work(model)
    entries = {peer: Entry(peer, lambda: model.path) for peer in choose_peers(model, args.cpu)}
    # The level alone would take AVX-VNNI too, where the CPU has it.
    cpu = f"{AVX2}-plain" if args.cpu == AVX2 else args.cpu
    entries["lapidary"] = Entry("lapidary", partial(Libraries(scratch, cpu).compile, model))
    results = {threads: report.Result(model, threads, work, {}, {}) for threads in args.threads}
    with Contest() as contest:
        # All numbers of threads share the rounds, or drift would show as a gain from threads.
        owners: dict[str, report.Result] = {}
        for threads, result in results.items():
            labelled = {
                f"{name}, {report.count_threads(threads)}": x for name, x in entries.items()
            }
            contest.start(labelled, model.inputs(), threads)
            owners |= dict.fromkeys(labelled, result)
        contest.check(contest.outputs([*expected]), expected, model.tolerance)
        log(f"{model}: timing")
        for label, rounds in contest.time(args.rounds).items():
            worker = contest.workers[label]
            owners[label].rounds[worker.name] = rounds
            owners[label].starts[worker.name] = worker.start
    yield from results.values()


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    add_models_option(parser, models.TIMED_SET)
    parser.add_argument(
        "--layers",
        action="store_const",
        const=models.LAYERS_SET,
        dest="models",
        help=f"the other-layers set: {', '.join(models.LAYERS_SET)}",
    )
    parser.add_argument(
        "--threads", type=parse_threads, default=[1, 2], metavar="N,M", help="default: 1,2"
    )
    parser.add_argument(
        "--exporter", choices=(*models.EXPORTERS, "both"), default="dynamo", help="default: dynamo"
    )
    parser.add_argument(
        "--cpu",
        default="portable",
        help=f"Lapidary's --cpu (default: portable); {AVX2} holds the peers to it too",
    )
    parser.add_argument("--rounds", type=parse_rounds, default=9, help="default: 9")
    parser.add_argument("--json", type=Path, metavar="FILE", help="also write every round here")
    parser.add_argument("--chart", type=Path, metavar="FILE", help="draw the speed set in SVG")
    args = parser.parse_args()
    for file in filter(None, (args.json, args.chart)):
        if not file.parent.is_dir():
            parser.error(f"no directory {file.parent}")
    return args


def main() -> int:
    args = parse_arguments()
    toolchain.lapidary()  # Fails now, if it must, and not after minutes of exporting.
    if args.cpu == AVX2:
        os.environ["ONEDNN_MAX_CPU_ISA"] = "AVX2"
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
    for doubt in report.find_doubts(results):
        log(f"warning: {doubt}, so the machine was disturbed: measure it again")
    if args.json:
        args.json.write_text(json.dumps(report.as_json(results, peaks, args.cpu), indent=2) + "\n")
    if args.chart:
        args.chart.write_text(report.as_chart(results))
    # With no failure, a result has rounds for each peer and for Lapidary.
    return int(any(len(r.rounds) <= len(choose_peers(r.model, args.cpu)) for r in results))


if __name__ == "__main__":
    exit_with(main)
