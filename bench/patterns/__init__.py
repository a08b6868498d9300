"""The benchmark of single operators and small patterns. `compare` runs them."""
