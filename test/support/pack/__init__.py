"""Takes the GPU tests and benchmarks to a machine that has a GPU but no compiler."""
