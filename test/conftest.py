"""Fixtures that all executed tests share."""

import pytest

from harness import LEVELS


@pytest.fixture(params=LEVELS, ids=str)
def level(request):
    """Runs a test at each CPU level. Pass `*level.options` to the compiler."""
    return request.param
