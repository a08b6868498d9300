"""The directory outside the repository that keeps what is fetched, exported or built."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


def cache_directory() -> Path:
    return Path(os.environ.get("LAPIDARY_CACHE") or Path.home() / ".cache" / "lapidary").absolute()


@contextmanager
def staged(directory: Path) -> Iterator[Path]:
    """An empty directory to fill. It becomes `directory`, which so appears whole or not at all."""
    directory.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=directory.parent, prefix=".partial-") as scratch:
        stage = Path(scratch) / directory.name
        stage.mkdir()
        yield stage
        try:
            stage.rename(directory)
        except OSError:
            # Losing the race to another process that made the same is no error.
            if not directory.exists():
                raise
