"""The options of sessions and runs.

One that means nothing here is accepted if to ignore it changes no result, and else is refused.
"""

import enum
import secrets
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from typing import NoReturn

from . import errors
from ._native import Cancellation
from ._samples import Samples, copy_feeds


class GraphOptimizationLevel(enum.IntEnum):
    ORT_DISABLE_ALL = 0
    ORT_ENABLE_BASIC = 1
    ORT_ENABLE_EXTENDED = 2
    ORT_ENABLE_LAYOUT = 3
    ORT_ENABLE_ALL = 99


class ExecutionMode(enum.IntEnum):
    ORT_SEQUENTIAL = 0
    ORT_PARALLEL = 1


class ExecutionOrder(enum.IntEnum):
    DEFAULT = 0
    PRIORITY_BASED = 1
    MEMORY_EFFICIENT = 2


@dataclass
class _Defaults:
    log_severity_level: int = 2
    seed: int | None = None


_defaults = _Defaults()
_ERRORS_ONLY = 3
# The runtime's seeds have 48 bits, and each thread of a session takes the next.
_SEED_BITS = 47


def set_default_logger_severity(severity: int) -> None:
    """From 3 on, which is for errors alone, a compile shows no progress."""
    _defaults.log_severity_level = severity


def set_default_logger_verbosity(verbosity: int) -> None:
    """There is no log."""


def disable_telemetry_events() -> None:
    """There are none."""


enable_telemetry_events = disable_telemetry_events


def set_seed(seed: int) -> None:
    """For the random operators of later sessions, where they have no seed of their own."""
    _defaults.seed = seed % (1 << _SEED_BITS)


def choose_seed() -> int:
    return secrets.randbits(_SEED_BITS) if _defaults.seed is None else _defaults.seed


def refuse(name: str, advice: str = "to ignore it could change results") -> NoReturn:
    raise errors.NotImplemented(f"{name} is not supported; {advice}")


# These steer ONNX Runtime's threads, its memory or its optimizer, or allow it to be less exact.
_IGNORED_PREFIXES = (
    "memory.",
    "mlas.",
    "optimization.",
    "session.disable_",
    "session.dynamic_block_base",
    "session.enable_dq_matmulnbits_fusion",
    "session.enable_quant_qdq_cleanup",
    "session.external_data_loader.",
    "session.force_spinning_stop",
    "session.graph_optimizations_loop_level",
    "session.inter_op",
    "session.intra_op",
    "session.prepack.",
    "session.qdq",
    "session.strict_",
    "session.use_",
    "session.x64quantprecision",
)
# These are ignored with one value, which says what happens here anyway.
_IGNORED_VALUES = {
    "ep.context_enable": "0",
    "session.allow_released_opsets_only": "1",
    "session.load_model_format": "ONNX",
    "session.set_denormal_as_zero": "0",
}
_IGNORED_RUN_KEYS = ("disable_synchronize_execution_providers", "gpu_graph_id")


def _get_entry(entries: dict[str, str], key: str) -> str:
    if key not in entries:
        raise errors.InvalidArgument(f"the options have no entry {key!r}")
    return entries[key]


@dataclass(slots=True, eq=False)
class SessionOptions:
    # The threads of a run. With 0 there is one for each physical core.
    intra_op_num_threads: int = 0
    # Lapidary's own: flags of `lapidary compile`, such as ["--rounding", "wide"].
    compiler_flags: list[str] = field(default_factory=list)
    # Likewise: by the name of a dynamic dimension, its least and greatest size, and its usual one.
    dimension_ranges: dict[str, tuple[int, int]] = field(default_factory=dict)
    typical_sizes: dict[str, int] = field(default_factory=dict)
    # Likewise: for inputs, the outputs that the session keeps for them, as in --state.
    state: dict[str, str] = field(default_factory=dict)
    # Likewise: --precision, --calibrate and --tolerance. The samples are a folder, or feeds.
    precision: str = "full"
    calibrate: Samples | None = None
    tolerance: float | None = None
    # From 3 on, a compile shows no progress.
    log_severity_level: int = -1
    # A session refuses any but "".
    optimized_model_filepath: str = ""

    # The rest change nothing.
    enable_cpu_mem_arena: bool = True
    enable_mem_pattern: bool = True
    enable_mem_reuse: bool = True
    enable_profiling: bool = False
    execution_mode: ExecutionMode = ExecutionMode.ORT_SEQUENTIAL
    execution_order: ExecutionOrder = ExecutionOrder.DEFAULT
    graph_optimization_level: GraphOptimizationLevel = GraphOptimizationLevel.ORT_ENABLE_ALL
    inter_op_num_threads: int = 0
    log_verbosity_level: int = 0
    logid: str = ""
    profile_file_prefix: str = "onnxruntime_profile_"
    use_deterministic_compute: bool = False
    use_per_session_threads: bool = True

    _dimensions: dict[str, int] = field(default_factory=dict, init=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    def add_free_dimension_override_by_name(self, name: str, size: int, /) -> None:
        self._dimensions[name] = size

    def add_session_config_entry(self, key: str, value: str, /) -> None:
        if not key.startswith(_IGNORED_PREFIXES) and _IGNORED_VALUES.get(key) != value:
            refuse(f"the session config entry {key!r}")
        self._entries[key] = value

    def get_session_config_entry(self, key: str, /) -> str:
        return _get_entry(self._entries, key)

    def add_free_dimension_override_by_denotation(self, *_: object) -> NoReturn:
        refuse(
            "add_free_dimension_override_by_denotation", "use add_free_dimension_override_by_name"
        )

    def add_initializer(self, *_: object) -> NoReturn:
        refuse("add_initializer", "weights are compiled in, so put it in the model")

    def add_external_initializers(self, *_: object) -> NoReturn:
        refuse("add_external_initializers", "weights are compiled in, so put them in the model")

    def register_custom_ops_library(self, *_: object) -> NoReturn:
        refuse(
            "register_custom_ops_library",
            "bind an operator to a C function with --extern-op in compiler_flags",
        )

    def _shows_progress(self) -> bool:
        level = self.log_severity_level
        return (_defaults.log_severity_level if level < 0 else level) < _ERRORS_ONLY

    def _get_samples(self) -> Samples | None:
        """An iterator becomes a list, so that the options serve more than once."""
        if isinstance(self.calibrate, Iterator):
            self.calibrate = list(copy_feeds(self.calibrate))
        return self.calibrate

    def _to_flags(self) -> list[str]:
        """All but that of the samples."""
        if self.optimized_model_filepath:
            refuse("optimized_model_filepath", "lapidary_onnx.compile() writes a library")
        if isinstance(self.compiler_flags, str):
            raise TypeError("compiler_flags must be a list of strings")
        flags = [f"--dim={name}={size}" for name, size in sorted(self._dimensions.items())]
        flags += ["--allow-unused-dims"] if flags else []
        for name, bounds in sorted(self.dimension_ranges.items()):
            if not isinstance(bounds, tuple | list) or len(bounds) != 2:
                raise TypeError(f"dimension_ranges[{name!r}] must be a pair, such as (1, 512)")
            flags.append(f"--dim={name}={bounds[0]}..{bounds[1]}")
        flags += [f"--typical={name}={size}" for name, size in sorted(self.typical_sizes.items())]
        if not isinstance(self.state, Mapping):
            raise TypeError("state must map inputs to outputs, as in {'past.*': 'present.*'}")
        flags += [f"--state={past}={present}" for past, present in sorted(self.state.items())]
        flags += [] if self.precision == "full" else [f"--precision={self.precision}"]
        flags += [] if self.tolerance is None else [f"--tolerance={self.tolerance}"]
        return [*flags, *self.compiler_flags]


def check_options(options: SessionOptions | None) -> SessionOptions:
    if not isinstance(options, SessionOptions | None):
        kind = f"{type(options).__module__}.{type(options).__name__}"
        raise TypeError(f"sess_options is a {kind}, but must be a lapidary_onnx.SessionOptions")
    return options or SessionOptions()


@dataclass(slots=True, eq=False)
class RunOptions:
    # These change nothing.
    log_severity_level: int = -1
    log_verbosity_level: int = 0
    logid: str = ""
    only_execute_path_to_fetches: bool = False

    _cancellation: Cancellation = field(default_factory=Cancellation, init=False, repr=False)
    _entries: dict[str, str] = field(default_factory=dict, init=False)

    @property
    def terminate(self) -> bool:
        """While it is set, the runs with these options raise `Fail`, those in progress too."""
        return self._cancellation.requested

    @terminate.setter
    def terminate(self, value: bool) -> None:
        self._cancellation.requested = bool(value)

    def add_run_config_entry(self, key: str, value: str, /) -> None:
        if not key.startswith("memory.") and key not in _IGNORED_RUN_KEYS:
            refuse(f"the run config entry {key!r}")
        self._entries[key] = value

    def get_run_config_entry(self, key: str, /) -> str:
        return _get_entry(self._entries, key)

    def add_active_adapter(self, *_: object) -> NoReturn:
        refuse("add_active_adapter", "feed the adapter's weights as inputs")
