"""Tests of what a session keeps from run to run, and of caches that are updated in place."""
