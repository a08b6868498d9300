"""The library under stress."""
