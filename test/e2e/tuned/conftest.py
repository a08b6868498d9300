"""Fixtures that run a graph in more than one way."""

from functools import partial

import pytest

from e2e.tuned import compare


@pytest.fixture
def check(target, dynamic):
    """Checks a graph on each target, with static and with dynamic shapes."""
    return partial(compare.check, target=target, dynamic=dynamic)
