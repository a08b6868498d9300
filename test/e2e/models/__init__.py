"""Real models, against ONNX Runtime."""
