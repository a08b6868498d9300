"""Fixtures that run cases in more than one way."""

from functools import partial

import numpy as np
import pytest

from support import cases
from support.targets import BEST_LEVEL, Cpu


@pytest.fixture(autouse=True)
def quiet_floating_point():
    """The oracles overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture
def check_shapes(back_end, dynamic):
    """Checks cases with static and with dynamic shapes, on this machine's CPU and on CUDA."""
    return partial(cases.check, target=back_end, dynamic=dynamic)


@pytest.fixture
def check_everywhere(target, dynamic):
    """Checks cases with static and with dynamic shapes, on each target."""
    return partial(cases.check, target=target, dynamic=dynamic)


@pytest.fixture
def check_levels(target, dynamic):
    """As `check_everywhere`, but only the best CPU level that this machine has gets dynamic shapes.

    This is for large kernels in many types, where `check_everywhere` would take minutes.
    """
    return partial(cases.check, target=target, dynamic=dynamic)


def pytest_collection_modifyitems(items):
    """Drops what `check_levels` leaves out."""

    def is_left_out(item):
        if "check_levels" not in item.fixturenames:
            return False
        target, shapes = (item.callspec.params[name] for name in ("target", "dynamic"))
        return shapes == "dynamic" and isinstance(target, Cpu) and target != BEST_LEVEL

    items[:] = [item for item in items if not is_left_out(item)]
