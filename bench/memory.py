"""Measures the peak memory of long and large inputs, and the size of libraries with narrow weights.

A peak is what a process grows by, from before it loads the model to the end of its first run. That
counts the weights and the outputs, and not the inputs. If Lapidary fails, or its outputs differ
from ONNX Runtime's, the exit status is 1.
"""

import argparse
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from importlib.metadata import version

import numpy as np

import decoding
import models
import report
import samples
import tensors
from command_line import EPILOG, add_models_option, exit_with, log
from contest import Contest, Entry, make_files
from decoding import InOneBuffer, LapidaryRunner, OnnxRuntimeRunner, WithState
from libraries import Libraries
from models import Model
from roofline import cpu_info
from tables import markdown_table
from tensors import Tensors
from toolchain import ToolError
from wider import layers

PEER = "ONNX Runtime"
FAILED = "failed"


@dataclass(frozen=True)
class Case:
    """Each of Lapidary's `entries` is measured on `inputs`, beside the one of the peer."""

    title: str
    entries: dict[str, Entry]
    inputs: Tensors
    output: str
    tolerance: float = tensors.TOLERANCE


def fetch(name: str) -> Model:
    return models.select([name], ["torchscript"])[0].fetch()


def attention(libraries: Libraries) -> Iterator[Case]:
    """The peer gets MultiHeadAttention, on which it takes the least."""
    spellings = map(fetch, layers.ATTENTION)
    entries = {x.name: Entry("lapidary", partial(libraries.compile, x)) for x in spellings}
    entries[PEER] = Entry("onnxruntime", lambda: fetch("attention_contrib").path)
    for tokens in 4096, 16384:
        yield Case(f"{tokens:,} tokens", entries, layers.attention_inputs(tokens), "y")


def convolutions(libraries: Libraries) -> Iterator[Case]:
    model = fetch("convolutions")
    entries = {
        model.name: Entry("lapidary", partial(libraries.compile, model)),
        PEER: Entry("onnxruntime", lambda: model.path),
    }
    image = np.ascontiguousarray(samples.photographs(1, 1920)[:, :, :1080])
    yield Case("1920x1080", entries, {"x0": image}, "x4")


def prompt(libraries: Libraries) -> Iterator[Case]:
    model, length = fetch("smollm2_genai"), 2048
    shared = partial(InOneBuffer, capacity=length)
    entries = {
        f"{model.name} with --state": Entry(
            "lapidary", partial(libraries.compile, model, *decoding.state_options(model)), WithState
        ),
        f"{model.name} in one buffer": Entry(
            "lapidary", partial(libraries.compile, model), partial(shared, runner=LapidaryRunner)
        ),
        PEER: Entry("onnxruntime", lambda: model.path, partial(shared, runner=OnnxRuntimeRunner)),
    }
    inputs = model.inputs() | {"input_ids": decoding.text_for(model, length)}
    yield Case(f"a prompt of {length:,}", entries, inputs, "logits", model.tolerance)


PEAKS: dict[str, Callable[[Libraries], Iterator[Case]]] = {
    "attention": attention,
    "convolutions": convolutions,
    "prompt": prompt,
}


def peak_rows(case: Case, threads: int) -> Iterator[list[str]]:
    log(f"Measuring {', '.join(case.entries)}: {case.title}")
    with Contest() as contest:
        contest.start(case.entries, case.inputs, threads)
        outputs = contest.outputs([case.output])
        if PEER not in outputs:
            raise ToolError(f"{case.title}: there is no reference")
        contest.check(outputs, outputs[PEER], case.tolerance)
        peaks = {label: f"{x.start.peak_bytes / 1e6:.0f}" for label, x in contest.workers.items()}
    for label in case.entries:
        if label != PEER:
            yield [label, case.title, peaks.get(label, FAILED), peaks[PEER]]


def size_row(model: Model, libraries: Libraries) -> list[str]:
    cells = [model.name, model.precision, f"{model.file_size() / 1e6:.1f}"]
    try:
        size = libraries.compile(model).stat().st_size
    except ToolError as error:
        log(f"error: {error}")
        return [*cells, FAILED, "-"]
    return [*cells, f"{size / 1e6:.1f}", f"{size / model.file_size():.2f}x"]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, epilog=EPILOG)
    parser.add_argument("--only", choices=[*PEAKS, "size"], action="append", help="may be repeated")
    add_models_option(parser, models.NARROW_SET)
    parser.add_argument("--threads", type=int, default=2, help="default: 2")
    Libraries.add_options(parser)
    args = parser.parse_args()
    figures = args.only or [*PEAKS, "size"]

    with Libraries.open(args) as libraries:
        names = args.models if "size" in figures else []
        sizes = [size_row(fetch(name), libraries) for name in names]
        cases = (case for figure in PEAKS if figure in figures for case in PEAKS[figure](libraries))
        if args.prepare:
            make_files(case.entries for case in cases)
            return 0
        peaks = [row for case in cases for row in peak_rows(case, args.threads)]

    print(
        f"{cpu_info('model name')}, {report.count_threads(args.threads)}; "
        f"Lapidary `--cpu {args.cpu}`, ONNX Runtime {version('onnxruntime')}. "
        "Both are in float32, but for the prompt in int4."
    )
    if peaks:
        print("\n" + markdown_table(("model", "input", "Lapidary, MB", f"{PEER}, MB"), peaks))
    if sizes:
        header = "model", "precision of both", "file, MB", "library, MB", "ratio"
        print("\n" + markdown_table(header, sizes))
    return int(any(FAILED in row for row in (*peaks, *sizes)))


if __name__ == "__main__":
    exit_with(main)
