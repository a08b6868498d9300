"""Fixtures that run a graph in more than one way."""

from functools import partial

import pytest

from tuned import compare


@pytest.fixture(params=[False, True], ids=["static", "dynamic"])
def check(request, target):
    """Checks a graph on each target, with static and with dynamic shapes."""
    return partial(compare.check, target=target, dynamic=request.param)
