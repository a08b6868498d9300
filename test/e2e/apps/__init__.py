"""Lapidary in other people's builds and programs. docs/testing.md lists the tools that it needs."""
