"""Each case with one right answer goes through `lapidary run` on its own, unedited."""

import pytest

from e2e.conformance import suite
from support.numerics import assert_close


@pytest.mark.sweep
@pytest.mark.parametrize("case", suite.REPEATABLE, ids=suite.name_of)
def test_case(case, back_end, tally):
    tally("cases give the suite's outputs")
    for actual, wanted in zip(case.run(back_end), case.expected, strict=True):
        assert_close(actual, wanted, case.tolerance)
