"""Wherever a compile is killed, no build takes a mixed set of files for finished."""

import itertools
import os
import shutil
import signal
import subprocess

import pytest

from e2e.runtime.apps import CC, PROGRAMS, execute
from support.harness import LAPIDARY, lapidary, save

MODEL = "g (float[{0}] x) => (float[{0}] y) {{ y = Neg (x) }}"


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir() if file.is_file()}


@pytest.mark.parametrize(
    ("options", "library"),
    [("--weights external", "libnet.a"), ("--os windows --bindings python", "net.dll")],
)
def test_every_moment(options, library, tmp_path):
    killer, out = tmp_path / "killer.so", tmp_path / "out"
    execute(CC, f"-B{CC.parent}", "-shared", "-fPIC", PROGRAMS / "killer.c", "-ldl", "-o", killer)

    def arguments(model):
        flags = ["--name", "net", "--cpu", "x86-64-v2", "--depfile", out / "net.d"]
        return ["compile", model, "-o", out, *flags, *options.split()]

    lapidary(*arguments(save(MODEL.format(2), tmp_path, "old")))
    old = contents(out)
    for file in out.iterdir():
        os.utime(file, (1e9, 1e9))
    shutil.copytree(out, tmp_path / "old")
    model = save(MODEL.format(3), tmp_path, "new")
    lapidary(*arguments(model))
    new = contents(out)

    for moment in itertools.count(1):
        shutil.rmtree(out)
        shutil.copytree(tmp_path / "old", out)
        environment = os.environ | {"LD_PRELOAD": str(killer), "KILL_AT": str(moment)}
        status = subprocess.run([LAPIDARY, *arguments(model)], env=environment).returncode
        left, made = contents(out), [out / name for name in new if name != "net.d"]
        # These are what Make and Ninja would not make again.
        current = [x for x in made if x.exists() and x.stat().st_mtime >= model.stat().st_mtime]
        if current:
            assert left == new
        elif library in left:
            assert left == new or left | {"net.d": ""} == old | {"net.d": ""}
        if out / library in current:
            assert current == made
        if status == 0:
            break
        assert status == -signal.SIGKILL
    assert moment > len(new) and current == made
