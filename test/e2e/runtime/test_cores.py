"""The default number of threads follows the cores' speeds, and the quotas of control groups."""

import pytest

from e2e.runtime.apps import PROGRAMS, execute, link
from support.harness import ROOT

VERSION_1 = "5:cpuset:/other\n4:cpuacct,cpu:{}\n1:name=systemd:/\n0::/\n"


def version_1(folder, quota):
    return {f"{folder}/cpu.cfs_quota_us": quota, f"{folder}/cpu.cfs_period_us": 100_000}


LAYOUTS = {
    "no groups": ("", {}, 64),
    "container": ("0::/\n", {"cpu.max": "250000 100000"}, 3),
    "no limit": ("0::/a\n", {"a/cpu.max": "max 100000"}, 64),
    "above the cores": ("0::/\n", {"cpu.max": "6450000 100000"}, 64),
    "own group": ("0::/a/b:c\n", {"a/cpu.max": "8000 1000", "a/b:c/cpu.max": "500 1000"}, 1),
    "parent": ("0::/a/bc\n", {"a/cpu.max": "4000 1000", "a/bc/cpu.max": "8000 1000"}, 4),
    "sibling": ("0::/a/bc\n", {"a/b/cpu.max": "4000 1000", "a/bc/cpu.max": "max 1000"}, 64),
    "v1": (VERSION_1.format("/a/b"), version_1("cpu/a", 200_000) | version_1("cpu/a/b", -1), 2),
    "v1 no limit": (VERSION_1.format("/"), version_1("cpu", -1) | version_1("cpu/other", 1), 64),
    "v1 container": (VERSION_1.format("/docker/7"), version_1("cpu,cpuacct", 500_000), 5),
    "v1 within a container": (
        VERSION_1.format("/docker/7/job"),
        version_1("cpu", 500_000) | version_1("cpu/job", 300_000),
        3,
    ),
}


@pytest.fixture(scope="module")
def program(tmp_path_factory):
    sources = PROGRAMS / "cores.c", ROOT / "runtime/os/linux/cores.c"
    flags = f"-I{ROOT}", "-U_FORTIFY_SOURCE", "-Wl,--wrap=open,--wrap=sched_getaffinity"
    return link(tmp_path_factory.mktemp("cores"), *flags, *sources)


def count_cores(program, root, texts):
    for name, text in texts.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    return int(execute(program, root))


@pytest.mark.parametrize(("groups", "files", "cores"), LAYOUTS.values(), ids=LAYOUTS)
def test_quotas(program, groups, files, cores, tmp_path):
    texts = {f"sys/fs/cgroup/{name}": f"{text}\n" for name, text in files.items()}
    assert count_cores(program, tmp_path, texts | {"proc/self/cgroup": groups}) == cores


CAPACITIES = {
    "alike": ([1024] * 64, 64),
    "big.LITTLE": ([414] * 48 + [1024] * 16, 16),
    "three kinds": ([300] * 32 + [800] * 24 + [1024] * 8, 32),
    "the big ones are not in the mask": ([414] * 64 + [1024] * 4, 64),
}


@pytest.mark.parametrize(("capacities", "cores"), CAPACITIES.values(), ids=CAPACITIES)
def test_little_cores_are_not_counted(program, capacities, cores, tmp_path):
    path = "sys/devices/system/cpu/cpu{}/cpu_capacity"
    texts = {path.format(cpu): f"{capacity}\n" for cpu, capacity in enumerate(capacities)}
    assert count_cores(program, tmp_path, texts) == cores
