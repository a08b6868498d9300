"""ONNX Runtime's execution providers, as Lapidary's targets."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from . import _cuda
from ._options import refuse
from .errors import InvalidArgument

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
Providers = Sequence[str | tuple[str, Mapping[str, Any]]]
ProviderOptions = Sequence[Mapping[str, Any]]

# The options that are used, and the beginnings of those that only steer ONNX Runtime's speed.
_USED = {CPU: (), CUDA: ("device_id", "gpu_mem_limit", "use_tf32", "user_compute_stream")}
_IGNORED = {
    CPU: ("arena_", "device_id", "enable_cpu_mem_arena", "use_arena"),
    CUDA: (
        *("arena_", "cudnn_", "do_copy_in_default_stream", "enable_cuda_graph", "enable_cudnn"),
        *("enable_skip_layer_norm_strict_mode", "fuse_conv_bias", "has_user_compute_stream"),
        "gpu_external_",
        *("prefer_nhwc", "sdpa_kernel", "tunable_op_", "use_ep_level_unified_stream"),
    ),
}
_LARGEST_LIMIT = 1 << 60


def get_all_providers() -> list[str]:
    return [CUDA, CPU]


def get_available_providers() -> list[str]:
    """CUDA is there if the machine has a driver and a GPU."""
    return [CUDA, CPU] if _cuda.count_devices() else [CPU]


def get_device() -> str:
    return "GPU" if _cuda.count_devices() else "CPU"


def preload_dlls(*_: object, **__: object) -> None:
    """A model needs no library but the driver."""


@dataclass(frozen=True)
class Provider:
    name: str = CPU
    options: dict[str, str] = field(default_factory=dict)

    def __post_init__(self) -> None:
        for key in self.options:
            if key not in _USED[self.name] and not key.startswith(_IGNORED[self.name]):
                refuse(f"the option {key!r} of {self.name}")

    def _number(self, key: str) -> int | None:
        if key not in self.options:
            return None
        text = self.options[key]
        try:
            return int({"True": "1", "False": "0"}.get(text, text))
        except ValueError:
            raise InvalidArgument(f"the option {key!r} is {text!r}, which is no integer") from None

    def to_flags(self) -> list[str]:
        if self.name == CPU:
            return []
        return ["--target=cuda", *(["--tf32"] if self._number("use_tf32") else [])]

    def to_session_options(self) -> dict[str, int]:
        if self.name == CPU:
            return {}
        settings = {"device": self._number("device_id")}
        if limit := self._number("gpu_mem_limit"):
            settings["memory_limit"] = limit if limit < _LARGEST_LIMIT else None
        return {key: value for key, value in settings.items() if value is not None}

    def get_stream(self) -> int | None:
        return self._number("user_compute_stream") or None


def list_requests(
    providers: Providers | None, provider_options: ProviderOptions | None
) -> dict[str, dict[str, str]]:
    """The options of each provider, in the order of preference."""
    if isinstance(providers, str):
        raise ValueError("'providers' must be a list")
    entries: list[Any] = list(providers or ())
    if provider_options and entries:
        if len(provider_options) != len(entries):
            raise ValueError("'providers' and 'provider_options' must have the same length")
        entries = list(zip(entries, provider_options, strict=True))
    requests: dict[str, dict[str, str]] = {}
    for entry in entries:
        match (entry, {}) if isinstance(entry, str) else entry:
            case (str(name), Mapping() as options):
                requests.setdefault(name, {str(key): str(value) for key, value in options.items()})
            case _:
                raise ValueError(f"{entry!r} is neither a provider's name nor a (name, dict) pair")
    return requests


def choose(requests: dict[str, dict[str, str]], needs_gpu_here: bool = True) -> Provider:
    """The first that there is, or else the CPU."""
    for name, options in requests.items():
        if name == CPU or (name == CUDA and (not needs_gpu_here or _cuda.count_devices())):
            return Provider(name, options)
        warnings.warn(f"the provider {name!r} is not available, and is passed over", stacklevel=4)
    return Provider()
