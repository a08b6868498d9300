"""The session's classes, under ONNX Runtime's name for their module."""

from lapidary_onnx import InferenceSession, IOBinding, OrtValue

__all__ = ["IOBinding", "InferenceSession", "OrtValue"]
