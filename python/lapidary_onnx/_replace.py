"""For packages that import onnxruntime themselves."""

import importlib
import importlib.util
import sys

from . import errors

_MODULES = (
    "onnxruntime",
    "onnxruntime.capi.onnxruntime_inference_collection",
    "onnxruntime.capi.onnxruntime_pybind11_state",
)


def replace_onnxruntime() -> None:
    """Has `import onnxruntime` give Lapidary's sessions from now on. Call it before such imports.

    If ONNX Runtime is installed, the rest of it stays, such as the quantizer that Optimum imports.
    """
    ours = importlib.import_module("lapidary_onnx")
    if sys.modules.get("onnxruntime") is ours or importlib.util.find_spec("onnxruntime") is None:
        sys.modules["onnxruntime"] = ours
        return
    replacements = {name: getattr(ours, name) for name in ours.__all__} | vars(errors)
    for module in _MODULES:
        theirs = importlib.import_module(module)
        for name, value in replacements.items():
            if hasattr(theirs, name) and not name.startswith("_"):
                setattr(theirs, name, value)
