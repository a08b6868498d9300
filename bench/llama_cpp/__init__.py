"""llama.cpp as a peer: its build, and its version of a model."""
