"""Measures the speed and the error of each `--precision` beside the peers, and prints tables.

An error is the relative L2 error of the worst output, against ONNX Runtime in float32, on real
inputs that calibration never saw. Errors and the peers' quantized models are cached. If an engine
fails, the rest go on, and the exit status is 1.
"""

import argparse
import tempfile
from importlib.metadata import version
from pathlib import Path

import models
import report
import roofline
import toolchain
import turns
from command_line import EPILOG, add_models_option, exit_with, log, parse_rounds, parse_threads
from libraries import Libraries
from models import Model
from narrow import comparisons, contestants, data_sets, decoder, speed_set, tradeoff
from narrow.comparisons import Comparison
from narrow.contestants import Contestant
from narrow.speed_set import Result
from tables import markdown_table
from toolchain import ToolError
from worker import WorkerError

PARTS = (*comparisons.PARTS, "int4", "compile")
CHART_TOLERANCES = 0.003, comparisons.TOLERANCE, 0.03
CHARTED = (
    contestants.FULL,
    contestants.BF16,
    contestants.INT8,
    *map(contestants.auto, CHART_TOLERANCES),
)
NOTES = f"""\
A ratio is the median over the rounds, with its quartiles; above 1, Lapidary is faster.
An error is the worst output's relative L2 error on {data_sets.HELD_OUT_COUNT} held-out samples.
int8+bf16 has bf16 in the layers that are not quantized, which is OpenVINO's default on such a CPU.
docs/testing.md has the method."""


def choose_comparisons(args: argparse.Namespace) -> list[Comparison]:
    parts = [part for part in comparisons.PARTS if part in args.only]
    if "bf16" in parts and "avx512_bf16" not in roofline.cpu_info("flags").split():
        log("warning: this CPU has no bf16, so that part is left out")
        parts.remove("bf16")
    return [comparison for part in parts for comparison in comparisons.PARTS[part]]


def list_turns(
    model: Model, chosen: list[Comparison], args: argparse.Namespace
) -> list[tuple[Contestant, int]]:
    """Each contestant, on each number of threads, that a table or the chart needs."""
    wanted = [
        (contestant, threads)
        for comparison in chosen
        if model.name in comparison.names
        for contestant in comparison.contestants
        for threads in args.threads
    ]
    if args.chart:
        wanted += [(x, args.threads[0]) for x in (*CHARTED, *contestants.FLOAT32_PEERS)]
    return [*dict.fromkeys(wanted)]


def measure_speed_set(libraries: Libraries, args: argparse.Namespace) -> tuple[list[str], bool]:
    """Returns the tables, and whether all went well."""
    chosen, results = choose_comparisons(args), []
    for model in models.select(args.models, ["dynamo"]):
        if wanted := list_turns(model, chosen, args):
            result = speed_set.prepare(model, dict.fromkeys(x for x, _ in wanted), libraries)
            if not args.prepare:
                speed_set.time(result, wanted, libraries, args.rounds)
            results.append(result)
    if args.chart and not args.prepare:
        args.chart.write_text(as_chart(results, args.threads[0]), "utf-8")
    tables = [
        comparisons.as_markdown(comparison, rows, args.threads)
        for comparison in chosen
        if (rows := [result for result in results if result.model.name in comparison.names])
    ]
    return tables, all(result.is_complete for result in results)


def measure_int4(libraries: Libraries, args: argparse.Namespace) -> str:
    result = decoder.prepare(libraries)
    if not args.prepare:
        decoder.time(result, libraries, args.threads, args.rounds)
    return decoder.as_markdown(result)


def measure_compile(_libraries: Libraries, args: argparse.Namespace) -> str:
    model, auto = Model("resnet50", "dynamo").fetch(), contestants.auto(comparisons.TOLERANCE)
    options = "--cpu", args.cpu, *auto.options(model)
    if args.prepare:
        return ""
    log(f"{model}: timing the compiler")
    with tempfile.TemporaryDirectory() as scratch:
        usage = toolchain.measure_lapidary("compile", model.path, "-o", scratch, *options)
    work = f"{model.name}, auto at {auto.tolerance}, {data_sets.CALIBRATION_COUNT} samples"
    row = work, f"{usage.seconds:.0f} s", f"{usage.peak_bytes / 1e6:,.0f} MB"
    return f"### Compiling\n\n{markdown_table(('work', 'time', 'peak memory'), [row])}"


def as_chart(results: list[Result], threads: int) -> str:
    panels = {
        comparisons.describe_model(result.model): [
            tradeoff.Point(x.precision, result.accuracies[x].worst, turns.speedup(*pair)["median"])
            for x in CHARTED
            if (pair := comparisons.pair_rounds(result, x, contestants.FLOAT32_PEERS, threads))
        ]
        for result in results
    }
    if not any(panels.values()):
        raise ToolError("nothing was timed, so there is no chart")
    legend = {x.precision: x.precision for x in CHARTED}
    legend["auto"] = f"auto, at tolerances of {', '.join(map(str, CHART_TOLERANCES))}"
    title = (
        f"Speed on {report.count_threads(threads)} over the faster of "
        f"{' and '.join(report.PEERS.values())} in float32, by the error on held-out inputs"
    )
    return tradeoff.draw(title, legend, panels)


def parse_parts(text: str) -> list[str]:
    if unknown := [part for part in text.split(",") if part not in PARTS]:
        raise argparse.ArgumentTypeError(f"no part '{unknown[0]}'; choose from {', '.join(PARTS)}")
    return text.split(",")


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser("./dev bench --precision", description=__doc__, epilog=EPILOG)
    parser.add_argument(
        "--only",
        type=parse_parts,
        default=PARTS,
        metavar="A,B",
        help=f"default: all of {', '.join(PARTS)}; the last two do not go by --models",
    )
    add_models_option(parser, models.PRECISION_SET, only=True)
    parser.add_argument(
        "--threads", type=parse_threads, default=[1, 2], metavar="N,M", help="default: 1,2"
    )
    parser.add_argument("--rounds", type=parse_rounds, default=7, help="default: 7")
    parser.add_argument(
        "--chart", type=Path, metavar="FILE", help="draw speed against error in SVG"
    )
    Libraries.add_options(parser)
    args = parser.parse_args()
    if args.chart and not args.chart.parent.is_dir():
        parser.error(f"no directory {args.chart.parent}")
    return args


def main() -> int:
    args = parse_arguments()
    tables, is_complete = [], True
    with Libraries.open(args) as libraries:
        # The compiler goes first, as Linux starts its peak at this process's.
        for part, measure in ("compile", measure_compile), ("int4", measure_int4):
            try:
                tables += [measure(libraries, args)] if part in args.only else []
            except (ToolError, WorkerError) as error:
                log(f"error: {part}: {error}")
                is_complete = False
        compared, went_well = measure_speed_set(libraries, args)
    if not args.prepare:
        peers = ", ".join(f"{title} {version(name)}" for name, title in report.PEERS.items())
        print(
            f"{roofline.cpu_info('model name')}; Lapidary `--cpu {args.cpu}`, {peers}, "
            f"NNCF {version('nncf')}.",
            *compared,
            *reversed(tables),
            NOTES,
            sep="\n\n",
        )
    return int(not (is_complete and went_well))


if __name__ == "__main__":
    exit_with(main)
