"""What gpu.measure found, in Markdown."""

import statistics
from typing import Any

from tables import markdown_table

Result = dict[str, Any]

PEERS = {"eager": "eager", "compiled": "torch.compile"}
ENGINES = {"lapidary": "Lapidary", **PEERS}
SLOWEST_STEPS = 15


def row(name: str, seconds: dict[str, list[float]]) -> list[str]:
    cells = [name]
    for engine in ENGINES:
        cells.append(
            f"{1e3 * statistics.median(seconds[engine]):#.4g}" if engine in seconds else "-"
        )
    for peer in PEERS:
        pairs = zip(seconds.get(peer, []), seconds.get("lapidary", []), strict=False)
        ratios = [theirs / ours for theirs, ours in pairs]
        cells.append(f"{statistics.median(ratios):.2f}x" if ratios else "-")
    return cells


def notes(result: Result) -> list[str]:
    lines = [f"{result['device']}; PyTorch {result['torch']}"] if "device" in result else []
    lines += [
        f"{ENGINES[engine]} is wrong in {problem}"
        for engine, problems in result.get("mismatches", {}).items()
        for problem in problems
    ]
    if result.get("cuda_graphs") is False:
        lines.append("torch.compile ran without CUDA graphs")
    return lines + ([result["stopped"]] if "stopped" in result else [])


def profile(name: str, steps: list[Result]) -> str:
    rows = []
    for step in sorted(steps, key=lambda step: -step["nanoseconds"])[:SLOWEST_STEPS]:
        time = max(step["nanoseconds"], 1)
        numbers = time / 1e3, step["flops"] / time, step["bytes"] / time
        rows.append([*(f"{number:.1f}" for number in numbers), step["nodes"][:80]])
    title = f"The slowest of the {len(steps)} steps of {name}:"
    return f"{title}\n\n{markdown_table(['us', 'GFLOP/s', 'GB/s', 'nodes'], rows)}"


def as_markdown(results: dict[str, Result]) -> str:
    header = ["model", *(f"{title} ms" for title in ENGINES.values())]
    header += [f"vs {title}" for title in PEERS.values()]
    rows = [row(name, result.get("seconds", {})) for name, result in results.items()]
    parts = [
        markdown_table(header, rows),
        "A time is that of one call from Python, with the wait for its end. A ratio is the median\n"
        "over the rounds; above 1, Lapidary is faster.",
        "\n".join(f"- {name}: {note}" for name, r in results.items() for note in notes(r)),
        *(profile(name, result["steps"]) for name, result in results.items() if "steps" in result),
    ]
    return "\n\n".join(filter(None, parts))
