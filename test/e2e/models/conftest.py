"""Tests on real models. They run in the environment of bench/environment.yml."""

import sys
import tempfile
from pathlib import Path

import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[3] / "bench"))

import models
from support.targets import Arm, Gpu


def pytest_addoption(parser):
    parser.addoption(
        "--models",
        type=models.parse_names,
        default=models.NAMES,
        metavar="A,B",
        help=f"the models to fetch and test (default: all of {', '.join(models.NAMES)})",
    )
    parser.addoption(
        "--emulate-full-size",
        action="store_true",
        help="emulate the models at their full size too, which takes long",
    )


def pytest_configure(config):
    config.addinivalue_line("markers", "full_size: too large to emulate, unless asked for")


def pytest_collection_modifyitems(config, items):
    """Drops the tests that were not asked for, before anything is fetched."""

    def is_too_slow(item):
        emulated = Arm | Gpu if config.option.gpu is None else Arm
        is_emulated = any(isinstance(value, emulated) for value in item.callspec.params.values())
        is_large = item.get_closest_marker("full_size")
        return is_emulated and is_large and not config.option.emulate_full_size

    def wanted(item):
        if not item.path.is_relative_to(Path(__file__).parent):
            return True
        return item.callspec.params["model"].name in config.option.models and not is_too_slow(item)

    config.hook.pytest_deselected(items=[item for item in items if not wanted(item)])
    items[:] = filter(wanted, items)


@pytest.fixture(autouse=True)
def unload_libraries(request):
    """A library stays mapped for as long as the process that ran it."""
    yield
    for value in request.node.callspec.params.values():
        if isinstance(value, Gpu):
            value.process.stop()


@pytest.fixture
def scratch():
    """Unlike tmp_path, removed at once: a compiled model can take 500 MB."""
    with tempfile.TemporaryDirectory() as directory:
        yield Path(directory)
