"""Runs seeded graphs in every build, compares them with the oracle, and shrinks what fails."""

import argparse
import sys
import time
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from fuzz.graphs.builds import Build, Runner, arm_builds_for, builds_for
from fuzz.graphs.case import Case
from fuzz.graphs.generator import generate
from fuzz.graphs.graph import list_operators
from fuzz.graphs.shrinking import shrink
from support import guarded, harness

BATCH = 40


@dataclass(frozen=True)
class Failure:
    seed: int
    build: Build
    case: Case
    faults: dict[str, str]

    def __str__(self):
        return "\n".join(
            [f"seed {self.seed}, with {self.build}:", *self.faults.values(), str(self.case)]
        )


def isolate(runner, graphs, build, faults):
    """Yields the failures among graphs that have failed together."""
    wrong = [g for g in graphs if any(y.name in faults for y in g.outputs)]
    halves = graphs[: len(graphs) // 2], graphs[len(graphs) // 2 :]
    parts = [] if len(graphs) == 1 else [[g] for g in wrong] or halves
    found = [(part, runner.find_faults(Case.join(part), build)) for part in parts]
    for part, its_faults in found:
        if its_faults:
            yield from isolate(runner, part, build, its_faults)
    if not any(its_faults for _, its_faults in found):
        case = shrink(Case.join(graphs), lambda smaller: runner.find_faults(smaller, build))
        faults = runner.find_faults(case, build) or faults
        yield Failure((wrong or graphs)[0].seed, build, build.spell(case), faults)


def try_batch(runner, seeds):
    """Returns the failures, and how often each operator was tried. A graph fails only once."""
    graphs, failures = list(map(generate, seeds)), []
    operators = Counter(op for g in graphs for op in list_operators(g.nodes))
    for build in runner.choose_builds(seeds[0] // BATCH):
        if graphs and (faults := runner.find_faults(Case.join(graphs), build)):
            failures += isolate(runner, graphs, build, faults)
            graphs = [g for g in graphs if all(g.seed != failure.seed for failure in failures)]
    return failures, operators


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed; default: 0")
    parser.add_argument("--graphs", type=int, default=20_000, help="default: 20000")
    parser.add_argument("--jobs", type=int, help="default: one for each CPU")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="write each failing model here")
    parser.add_argument("--aarch64", action="store_true", help="run on that target alone, emulated")
    args = parser.parse_args()
    seeds = range(args.first, args.first + args.graphs)
    batches = [seeds[start : start + BATCH] for start in range(0, len(seeds), BATCH)]
    start, failed, operators = time.monotonic(), 0, Counter()
    with harness.scratch_directory() as folder, ProcessPoolExecutor(args.jobs) as pool:
        builds = arm_builds_for if args.aarch64 else builds_for
        attempt = partial(try_batch, Runner(guarded.build_guard(folder), builds))
        for batch, (failures, tried) in zip(batches, pool.map(attempt, batches), strict=True):
            failed, operators = failed + len(failures), operators + tried
            for failure in failures:
                print(failure, end="\n\n", flush=True)
                if args.keep:
                    failure.case.save(args.keep / f"seed_{failure.seed}")
            if (batch.stop - args.first) % 1000 == 0:
                print(f"{batch.stop - args.first} graphs, {failed} failed", file=sys.stderr)
    print(", ".join(f"{op} {count}" for op, count in operators.most_common()))
    minutes = (time.monotonic() - start) / 60
    print(f"{len(seeds)} graphs of {operators.total()} nodes in {minutes:.1f} min: {failed} failed")
    return int(failed > 0)


if __name__ == "__main__":
    sys.exit(main())
