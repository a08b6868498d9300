"""Differential testing: random graphs, run in every build and by an outside oracle."""
