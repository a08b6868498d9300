from e2e.runtime.conftest import machine

__all__ = ["machine"]
