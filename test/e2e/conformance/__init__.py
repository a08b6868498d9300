"""The backend suite of the onnx package."""
