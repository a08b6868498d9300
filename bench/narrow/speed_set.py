"""Measures one model of the speed set, in all the engines and precisions that are asked for."""

import math
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field

import report
import tensors
from command_line import log
from contest import Contest
from libraries import Libraries
from models import Model
from narrow import accuracy, data_sets
from narrow.accuracy import Accuracy
from narrow.contestants import Contestant, layer_precisions
from toolchain import ToolError
from worker import WorkerError


@dataclass
class Result:
    """A contestant that failed is absent, and makes it incomplete."""

    model: Model
    accuracies: dict[Contestant, Accuracy] = field(default_factory=dict)
    # Where `auto` chose, how many layers took each precision.
    layers: dict[Contestant, Counter[str]] = field(default_factory=dict)
    # For a contestant and a number of threads, the latency in each round.
    rounds: dict[tuple[Contestant, int], list[float]] = field(default_factory=dict)
    is_complete: bool = True


def prepare(model: Model, contestants: Iterable[Contestant], libraries: Libraries) -> Result:
    """All that needs no quiet machine: the files, and their errors."""
    result = Result(model)
    for contestant in contestants:
        entry = contestant.entry(model, libraries)
        try:
            measured = accuracy.measure(model, contestant.label, entry)
            if not math.isfinite(measured.worst):
                raise ToolError("an output holds a NaN or an infinity")
        except (ToolError, WorkerError) as error:
            log(f"error: {model}: {contestant.label}: {error}")
            result.is_complete = False
            continue
        log(f"{model}: {contestant.label} has an error of {measured.worst:.3g}")
        result.accuracies[contestant] = measured
        if contestant.tolerance:
            result.layers[contestant] = Counter(layer_precisions(entry.file()))
    return result


def time(
    result: Result, wanted: Iterable[tuple[Contestant, int]], libraries: Libraries, rounds: int
) -> None:
    """On the first held-out sample. All contestants and numbers of threads share the rounds."""
    model = result.model
    inputs = tensors.load(data_sets.held_out_sets(model)[0], "input")
    owners = {
        f"{contestant.label}, {report.count_threads(threads)}": (contestant, threads)
        for contestant, threads in wanted
        if contestant in result.accuracies
    }
    log(f"{model}: timing")
    with Contest() as contest:
        for label, (contestant, threads) in owners.items():
            contest.start({label: contestant.entry(model, libraries)}, inputs, threads)
        result.rounds = {owners[label]: times for label, times in contest.time(rounds).items()}
    result.is_complete &= len(result.rounds) == len(owners)
