"""Tests on real models. They run in the environment of bench/environment.yml."""

import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))

import models


def pytest_addoption(parser):
    parser.addoption(
        "--models",
        type=models.parse_names,
        default=models.NAMES,
        metavar="A,B",
        help=f"the models to fetch and test (default: all of {', '.join(models.NAMES)})",
    )


def pytest_collection_modifyitems(config, items):
    """Drops the tests whose `model` parameter was not asked for, before anything is fetched."""

    def wanted(item):
        model = item.callspec.params.get("model") if hasattr(item, "callspec") else None
        return model is None or model.name in config.getoption("--models")

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture
def scratch():
    """Unlike tmp_path, removed at once: a compiled model can take 500 MB."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)
