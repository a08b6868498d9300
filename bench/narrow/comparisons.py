"""What is compared with what on the speed set, and the table of each comparison."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass

import models
import report
import turns
from models import Model
from narrow import contestants
from narrow.contestants import TITLES, Contestant
from narrow.speed_set import Result
from tables import markdown_table

SEEDED = ("yolov8n",)
ARRIVING = "resnet50", "mobilenetv2_timm"
TOLERANCE = 0.01


@dataclass(frozen=True)
class Comparison:
    """With `each` there is a ratio for each peer, and else one for the faster."""

    title: str
    ours: Contestant
    peers: tuple[Contestant, ...]
    each: bool = False
    names: Sequence[str] = models.PRECISION_SET

    @property
    def contestants(self) -> tuple[Contestant, ...]:
        return self.ours, *self.peers

    @property
    def rivals(self) -> list[tuple[Contestant, ...]]:
        """For each column of ratios, the peers whose fastest it is taken against."""
        return [(peer,) for peer in self.peers] if self.each else [self.peers]


PARTS = {
    "int8": [
        Comparison("Calibrated int8, against float32", contestants.INT8, contestants.FLOAT32_PEERS)
    ],
    "quantizers": [
        Comparison(
            "Calibrated int8, against each peer on the model from its own quantizer",
            contestants.INT8,
            (contestants.ONNXRUNTIME_INT8, contestants.OPENVINO_INT8),
            each=True,
        )
    ],
    "auto": [
        Comparison("auto, against float32", contestants.auto(TOLERANCE), contestants.FLOAT32_PEERS)
    ],
    "bf16": [Comparison("bf16, against bf16", contestants.BF16, (contestants.OPENVINO_BF16,))],
    "qdq": [
        Comparison(
            "ONNX Runtime's QDQ models, as they arrive",
            contestants.QDQ,
            (contestants.ONNXRUNTIME_INT8, contestants.OPENVINO_QDQ),
            names=ARRIVING,
        ),
        Comparison(
            "ONNX Runtime's QDQ models, held to AVX2 without VNNI, as ONNX Runtime cannot be",
            contestants.QDQ_ON_AVX2,
            (contestants.OPENVINO_QDQ_ON_AVX2,),
            names=ARRIVING,
        ),
    ],
}


def describe_model(model: Model) -> str:
    return f"{model.name} (seeded weights)" if model.name in SEEDED else model.name


def describe_contestant(contestant: Contestant, results: list[Result]) -> str:
    """A quantized model's other layers are float32, unless this says otherwise."""
    measured = (r.accuracies[contestant] for r in results if contestant in r.accuracies)
    others = {x.float_precision for x in measured} - {None, "float32", contestant.precision}
    return "+".join([str(contestant), *sorted(map(str, others))])


def describe_error(result: Result, contestant: Contestant) -> str:
    if contestant not in result.accuracies:
        return "failed"
    error = result.accuracies[contestant].worst
    return f"{error:.2%}" if error >= 1e-4 else f"{error:.0e}" if error else "0"


def describe_layers(result: Result, contestant: Contestant) -> str:
    counts = result.layers[contestant].most_common() if contestant in result.layers else []
    return ", ".join(f"{count} {precision}" for precision, count in counts) or "-"


def pair_rounds(
    result: Result, ours: Contestant, rivals: Sequence[Contestant], threads: int
) -> tuple[list[float], list[float]] | None:
    """Lapidary's rounds and the fastest rival's, unless any of them failed."""
    if any((contestant, threads) not in result.rounds for contestant in (ours, *rivals)):
        return None
    own = result.rounds[ours, threads]
    return own, turns.fastest(own, [result.rounds[rival, threads] for rival in rivals])


def ratio_column(
    results: list[Result], ours: Contestant, rivals: Sequence[Contestant], threads: int
) -> list[str]:
    """With the geometric mean at its foot, if no model lacks a ratio."""
    pairs = [pair_rounds(result, ours, rivals, threads) for result in results]
    ratios = [turns.speedup(*pair)["median"] for pair in pairs if pair]
    mean = f"**{statistics.geometric_mean(ratios):.2f}x**" if all(pairs) else "-"
    [first, *others] = rivals
    rival = f"the faster in {first.precision}" if others else describe_contestant(first, results)
    return [f"vs {rival}", *(turns.describe_speedup(*x) if x else "-" for x in pairs), mean]


def as_markdown(comparison: Comparison, results: list[Result], thread_counts: list[int]) -> str:
    ours = comparison.ours
    columns = [["model", *(describe_model(r.model) for r in results), "geometric mean"]]
    for contestant in comparison.contestants:
        errors = (describe_error(result, contestant) for result in results)
        columns.append([f"error of {describe_contestant(contestant, results)}", *errors, ""])
    if ours.tolerance:
        worst = (r.accuracies[ours].worst_sample if ours in r.accuracies else None for r in results)
        columns.append(["in the worst sample", *(f"{x:.2%}" if x else "-" for x in worst), ""])
        columns.append(["layers", *(describe_layers(result, ours) for result in results), ""])
    for threads in thread_counts:
        rounds = (result.rounds.get((ours, threads)) for result in results)
        times = (turns.milliseconds(x) if x else "-" for x in rounds)
        columns.append(
            [f"{TITLES[ours.package]} on {report.count_threads(threads)}, ms", *times, ""]
        )
        columns += [ratio_column(results, ours, rivals, threads) for rivals in comparison.rivals]
    header, *rows = zip(*columns, strict=True)
    return f"### {comparison.title}\n\n{markdown_table(header, rows)}"
