"""The compiled library, its C API and its bindings."""
