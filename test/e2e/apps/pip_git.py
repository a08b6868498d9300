"""`./dev test --pip-git`. It builds everything anew, so it runs only when it is named."""

import os
import subprocess

from e2e.apps.installations import check_installation, check_python, make_bare_path, make_venv
from support.harness import ROOT, scratch_directory


def test_pip_builds_the_last_commit(tmp_path):
    with scratch_directory() as folder:
        python = make_venv(folder / "venv")
        environment = os.environ | {"HOME": str(folder), "PATH": make_bare_path(folder / "tools")}
        command = [python, "-m", "pip", "install", "--verbose", f"git+{ROOT.as_uri()}"]
        subprocess.run(command, cwd=folder, env=environment, check=True)
        check_installation(python.with_name("lapidary"), tmp_path)
        check_python(python, tmp_path)
