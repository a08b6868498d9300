import pytest

from lapidary_onnx import _cache


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture(autouse=True)
def cache(shared_cache, monkeypatch):
    monkeypatch.setenv("LAPIDARY_ONNX_CACHE", str(shared_cache))
    return shared_cache


@pytest.fixture
def compiles(monkeypatch):
    """Grows by one with each compile."""
    calls, original = [], _cache.run_compiler
    monkeypatch.setattr(_cache, "run_compiler", lambda *x: calls.append(x) or original(*x))
    return calls
