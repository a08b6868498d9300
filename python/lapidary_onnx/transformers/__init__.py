"""The one helper of ONNX Runtime's toolkit that programs need in order to run a model."""
