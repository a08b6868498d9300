"""Decoders with a cache of keys and values, in each of the ways that an engine may keep it.

`prepare(tokens, start)` chooses a step: keep the first `start` tokens of the cache, and append
`tokens`. Then `run()` makes that same step as often as it is called, so that it can be timed at one
length. Of the outputs, only the last token's logits are given.
"""

import ctypes
from collections.abc import Callable
from ctypes import byref, c_char_p
from functools import partial
from pathlib import Path
from typing import Protocol

import numpy as np

import samples
from engines import onnxruntime_session
from models import Model
from support.binding import LoadedLibrary
from tensors import Array, Tensors
from wider.decoders import SMOLLM2


def present(past: str) -> str:
    return past.replace("past_key_values.", "present.")


def grows(name: str) -> bool:
    """Whether an input is a cache that each token adds to. Whisper's encoder's is not."""
    return name.startswith("past_key_values.") and ".encoder." not in name


def is_whisper(model: Model) -> bool:
    return model.name.startswith("whisper")


def text_for(model: Model, length: int) -> Array:
    return samples.token_ids("openai/whisper-tiny" if is_whisper(model) else SMOLLM2, 1, length)


def state_options(model: Model) -> list[str]:
    parts = ["*.decoder.key", "*.decoder.value"] if is_whisper(model) else ["*"]
    return [f"--state=past_key_values.{part}=present.{part}" for part in parts]


class Runner(Protocol):
    """An engine whose ports go by name. It allocates the outputs that `bind` leaves out."""

    def bind(self, inputs: Tensors, outputs: Tensors) -> None: ...

    def run(self) -> None: ...

    def output(self, name: str) -> Array: ...


class LapidaryRunner:
    def __init__(self, file: Path, threads: int) -> None:
        self.session = LoadedLibrary(file).session(threads=threads)
        self._inputs, self._outputs = self._indices("input"), self._indices("output")

    def _indices(self, noun: str) -> dict[str, int]:
        library, name, indices = self.session.library, c_char_p(), {}
        for index in range(library.count(noun)):
            library.call(f"{noun}_info", library.model, index, byref(name), None, None, None)
            indices[(name.value or b"").decode()] = index
        return indices

    def bind(self, inputs: Tensors, outputs: Tensors) -> None:
        for name, array in inputs.items():
            self.session.set_input(self._inputs[name], array)
        for name, array in outputs.items():
            self.session.set_output(self._outputs[name], array)

    def run(self) -> None:
        self.session.run()

    def output(self, name: str) -> Array:
        return self.session.output(self._outputs[name])


class OnnxRuntimeRunner:
    def __init__(self, file: Path, threads: int, exact_bytes: bool = False) -> None:
        self._session = onnxruntime_session(
            file, threads, exact_bytes=exact_bytes, fold_weights=True
        )
        self._names = [output.name for output in self._session.get_outputs()]

    def bind(self, inputs: Tensors, outputs: Tensors) -> None:
        self._binding, self._borrowed = self._session.io_binding(), inputs
        for name, array in inputs.items():
            self._binding.bind_cpu_input(name, array)
        for name in self._names:
            if (x := outputs.get(name)) is None:
                self._binding.bind_output(name)
            else:
                self._binding.bind_output(name, "cpu", 0, x.dtype, x.shape, x.ctypes.data)

    def run(self) -> None:
        self._session.run_with_iobinding(self._binding)

    def output(self, name: str) -> Array:
        array: Array = self._binding.get_outputs()[self._names.index(name)].numpy()
        return array


class Decoder:
    """`inputs` are those of the model's first step, with an empty cache."""

    def __init__(self, runner: Runner, inputs: Tensors) -> None:
        self._runner = runner
        self._inputs = {name: array for name, array in inputs.items() if not grows(name)}
        self._start = 0
        self.prepare(inputs["input_ids"], 0)

    def caches(self, start: int) -> tuple[Tensors, Tensors]:
        """The pasts and the presents to bind, for a step after `start` tokens."""
        raise NotImplementedError

    def prepare(self, tokens: Array, start: int) -> None:
        end = start + tokens.shape[1]
        step = {
            "input_ids": np.ascontiguousarray(tokens),
            "attention_mask": np.ones((1, end), np.int64),
            "position_ids": np.arange(start, end)[None],
            "use_cache_branch": np.array([start > 0]),
        }
        if start > 0 and self._start == 0:
            # Only Whisper's first step computes the keys and values of the encoder's result.
            crossed = (name for name in self._inputs if ".encoder." in name)
            step |= {name: self._runner.output(present(name)).copy() for name in crossed}
        self._inputs = {name: step.get(name, array) for name, array in self._inputs.items()}
        pasts, presents = self.caches(start)
        self._runner.bind(self._inputs | pasts, presents)
        self._start = start

    def run(self) -> None:
        self._runner.run()

    def outputs(self, names: list[str]) -> Tensors:
        return {"logits": self._runner.output("logits")[:, -1].copy()}


class WithState(Decoder):
    """A library that was compiled with `state_options`, whose session keeps the cache."""

    def __init__(self, file: Path, inputs: Tensors, threads: int) -> None:
        runner = LapidaryRunner(file, threads)
        self._session = runner.session
        super().__init__(runner, inputs)

    def caches(self, start: int) -> tuple[Tensors, Tensors]:
        return {}, {}

    def run(self) -> None:
        self._session.call("truncate_state", ctypes.c_int64(self._start))
        self._session.run()


class InOneBuffer(Decoder):
    """Past and present are one buffer of `capacity` tokens, as GroupQueryAttention allows."""

    def __init__(
        self,
        file: Path,
        inputs: Tensors,
        threads: int,
        *,
        runner: Callable[[Path, int], Runner],
        capacity: int,
    ) -> None:
        self._buffers = {
            name: aligned_zeros((*empty.shape[:2], capacity, empty.shape[3]))
            for name, empty in inputs.items()
            if grows(name)
        }
        super().__init__(runner(file, threads), inputs)

    def caches(self, start: int) -> tuple[Tensors, Tensors]:
        return self._buffers, {present(name): array for name, array in self._buffers.items()}


class FedBack(Decoder):
    """Each present is the next step's past, as Optimum has it."""

    def __init__(
        self, file: Path, inputs: Tensors, threads: int, *, runner: Callable[[Path, int], Runner]
    ) -> None:
        self._empty = {name: array for name, array in inputs.items() if grows(name)}
        super().__init__(runner(file, threads), inputs)

    def caches(self, start: int) -> tuple[Tensors, Tensors]:
        if start == 0:
            return self._empty, {}
        latest = {name: self._runner.output(present(name)) for name in self._empty}
        return {name: array[:, :, :start].copy() for name, array in latest.items()}, {}


def reference(file: Path, inputs: Tensors) -> Decoder:
    """The logits that Lapidary has to match: ONNX Runtime's, with exact int8 sums."""
    runner = partial(OnnxRuntimeRunner, exact_bytes=True)
    return FedBack(file, inputs, 0, runner=runner)


def aligned_zeros(shape: tuple[int, ...]) -> Array:
    """float32 that starts on a cache line, as the engines' own allocators would have it."""
    size = 4 * int(np.prod(shape))
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64
    return memory[start : start + size].view(np.float32).reshape(shape)
