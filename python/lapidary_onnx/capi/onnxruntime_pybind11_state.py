"""The exceptions, under ONNX Runtime's name for their module."""

from lapidary_onnx.errors import *  # noqa: F403
