"""Tests that drive the commands and the C API, as a user does."""
