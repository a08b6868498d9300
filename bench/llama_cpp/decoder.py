"""llama.cpp behind the interface of decoding.py."""

import ctypes
from pathlib import Path

import numpy as np

from llama_cpp import build
from support.binding import address
from tensors import Array, Tensors


class LlamaCpp:
    def __init__(
        self,
        file: Path,
        inputs: Tensors,
        threads: int,
        *,
        capacity: int,
        flash_attention: bool,
        only_avx2: bool,
    ) -> None:
        self._api = ctypes.CDLL(str(build.library(only_avx2)))
        self._api.peerOpen.restype = ctypes.c_void_p
        self._api.peerFeed.restype = ctypes.POINTER(ctypes.c_float)
        context = self._api.peerOpen(bytes(file), threads, capacity, flash_attention)
        if not context:
            raise RuntimeError(f"cannot load {file}")
        self._context = ctypes.c_void_p(context)
        self.prepare(inputs["input_ids"], 0)

    def prepare(self, tokens: Array, start: int) -> None:
        self._tokens = np.ascontiguousarray(tokens, np.int64)
        self._arguments = self._context, address(self._tokens), tokens.size, start

    def run(self) -> None:
        self._logits = self._api.peerFeed(*self._arguments)
        if not self._logits:
            raise RuntimeError("decoding failed")

    def outputs(self, names: list[str]) -> Tensors:
        shape = 1, self._tokens.size, self._api.peerVocabularySize(self._context)
        return {"logits": np.ctypeslib.as_array(self._logits, shape)[:, -1]}
