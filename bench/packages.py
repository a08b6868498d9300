"""Python packages that are kept in the cache, beside the benchmarks' environment and not in it.

Each serves one model, and some need older libraries than the environment has.
"""

import os
import subprocess
import sys
from pathlib import Path

from cache import cache_directory, staged


def pip(*arguments: str | Path) -> None:
    command = sys.executable, "-m", "pip", *arguments, "--quiet", "--no-deps"
    subprocess.run(command, check=True, env=os.environ | {"PIP_ROOT_USER_ACTION": "ignore"})


def install(*requirements: str) -> Path:
    """A directory that holds the packages. What else they import comes from the environment."""
    directory = cache_directory() / "packages" / requirements[0].replace("==", "-")
    if not directory.exists():
        with staged(directory) as target:
            pip("install", "--target", target, *requirements)
    return directory


def run_python(directory: Path, *arguments: str | Path) -> None:
    """Runs a Python that prefers the packages in `directory` to those of the environment."""
    variables = {"PYTHONPATH": str(directory), "ORT_DISABLE_TELEMETRY": "1"}
    command = sys.executable, *arguments
    subprocess.run(command, check=True, env=os.environ | variables, stdout=sys.stderr)
