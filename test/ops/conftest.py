"""Fixtures that run cases in more than one way."""

from functools import partial

import numpy as np
import pytest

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
