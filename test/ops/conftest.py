"""Fixtures that run cases in more than one way."""

from functools import partial

import numpy as np
import pytest

from harness import LEVELS
from ops.cases import check


@pytest.fixture(autouse=True)
def quiet_floating_point():
    """The oracles overflow and divide by zero on purpose."""
    with np.errstate(all="ignore"):
        yield


@pytest.fixture(params=["static", "dynamic"])
def dynamic(request):
    return request.param == "dynamic"


@pytest.fixture
def check_shapes(dynamic):
    """Checks cases with static and with dynamic shapes, on this machine's CPU."""
    return partial(check, dynamic=dynamic)


@pytest.fixture
def check_everywhere(level, dynamic):
    """Checks cases with static and with dynamic shapes, at each CPU level."""
    return partial(check, options=level.options, dynamic=dynamic)


@pytest.fixture(params=[*LEVELS, "dynamic"], ids=str)
def check_levels(request):
    """Checks cases with static shapes at each CPU level, and with dynamic ones on this machine's.

    This is for large kernels in many types, where `check_everywhere` would take minutes.
    """
    if request.param == "dynamic":
        return partial(check, dynamic=True)
    return partial(check, options=request.param.options)
