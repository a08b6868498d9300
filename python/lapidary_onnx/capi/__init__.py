"""The places from which programs import ONNX Runtime's exceptions and some of its classes."""
