"""Tests of what only the CUDA back end does."""
