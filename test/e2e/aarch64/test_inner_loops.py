"""llvm-mca's estimates depend on the code alone, and so can be a test."""

import runpy

from support.harness import LAPIDARY, ROOT


def test_products_are_near_the_peak_and_spill_nothing(monkeypatch):
    monkeypatch.setenv("LAPIDARY", str(LAPIDARY))
    estimates = runpy.run_path(ROOT / "bench/mca.py")["estimate_all"]()
    assert len(estimates) == 12
    assert [row for row in estimates if row.share < 0.9 or row.spills] == []
