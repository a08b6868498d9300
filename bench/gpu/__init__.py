"""Benchmarks for a machine that has a GPU, PyTorch and numpy, and nothing else."""
