"""A plugin that counts what the tests checked, and prints the counts for each target."""

from collections import Counter

import pytest

PROPERTY = "tally"


@pytest.fixture
def tally(back_end, record_property):
    """`tally("cases agree", 3)` stakes that count on the outcome of the test."""
    return lambda claim, count=1: record_property(PROPERTY, (str(back_end), claim, count))


def pytest_terminal_summary(terminalreporter):
    passed, total = Counter(), Counter()
    for outcome in ("passed", "failed"):
        for report in terminalreporter.stats.get(outcome, []):
            for target, claim, count in (v for k, v in report.user_properties if k == PROPERTY):
                total[target, claim] += count
                passed[target, claim] += count * report.passed
    for (target, claim), count in sorted(total.items()):
        terminalreporter.write_line(f"{target}: {passed[target, claim]:,} of {count:,} {claim}")
