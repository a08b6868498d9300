"""Runs ONNX models as native code, behind ONNX Runtime's Python API.

import lapidary_onnx as ort

session = ort.InferenceSession("model.onnx")
outputs = session.run(None, {"x": array})
"""

from ._binding import IOBinding
from ._compiler import compile
from ._description import ModelMetadata, NodeArg, StateArg
from ._native import version as __version__
from ._options import (
    ExecutionMode,
    ExecutionOrder,
    GraphOptimizationLevel,
    RunOptions,
    SessionOptions,
    disable_telemetry_events,
    enable_telemetry_events,
    set_default_logger_severity,
    set_default_logger_verbosity,
    set_seed,
)
from ._providers import get_all_providers, get_available_providers, get_device, preload_dlls
from ._replace import replace_onnxruntime
from ._session import InferenceSession, load
from ._values import OrtValue
from .errors import CompileError, LapidaryError

__all__ = [
    "CompileError",
    "ExecutionMode",
    "ExecutionOrder",
    "GraphOptimizationLevel",
    "IOBinding",
    "InferenceSession",
    "LapidaryError",
    "ModelMetadata",
    "NodeArg",
    "OrtValue",
    "RunOptions",
    "SessionOptions",
    "StateArg",
    "__version__",
    "compile",
    "disable_telemetry_events",
    "enable_telemetry_events",
    "get_all_providers",
    "get_available_providers",
    "get_device",
    "get_version_string",
    "load",
    "preload_dlls",
    "replace_onnxruntime",
    "set_default_logger_severity",
    "set_default_logger_verbosity",
    "set_seed",
]


def get_version_string() -> str:
    return __version__
