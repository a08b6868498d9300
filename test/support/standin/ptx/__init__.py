"""Runs short pieces of PTX on the stand-in."""
