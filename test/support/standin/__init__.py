"""The stand-in for the CUDA driver and cuBLASLt, and its own tests."""
