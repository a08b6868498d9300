"""The results of a comparison, as Markdown, as JSON and as a chart."""

import statistics
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

import chart
import turns
from models import LAYERS_SET, SPEED_SET, Model
from roofline import Peaks, Work, cpu_info
from tables import markdown_table
from worker import Start

PEERS = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}
SETS = {"the speed set": SPEED_SET, "the other-layers set": LAYERS_SET}
PRECISION = "precision of all"
# By how much a figure may pass what is possible, and still be put down to noise or to the caches.
MARGIN = 1.1


@dataclass
class Result:
    model: Model
    threads: int
    work: Work
    # Each engine's latency in each round, in seconds. An engine that failed is absent.
    rounds: dict[str, list[float]]
    starts: dict[str, Start]

    def speedup_over_faster(self) -> float | None:
        return min((x["median"] for x in map(self.speedup, PEERS) if x), default=None)

    def speedup(self, peer: str) -> dict[str, float] | None:
        if not {"lapidary", peer} <= self.rounds.keys():
            return None
        return turns.speedup(self.rounds["lapidary"], self.rounds[peer])

    @property
    def latency(self) -> float | None:
        """Lapidary's, in seconds."""
        return statistics.median(self.rounds["lapidary"]) if "lapidary" in self.rounds else None

    def share_of_limit(self, peaks: Peaks) -> float | None:
        """The limit does not bind int8 products, or a model that fits in the cache."""
        if self.model.name not in SPEED_SET or not self.latency:
            return None
        return self.work.limit(peaks)[0] / self.latency


def by_model(results: list[Result]) -> list[list[Result]]:
    """Each model's results, from the fewest threads to the most."""
    models = dict.fromkeys(result.model for result in results)
    return [[result for result in results if result.model == model] for model in models]


def find_doubts(results: list[Result]) -> Iterator[str]:
    """Describes each of Lapidary's figures that cannot be true beside another."""
    for first, *others in by_model(results):
        if not first.latency:
            continue
        if first.starts["lapidary"].seconds * MARGIN < first.latency:
            yield f"{first.model} loads and runs in less time than it takes to run"
        for other in others:
            gain = first.latency / (other.latency or first.latency)
            if gain > MARGIN * other.threads / first.threads:
                yield f"{first.model} gains {gain:.2f}x on {count_threads(other.threads)}"


def row(results: list[Result], peaks: dict[int, Peaks]) -> list[str]:
    first = results[0]
    cells = [str(first.model), first.model.precision]
    for result in results:
        ours = result.rounds.get("lapidary")
        cells.append(turns.milliseconds(ours) if ours else "-")
        for theirs in map(result.rounds.get, PEERS):
            cells.append(turns.describe_speedup(ours, theirs) if ours and theirs else "-")
    peak = peaks[first.threads]
    share = first.share_of_limit(peak)
    return [*cells, f"{share:.0%} of {first.work.limit(peak)[1]}" if share else "-"]


def start_row(result: Result) -> list[str]:
    starts = [result.starts.get(engine) for engine in ("lapidary", *PEERS)]
    times = [f"{1e3 * start.seconds:.0f}" if start else "-" for start in starts]
    sizes = [f"{start.peak_bytes / 1e6:.0f}" if start else "-" for start in starts]
    return [str(result.model), result.model.precision, " / ".join(times), " / ".join(sizes)]


def ratios_of(names: Sequence[str], results: list[Result], threads: int) -> dict[str, float]:
    """The speed of each model against the faster peer's."""
    return {
        result.model.name: ratio
        for result in results
        if result.threads == threads and result.model.name in names
        if (ratio := result.speedup_over_faster())
    }


def count_threads(threads: int) -> str:
    return f"{threads} thread{'s' * (threads != 1)}"


def as_chart(results: list[Result]) -> str:
    series = {count_threads(r.threads): ratios_of(SPEED_SET, results, r.threads) for r in results}
    title = f"Speed against the faster of {' and '.join(PEERS.values())}, all in float32"
    return chart.draw(title, series)


def as_markdown(results: list[Result], peaks: dict[int, Peaks], cpu: str) -> str:
    peers = ", ".join(f"{title} {version(package)}" for package, title in PEERS.items())
    header = ["model", PRECISION]
    parts = [f"{cpu_info('model name')}; Lapidary `--cpu {cpu}`, {peers}."]
    for threads, peak in peaks.items():
        header += [f"{count_threads(threads)}, ms", *(f"vs {title}" for title in PEERS.values())]
        line = (
            f"On {count_threads(threads)} the FMA peak is {peak.flops_per_second / 1e9:.0f} "
            f"GFLOP/s, and memory gives {peak.bandwidth() / 1e9:.1f} GB/s."
        )
        for title, names in SETS.items():
            if ratios := ratios_of(names, results, threads).values():
                line += (
                    f"\nAgainst the faster peer of each model, {title} has a geometric mean of "
                    f"**{statistics.geometric_mean(ratios):.2f}x**, "
                    f"and at least {min(ratios):.2f}x."
                )
        parts.append(line)
    header.append(f"share of the limit, {count_threads(min(peaks))}")
    groups, engines = by_model(results), " / ".join(["Lapidary", *PEERS.values()])
    parts.append(markdown_table(header, (row(group, peaks) for group in groups)))
    header = ["model", PRECISION, f"first result, ms: {engines}", f"memory, MB: {engines}"]
    parts.append(markdown_table(header, (start_row(group[0]) for group in groups)))
    parts.append(
        "A ratio is the median over the rounds, with its quartiles; above 1, Lapidary is faster.\n"
        "docs/performance.md has the method."
    )
    return "\n\n".join(parts)


def as_json(results: list[Result], peaks: dict[int, Peaks], cpu: str) -> dict[str, Any]:
    return {
        "processor": cpu_info("model name"),
        "cpu": cpu,
        "versions": {peer: version(peer) for peer in PEERS},
        "peaks": {threads: asdict(peak) for threads, peak in peaks.items()},
        "results": [
            {
                **asdict(result),
                "speedup": {peer: result.speedup(peer) for peer in PEERS},
                "share_of_limit": result.share_of_limit(peaks[result.threads]),
            }
            for result in results
        ],
    }
