"""For packages that import onnxruntime themselves."""

import importlib
import importlib.util
import sys

from . import errors


def replace_onnxruntime() -> None:
    """Has `import onnxruntime` give Lapidary's sessions from now on. Call it before such imports.

    If ONNX Runtime is installed, the rest of it stays, such as the quantizer that Optimum imports.
    """
    ours = importlib.import_module("lapidary_onnx")
    if sys.modules.get("onnxruntime") is ours or importlib.util.find_spec("onnxruntime") is None:
        sys.modules["onnxruntime"] = ours
        return
    theirs = importlib.import_module("onnxruntime")
    their_errors = importlib.import_module("onnxruntime.capi.onnxruntime_pybind11_state")
    for target, source, names in (
        (theirs, ours, ours.__all__),
        (their_errors, errors, dir(errors)),
    ):
        for name in names:
            if hasattr(target, name) and not name.startswith("_"):
                setattr(target, name, getattr(source, name))
