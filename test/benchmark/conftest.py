from runtime.conftest import machine

__all__ = ["machine"]
