"""Engines that take turns, and the figures that come of their rounds.

Timings on a shared machine drift, so the turns are short, and engines are compared round by round.
"""

import statistics

from worker import Worker

SECONDS_PER_TURN = 0.1


def time_rounds(
    workers: list[Worker], count: int, seconds_per_turn: float = SECONDS_PER_TURN
) -> list[list[float]]:
    """Returns each worker's latency in each round."""
    rounds: list[list[float]] = [[] for _ in workers]
    for index in range(count):
        # Rotated, so that no engine always goes first.
        for turn in range(len(workers)):
            place = (index + turn) % len(workers)
            rounds[place].append(workers[place].latency(seconds_per_turn))
    return rounds


def speedup(ours: list[float], theirs: list[float]) -> dict[str, float]:
    """The median and quartiles of the per-round ratios. Above 1, Lapidary is the faster."""
    ratios = [peer / own for own, peer in zip(ours, theirs, strict=True)]
    low, median, high = statistics.quantiles(ratios, method="inclusive")
    return {"median": median, "low": low, "high": high}


def fastest(ours: list[float], peers: list[list[float]]) -> list[float]:
    """The rounds of the peer over which Lapidary gains the least."""
    return min(peers, key=lambda theirs: speedup(ours, theirs)["median"])


def describe_speedup(ours: list[float], theirs: list[float]) -> str:
    return "{median:.2f}x ({low:.2f}-{high:.2f})".format(**speedup(ours, theirs))


def milliseconds(rounds: list[float]) -> str:
    time = 1e3 * statistics.median(rounds)
    return f"{time:#.4g}" if time < 999 else f"{time:,.0f}"
