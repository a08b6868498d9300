import pytest

from e2e.runtime.machines import Machine


@pytest.fixture
def machine():
    """A stand-in with one GPU, none of whose rules the test may break."""
    machine = Machine()
    yield machine
    assert machine.count("violations") == 0
