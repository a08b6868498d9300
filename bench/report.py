"""The results of a comparison, as Markdown and as JSON."""

import statistics
from dataclasses import asdict, dataclass
from importlib.metadata import version
from typing import Any

from models import Model
from roofline import Peaks, Work, cpu_info
from tables import markdown_table

PEERS = {"onnxruntime": "ONNX Runtime", "openvino": "OpenVINO"}


@dataclass
class Result:
    model: Model
    threads: int
    work: Work
    # Each engine's latency in each round, in seconds. An engine that failed is absent.
    rounds: dict[str, list[float]]

    def speedup(self, peer: str) -> dict[str, float] | None:
        """The median and quartiles of the per-round ratios. Above 1, Lapidary is the faster."""
        if not {"lapidary", peer} <= self.rounds.keys():
            return None
        pairs = zip(self.rounds[peer], self.rounds["lapidary"], strict=True)
        ratios = [theirs / ours for theirs, ours in pairs]
        low, median, high = statistics.quantiles(ratios, method="inclusive")
        return {"median": median, "low": low, "high": high}

    def share_of_limit(self, peaks: Peaks) -> float | None:
        if "lapidary" not in self.rounds:
            return None
        return self.work.limit(peaks)[0] / statistics.median(self.rounds["lapidary"])


def row(result: Result, peaks: Peaks) -> list[str]:
    cells = [str(result.model)]
    for engine in ("lapidary", *PEERS):
        rounds = result.rounds.get(engine)
        cells.append(f"{1e3 * statistics.median(rounds):#.4g}" if rounds else "failed")
    for peer in PEERS:
        speedup = result.speedup(peer)
        cells.append("{median:.2f}x ({low:.2f}-{high:.2f})".format(**speedup) if speedup else "-")
    share = result.share_of_limit(peaks)
    cells.append("-" if share is None else f"{share:.0%} of {result.work.limit(peaks)[1]}")
    return cells


def as_markdown(results: list[Result], peaks: dict[int, Peaks], cpu: str) -> str:
    peers = ", ".join(f"{title} {version(package)}" for package, title in PEERS.items())
    header = ["model", "Lapidary ms", *(f"{title} ms" for title in PEERS.values())]
    header += [*(f"vs {title}" for title in PEERS.values()), "share of limit"]
    parts = [f"{cpu_info('model name')}; Lapidary `--cpu {cpu}`, {peers}."]
    for threads, peak in peaks.items():
        parts.append(
            f"{threads} thread{'s' * (threads != 1)}: "
            f"FMA peak {peak.flops_per_second / 1e9:.0f} GFLOP/s, "
            f"memory {peak.bytes_per_second / 1e9:.1f} GB/s."
        )
        rows = (row(result, peak) for result in results if result.threads == threads)
        parts.append(markdown_table(header, rows))
    parts.append(
        "A ratio is the median over the rounds, with its quartiles; above 1, Lapidary is faster.\n"
        "The limit is the longer of two times: the direct convolutions and matrix products at the\n"
        "FMA peak, or one read of the weights from memory. Every time includes the engine's call\n"
        "from Python, which is most of a time of microseconds."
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
