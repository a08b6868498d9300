"""Fixtures that run a graph in more than one way."""

from functools import partial

import pytest

from tuned import compare


@pytest.fixture(params=[False, True], ids=["static", "dynamic"])
def check(request, level):
    """Checks a graph at each CPU level, with static and with dynamic shapes."""
    return partial(compare.check, level=level, dynamic=request.param)
