"""Times models whose shapes are open, beside the peers and beside themselves with fixed shapes.

The peers get the same open model. Lapidary's open library is compiled with no hints, and serves all
the sizes of its model. If it fails, or its outputs differ from the reference, the exit status is 1.
"""

import argparse
import statistics
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import models
import report
import samples
import turns
from command_line import EPILOG, add_models_option, add_timing_options, exit_with, log
from contest import Contest, Entry, make_files
from engines import Reference
from libraries import Libraries
from models import Model
from roofline import cpu_info
from tables import markdown_table
from tensors import Array, Tensors

OPEN, FIXED = "open", "fixed"


@dataclass(frozen=True)
class Result:
    case: str
    rounds: dict[str, list[float]]

    def speedup(self) -> float:
        """The open library's, over the faster peer."""
        ours, peers = self.rounds[OPEN], [self.rounds[x] for x in report.PEERS if x in self.rounds]
        return turns.speedup(ours, turns.fastest(ours, peers))["median"]

    def cost(self) -> float:
        """The open library's time, over the fixed one's."""
        return turns.speedup(self.rounds[FIXED], self.rounds[OPEN])["median"]

    def row(self) -> list[str]:
        def compare(ours: str, theirs: str) -> str:
            is_timed = {ours, theirs} <= self.rounds.keys()
            return (
                turns.describe_speedup(self.rounds[ours], self.rounds[theirs]) if is_timed else "-"
            )

        time = turns.milliseconds(self.rounds[OPEN]) if OPEN in self.rounds else "failed"
        ratios = (compare(OPEN, peer) for peer in report.PEERS)
        return [self.case, time, *ratios, compare(FIXED, OPEN)]


def samples_for(model: Model) -> list[Tensors]:
    sizes = [(1, 12), (4, 512)] if model.name == "minilm" else []
    return [model.inputs(), *(samples.encoder_inputs(models.MINILM_REPOSITORY, *x) for x in sizes)]


def spell_shape(array: Array) -> str:
    return "x".join(map(str, array.shape))


def entries_for(model: Model, inputs: Tensors, libraries: Libraries) -> dict[str, Entry]:
    shapes = [f"--shape={name}={spell_shape(array)}" for name, array in inputs.items()]
    return {
        OPEN: Entry("lapidary", partial(libraries.compile, model)),
        FIXED: Entry("lapidary", partial(libraries.compile, model, *shapes)),
        **{peer: Entry(peer, lambda: model.path) for peer in report.PEERS},
    }


def measure(
    model: Model, inputs: Tensors, libraries: Libraries, args: argparse.Namespace
) -> Result:
    case = f"{model.name}, {spell_shape(next(iter(inputs.values())))}"
    log(case)
    expected = Reference(model.path)(inputs)
    with Contest() as contest:
        contest.start(entries_for(model, inputs, libraries), inputs, args.threads)
        contest.check(contest.outputs([*expected]), expected, model.tolerance)
        return Result(case, contest.time(args.rounds))


def summarize(results: list[Result]) -> str:
    speedups = [result.speedup() for result in results]
    return (
        f"Against the faster peer, the geometric mean is "
        f"**{statistics.geometric_mean(speedups):.2f}x**, and the least {min(speedups):.2f}x.\n"
        f"Open shapes take at most {max(result.cost() for result in results):.2f}x "
        "the time of fixed ones."
    )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    add_models_option(parser, models.OPEN_SET)
    add_timing_options(parser, rounds=9)
    Libraries.add_options(parser)
    args = parser.parse_args()

    with Libraries.open(args) as libraries:
        selected = (model.fetch() for model in models.select(args.models, ["torchscript"]))
        cases = [(model, inputs) for model in selected for inputs in samples_for(model)]
        if args.prepare:
            make_files(entries_for(*case, libraries) for case in cases)
            return 0
        results = [measure(*case, libraries, args) for case in cases]

    is_complete = all(len(result.rounds) == 2 + len(report.PEERS) for result in results)
    peers = ", ".join(f"{title} {version(package)}" for package, title in report.PEERS.items())
    versus = (f"vs {title}" for title in report.PEERS.values())
    print(
        f"{cpu_info('model name')}, {report.count_threads(args.threads)}; "
        f"Lapidary `--cpu {args.cpu}`, {peers}, all in float32.",
        markdown_table(
            ("model, first input", "ms", *versus, "time over that with fixed shapes"),
            (result.row() for result in results),
        ),
        summarize(results) if is_complete else "An engine failed, so there is no mean.",
        "A ratio is the median over the rounds, with its quartiles.\n"
        "docs/testing.md has the method.",
        sep="\n\n",
    )
    return int(not is_complete)


if __name__ == "__main__":
    exit_with(main)
