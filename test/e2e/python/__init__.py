"""The Python API, `lapidary_onnx`, as the build has assembled it."""
