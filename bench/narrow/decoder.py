"""`--precision int4` on the float32 SmolLM2, beside the 4-bit file of onnxruntime-genai's builder.

All three run under Lapidary, with `--state`.
"""

import math
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import numpy as np
import onnx

import decoding
import language
import report
import turns
from command_line import log
from contest import Contest, Entry
from libraries import Libraries
from models import Model
from narrow import accuracy, prose
from tables import markdown_table
from tensors import Array
from toolchain import ToolError
from wider.decoders import SMOLLM2
from worker import Worker

ORIGINAL, BUILT = Model("smollm2_optimum", "optimum"), Model("smollm2_genai", "genai")
OURS, THEIRS, FULL = "`--precision int4`", "the 4-bit file", "float32"
VARIANTS = {OURS: (ORIGINAL, ["--precision", "int4"]), THEIRS: (BUILT, []), FULL: (ORIGINAL, [])}
WINDOWS, WINDOW = 16, 512


@dataclass
class Result:
    perplexities: dict[str, float]
    # For a step and a number of threads, each variant's latency in each round.
    rounds: dict[tuple[language.Step, int], dict[str, list[float]]] = field(default_factory=dict)


class Scorer(decoding.WithState):
    def loss(self, tokens: Array) -> float:
        """The mean negative log-likelihood of each token but the first, given those before it."""
        self.prepare(tokens, 0)
        self.run()
        logits = self._runner.output("logits")[0, :-1].astype(np.float64)
        logits -= logits.max(axis=1, keepdims=True)
        chosen = np.take_along_axis(logits, tokens[0, 1:, None], axis=1)[:, 0]
        return float(np.mean(np.log(np.exp(logits).sum(axis=1)) - chosen))


def norm_weights(model: Model) -> set[bytes]:
    """Those of the RMS norms, which quantizing leaves as they are."""
    graph = onnx.load(model.fetch().path, load_external_data=False).graph
    named = (x for x in graph.initializer if x.name.endswith("norm.weight"))
    return {onnx.numpy_helper.to_array(x, str(model.path.parent)).tobytes() for x in named}


def check_checkpoints() -> None:
    weights = norm_weights(BUILT)
    if not weights or weights != norm_weights(ORIGINAL):
        folders = " and ".join(str(model.path.parent) for model in (ORIGINAL, BUILT))
        raise ToolError(f"{folders} are not from one checkpoint: delete both")


def perplexity(model: Model, library: Path) -> float:
    """On consecutive windows of the held-out articles, each from an empty cache."""
    text = "\n\n".join(prose.articles(held_out=True))
    ids = np.array(prose.tokenizer(SMOLLM2).encode(text).ids[: WINDOWS * WINDOW], np.int64)
    with Worker("lapidary", library, model.inputs(), 1, Scorer) as worker:
        losses = [worker.call("loss", window) for window in ids.reshape(WINDOWS, 1, WINDOW)]
    return math.exp(sum(losses) / WINDOWS)


def compile_variant(name: str, libraries: Libraries) -> Path:
    model, options = VARIANTS[name]
    return libraries.compile(model, *decoding.state_options(model), *options)


def prepare(libraries: Libraries) -> Result:
    check_checkpoints()
    result = Result({})
    for name, (model, _) in VARIANTS.items():
        library = compile_variant(name, libraries)
        measure = partial(perplexity, model, library)
        result.perplexities[name] = accuracy.remembered(library, [WINDOWS, WINDOW], measure)
        log(f"SmolLM2: {name} has a perplexity of {result.perplexities[name]:.2f}")
    return result


def time(result: Result, libraries: Libraries, thread_counts: list[int], rounds: int) -> None:
    owners = {
        f"{name}, {report.count_threads(threads)}": (name, threads)
        for threads in thread_counts
        for name in VARIANTS
    }
    with Contest() as contest:
        for label, (name, threads) in owners.items():
            entry = Entry("lapidary", partial(compile_variant, name, libraries), decoding.WithState)
            contest.start({label: entry}, VARIANTS[name][0].inputs(), threads)
        for step in language.take_steps(contest, ORIGINAL):
            times = contest.time(rounds)
            if times.keys() != owners.keys():
                raise ToolError(f"SmolLM2 failed in its {step}")
            for label, (name, threads) in owners.items():
                result.rounds.setdefault((step, threads), {})[name] = times[label]


def as_markdown(result: Result) -> str:
    header = ["step", "threads"]
    header += [f"{name}, perplexity {x:.2f}: ms" for name, x in result.perplexities.items()]
    header += [f"int4 vs {name}" for name in (THEIRS, FULL)]
    rows = (
        [
            *map(str, key),
            *(turns.milliseconds(rounds[name]) for name in result.perplexities),
            *(turns.describe_speedup(rounds[OURS], rounds[name]) for name in (THEIRS, FULL)),
        ]
        for key, rounds in result.rounds.items()
    )
    return (
        "### int4 on the float32 SmolLM2-135M, against onnxruntime-genai's 4-bit file\n\n"
        f"{markdown_table(header, rows)}\n\n"
        "All three are from one checkpoint, and run under Lapidary with `--state`. "
        f"The perplexity is on {WINDOWS} windows of {WINDOW} tokens of news."
    )
