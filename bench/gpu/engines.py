"""Lapidary and PyTorch behind one interface, with inputs and outputs that stay on the device.

A call runs the network and waits for it. On the device "cpu", PyTorch computes on the CPU and
Lapidary gets host memory, which serves to try the benchmark where there is no GPU.
"""

from collections.abc import Callable, Sequence
from ctypes import c_int64, c_void_p
from pathlib import Path

import numpy as np
import torch
from torch import nn

from support.binding import BFLOAT16, CODES, LoadedLibrary, Session, sizes

Engine = Callable[[], Sequence[torch.Tensor]]


class Lapidary(Session):
    """Writes into `outputs`. Its run waits for the session's own stream."""

    def __init__(
        self,
        library: Path,
        inputs: Sequence[torch.Tensor],
        outputs: Sequence[torch.Tensor],
        options: str = "",
    ) -> None:
        super().__init__(LoadedLibrary(library), options.encode())
        self._tensors = inputs, outputs
        kind = "device_" if inputs[0].is_cuda else ""
        for index, tensor in enumerate(inputs):
            name, shape = str(tensor.dtype).removeprefix("torch."), sizes(*tensor.shape)
            code = CODES[BFLOAT16 if name == "bfloat16" else np.dtype(name)]
            self.call(f"set_{kind}input", index, code, shape, tensor.ndim, *self._memory(tensor))
        for index, tensor in enumerate(outputs):
            self.call(f"set_{kind}output", index, *self._memory(tensor))

    @staticmethod
    def _memory(tensor: torch.Tensor) -> tuple[c_void_p, c_int64]:
        assert tensor.is_contiguous()
        return c_void_p(tensor.data_ptr()), c_int64(tensor.nbytes)

    def __call__(self) -> Sequence[torch.Tensor]:
        self.run()
        return self._tensors[1]


def wait(device: torch.device) -> None:
    if device.type == "cuda":
        torch.cuda.synchronize(device)


def set_precision(tf32: bool) -> None:
    """Holds PyTorch to Lapidary's precision: sums in float32, and TF32 only on request."""
    matmul = torch.backends.cuda.matmul
    matmul.allow_tf32 = torch.backends.cudnn.allow_tf32 = tf32
    matmul.allow_fp16_reduced_precision_reduction = False
    matmul.allow_bf16_reduced_precision_reduction = False


def eager(module: Callable[..., Sequence[torch.Tensor]], inputs: list[torch.Tensor]) -> Engine:
    device = inputs[0].device

    def run() -> Sequence[torch.Tensor]:
        outputs = module(*inputs)
        wait(device)
        return outputs

    return run


def compiled(module: nn.Module, inputs: list[torch.Tensor]) -> Engine:
    """torch.compile with CUDA graphs, which read the inputs where they are."""
    for tensor in inputs:
        torch._dynamo.mark_static_address(tensor)
    return eager(torch.compile(module, mode="reduce-overhead", fullgraph=True), inputs)


def skipped_cuda_graphs() -> bool:
    return bool(torch._dynamo.utils.counters["inductor"]["cudagraph_skips"])
