import functools

import pytest

from e2e.runtime.machines import Machine
from support.targets import NATIVE


@pytest.fixture(params=["x86", "cuda-emulated"])
def load(request):
    """Loads a model into the test's own process, where any call of the C API can be made."""
    if request.param == "x86":
        yield load_native
        return
    machine = Machine()
    yield machine.install
    assert machine.count("objects") == machine.count("violations") == 0


@functools.cache
def load_native(model, *options):
    return NATIVE.load(model, *options)
