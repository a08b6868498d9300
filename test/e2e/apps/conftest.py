import pytest

from e2e.examples import cmake
from support.harness import LAPIDARY, scratch_directory


@pytest.fixture(scope="session")
def prefix():
    """An installation that has been moved since."""
    with scratch_directory() as folder:
        cmake("--install", LAPIDARY.parents[1], "--prefix", folder / "first")
        yield (folder / "first").rename(folder / "an installation")
