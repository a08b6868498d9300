"""The samples of `SessionOptions.calibrate`, as the folder that the compiler reads."""

import os
import tempfile
import zipfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from ._dtypes import Array
from .errors import NoSuchFile

Samples = str | os.PathLike[str] | Iterable[Mapping[str, Any]]

_PATTERNS = ("*.npz", "test_data_set_*/input_*.pb")


def _as_array(value: Any) -> Array:
    """A copy, since a generator may fill one buffer again and again."""
    array = np.array(value.numpy() if hasattr(value, "numpy") else value, order="C")
    return array.astype(str) if array.dtype == object else array


def copy_feeds(feeds: object) -> Iterator[dict[str, Array]]:
    advice = "calibrate must be a folder, or feeds such as [{'x': array}, ...]"
    if isinstance(feeds, Mapping) or not isinstance(feeds, Iterable):
        raise TypeError(f"{advice}, but is a {type(feeds).__name__}")
    for feed in feeds:
        if not isinstance(feed, Mapping):
            raise TypeError(f"{advice}, but holds a {type(feed).__name__}")
        yield {name: _as_array(value) for name, value in feed.items()}


def _save(feed: dict[str, Array], path: Path) -> None:
    """As `np.savez` would, if it did not take an input named "file" for its own argument."""
    with zipfile.ZipFile(path, "w") as archive:
        for name in sorted(feed):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.save(member, feed[name], allow_pickle=False)


@contextmanager
def open_samples(samples: Samples | None) -> Iterator[Path | None]:
    """Feeds are written to a temporary folder, and the same feeds give the same bytes."""
    if samples is None:
        yield None
    elif isinstance(samples, str | os.PathLike):
        if not Path(samples).is_dir():
            raise NoSuchFile(f"there is no folder {os.fspath(samples)!r} to calibrate with")
        yield Path(samples).absolute()
    else:
        with tempfile.TemporaryDirectory() as scratch:
            for index, feed in enumerate(copy_feeds(samples)):
                _save(feed, Path(scratch, f"sample_{index:06}.npz"))
            yield Path(scratch)


def list_samples(folder: Path | None) -> dict[str, Path]:
    """The files that the compiler may read, by their names within `folder`."""
    if folder is None:
        return {}
    paths = sorted(path for pattern in _PATTERNS for path in folder.glob(pattern))
    return {str(path.relative_to(folder)): path for path in paths if path.is_file()}


def to_flags(folder: Path | None) -> list[str]:
    return [] if folder is None else [f"--calibrate={folder}"]
