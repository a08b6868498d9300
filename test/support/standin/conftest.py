"""Fixtures for the tests of the stand-in itself."""

from contextlib import contextmanager

import pytest

from support.standin.machine import CudaError, Standin


@pytest.fixture
def cuda():
    """A machine with one sm_90 device, whose context is current."""
    machine = Standin()
    machine.activate()
    return machine


@pytest.fixture
def fails(capfd):
    """`with fails(status, reason)` expects that status, and that reason on stderr.

    Without a reason the call has broken no rule, so stderr must stay empty.
    """

    @contextmanager
    def expect(status, reason=None):
        capfd.readouterr()
        with pytest.raises(CudaError) as raised:
            yield
        report = capfd.readouterr().err
        assert raised.value.status == status, report
        assert reason in report if reason else not report

    return expect
