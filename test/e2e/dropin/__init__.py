"""Programs that were written for ONNX Runtime, on the Python API."""
