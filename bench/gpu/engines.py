"""Lapidary and PyTorch behind one interface, with inputs and outputs that stay on the device.

A call runs the network and waits for it. On the device "cpu", PyTorch computes on the CPU and
Lapidary gets host memory, which serves to try the benchmark where there is no GPU.
"""

from collections.abc import Callable, Sequence
from ctypes import byref, c_char_p, c_int64, c_void_p
from dataclasses import dataclass
from pathlib import Path

import torch
from torch import nn

from c_session import DTYPE_CODES, Session

Engine = Callable[[], Sequence[torch.Tensor]]


@dataclass
class Step:
    nodes: str
    nanoseconds: int
    flops: int
    bytes: int


class Lapidary(Session):
    """Writes into `outputs`. Its run waits for the session's own stream."""

    def __init__(
        self,
        library: Path,
        inputs: Sequence[torch.Tensor],
        outputs: Sequence[torch.Tensor],
        options: str = "",
    ) -> None:
        super().__init__(library, options)
        self._tensors = inputs, outputs
        kind = "device_" if inputs[0].is_cuda else ""
        for index, tensor in enumerate(inputs):
            code = DTYPE_CODES[str(tensor.dtype).removeprefix("torch.")]
            shape = (c_int64 * tensor.ndim)(*tensor.shape)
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

    def describe_device(self) -> str:
        description = c_char_p()
        self.call("describe_device", byref(description))
        return (description.value or b"").decode()

    def steps(self) -> list[Step]:
        """The latest run of a session that has "profile=1"."""
        steps = []
        for index in range(self._api.lapidary_step_count(self._model)):
            nodes, numbers = c_char_p(), [c_int64() for _ in range(3)]
            self.call("get_step_profile", index, byref(nodes), *map(byref, numbers))
            steps.append(Step((nodes.value or b"").decode(), *(n.value for n in numbers)))
        return steps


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
