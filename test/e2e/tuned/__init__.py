"""Tests that the optimized path agrees with independent oracles."""
