"""Times language models beside ONNX Runtime and llama.cpp: a prompt, and decoding at two lengths.

All engines compute the logits of every token of a prompt. If Lapidary fails, or its logits differ
from ONNX Runtime's, it is not timed, and the exit status is 1.
`--cpu haswell` holds Lapidary and llama.cpp to AVX2. ONNX Runtime cannot be held.
"""

import argparse
import math
import statistics
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version
from itertools import pairwise

import onnx

import decoding
import models
import report
import roofline
import turns
from command_line import EPILOG, add_models_option, add_timing_options, exit_with, log
from contest import Contest, Entry, make_files
from decoding import FedBack, InOneBuffer, LapidaryRunner, OnnxRuntimeRunner, WithState, is_whisper
from libraries import Libraries
from llama_cpp import build, gguf_file
from llama_cpp.decoder import LlamaCpp
from models import Model
from reader import READERS, RUN_BYTES
from tables import markdown_table
from tensors import Tensors
from toolchain import ToolError

STATE, ONE_BUFFER = "with --state", "in one buffer"
ONNXRUNTIME, LLAMA_CPP, FLASH = "ONNX Runtime", "llama.cpp", "llama.cpp, flash attention"
PEERS = ONNXRUNTIME, LLAMA_CPP, FLASH
# The room for tokens in the caches that do not grow by themselves.
CAPACITY = 4096
# The most tokens in a step that only fills the cache.
CHUNK = 512
WITHOUT_VNNI = "haswell"


@dataclass(frozen=True)
class Step:
    """Appends `count` tokens to a cache of `start`."""

    start: int
    count: int

    def __str__(self) -> str:
        return f"decoding at {self.start:,}" if self.start else f"prompt of {self.count:,}"


@dataclass(frozen=True)
class Result:
    model: Model
    step: Step
    rounds: dict[str, list[float]]
    # What the step has to read, if the readers were timed with it.
    size: int


def steps_of(model: Model) -> list[Step]:
    return [Step(32, 1)] if is_whisper(model) else [Step(0, 512), Step(128, 1), Step(2048, 1)]


def entries_for(model: Model, libraries: Libraries, only_avx2: bool) -> dict[str, Entry]:
    with_state = partial(libraries.compile, model, *decoding.state_options(model))
    entries = {STATE: Entry("lapidary", with_state, WithState)}
    if model.exporter != "genai":
        kind = partial(FedBack, runner=OnnxRuntimeRunner)
        return entries | {ONNXRUNTIME: Entry("onnxruntime", lambda: model.path, kind)}
    shared = partial(InOneBuffer, capacity=CAPACITY)
    entries[ONE_BUFFER] = Entry(
        "lapidary", partial(libraries.compile, model), partial(shared, runner=LapidaryRunner)
    )
    entries[ONNXRUNTIME] = Entry(
        "onnxruntime", lambda: model.path, partial(shared, runner=OnnxRuntimeRunner)
    )
    for label in LLAMA_CPP, FLASH:
        peer = partial(
            LlamaCpp, capacity=CAPACITY, flash_attention=label == FLASH, only_avx2=only_avx2
        )
        entries[label] = Entry("llama_cpp", partial(gguf_file.convert, model), peer)
    return entries


def exact_outputs(model: Model, step: Step) -> Tensors:
    """For int8 products. The peer is no reference for them, as its sums saturate without VNNI."""
    text = decoding.text_for(model, CAPACITY)
    decoder = decoding.reference(model.path, model.inputs())
    for start, end in pairwise([0, step.start, step.start + step.count]):
        decoder.prepare(text[:, start:end], start)
        decoder.run()
    return decoder.outputs(["logits"])


def take_steps(contest: Contest, model: Model) -> Iterator[Step]:
    """Yields each step once the decoders have filled their caches for it, and would run it."""
    text, cached = decoding.text_for(model, CAPACITY), 0
    for step in steps_of(model):
        log(f"{model}: {step}")
        for start in range(cached, step.start, CHUNK):
            contest.call("prepare", text[:, start : min(start + CHUNK, step.start)], start)
            contest.call("run")
        cached = step.start + step.count
        contest.call("prepare", text[:, step.start : cached], step.start)
        yield step


def measure(model: Model, entries: dict[str, Entry], args: argparse.Namespace) -> Iterator[Result]:
    with Contest() as contest:
        contest.start(entries, model.inputs(), args.threads)
        for step in take_steps(contest, model):
            outputs = contest.outputs(["logits"])
            if ONNXRUNTIME not in outputs:
                raise ToolError(f"{model}: there is no reference")
            is_int8 = model.name.endswith("_int8")
            expected = exact_outputs(model, step) if is_int8 else outputs[ONNXRUNTIME]
            contest.check(outputs, expected, model.tolerance)
            size = bytes_per_token(model, step.start) if has_share(model, step) else 0
            with Contest() as readers:
                readers.start(READERS if size else {}, {}, args.threads)
                readers.call("resize", size)
                yield Result(model, step, contest.time(args.rounds, readers), size)


def has_share(model: Model, step: Step) -> bool:
    return step.count == 1 and model.exporter == "genai"


def bytes_per_token(model: Model, length: int) -> int:
    """The 4-bit weights, their scales at two bytes each, and the cache."""
    caches = (x for name, x in model.inputs().items() if decoding.grows(name))
    per_position: int = sum(x.shape[1] * x.shape[3] * x.itemsize for x in caches)
    graph = onnx.load(model.path, load_external_data=False).graph
    products = [node for node in graph.node if node.op_type == "MatMulNBits"]
    weights = roofline.initializer_bytes(graph, {node.input[1] for node in products})
    names = {node.input[2] for node in products}
    scales: int = sum(math.prod(x.dims) for x in graph.initializer if x.name in names)
    return weights + 2 * scales + per_position * (length + 1)


def describe_share(result: Result, ours: list[float]) -> str:
    """The time that reading the step's bytes takes in each round, over that of the step."""
    runs = [result.rounds[reader] for reader in READERS if reader in result.rounds]
    if not runs:
        return "-"
    readings = [[time * result.size / RUN_BYTES for time in rounds] for rounds in runs]
    reading = turns.fastest(ours, readings)
    share = "{median:.0%} ({low:.0%}-{high:.0%})".format(**turns.speedup(ours, reading))
    return f"{share} of {result.size / statistics.median(reading) / 1e9:.0f} GB/s"


def rows(result: Result) -> Iterator[list[str]]:
    model, step, rounds = result.model, result.step, result.rounds
    peers = [rounds[peer] for peer in PEERS if peer in rounds]
    times = [turns.milliseconds(rounds[peer]) if peer in rounds else "-" for peer in PEERS]
    titles = [model.name, model.precision, str(step)]
    for cache in STATE, ONE_BUFFER:
        if ours := rounds.get(cache):
            ratio = turns.describe_speedup(ours, turns.fastest(ours, peers))
            share = describe_share(result, ours)
            own = turns.milliseconds(ours)
            yield [*titles, cache, own, *times, ratio, share]
        elif cache == STATE:
            yield [*titles, cache, "failed", *times, "-", "-"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    add_models_option(parser, models.LANGUAGE_SET, only=True)
    add_timing_options(parser, rounds=5)
    Libraries.add_options(parser)
    args = parser.parse_args()

    only_avx2 = args.cpu == WITHOUT_VNNI
    results: list[Result] = []
    with Libraries.open(args) as libraries:
        selected = [model.fetch() for model in models.select(args.models)]
        entries = {model: entries_for(model, libraries, only_avx2) for model in selected}
        if any(LLAMA_CPP in group for group in entries.values()):
            build.library(only_avx2)
        if args.prepare:
            make_files(entries.values())
            return 0
        for model, group in entries.items():
            results += measure(model, group, args)

    header = ["model", report.PRECISION, "step", "Lapidary's cache", "Lapidary", *PEERS]
    header += ["vs the faster", "bandwidth"]
    print(
        f"{roofline.cpu_info('model name')}, {report.count_threads(args.threads)}; Lapidary "
        f"`--cpu {args.cpu}`, ONNX Runtime {version('onnxruntime')}, llama.cpp of {build.PACKAGE} "
        f"{build.VERSION}{', held to AVX2' if only_avx2 else ''}. Times are in ms.",
        markdown_table(header, (row for result in results for row in rows(result))),
        "A ratio is the median over the rounds, with its quartiles; above 1, Lapidary is faster.\n"
        "The cache is float32, but in llama.cpp float16. docs/testing.md has the method.",
        sep="\n\n",
    )
    return int(any(entries[result.model].keys() - result.rounds.keys() for result in results))


if __name__ == "__main__":
    exit_with(main)
