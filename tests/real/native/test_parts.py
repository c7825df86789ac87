"""A parallel loop's order, the rule for a crowded machine, CPU quotas and the arena."""

from functools import cache
from pathlib import Path

import pytest

from tfsmith.base import process

NO_LIMIT = 2**31 - 1
V1_PERIOD = {"cpu/cpu.cfs_period_us": "100000"}
V1_GROUP = {"cpu/a/cpu.cfs_quota_us": "200000", "cpu/a/cpu.cfs_period_us": "100000"}


@pytest.fixture(scope="module")
def program(sanitized, native):
    sources = (Path(__file__).with_name("parts_check.cc"), native / "kernels/arena.cc")
    return cache(lambda sanitizers: sanitized(sanitizers, "-std=c++17", *sources))


@pytest.mark.parametrize("part", ["loop", "crowding", "arena"])
@pytest.mark.parametrize(
    "sanitizers", ["thread", pytest.param("address,undefined", marks=pytest.mark.long)]
)
def test_a_part(program, sanitizers, part):
    assert process.run([program(sanitizers), part], timeout=300).stdout == "sound\n"


@pytest.mark.parametrize(
    ("membership", "files", "cores"),
    [
        (None, {}, NO_LIMIT),
        ("0::/", {"cpu.max": "max 100000"}, NO_LIMIT),
        ("0::/", {"cpu.max": "200000 100000"}, 2),
        ("0::/", {"cpu.max": "140000 100000"}, 1),
        ("0::/", {"cpu.max": "75000 50000"}, 2),
        ("0::/", {"cpu.max": "1000 100000"}, 1),
        ("0::/", {"cpu.max": "100000 0"}, NO_LIMIT),
        ("0::/", {"cpu.max": ""}, NO_LIMIT),
        ("0::/a/b c", {"a/cpu.max": "300000 100000", "a/b c/cpu.max": "500000 100000"}, 3),
        ("0::/a/b c", {"a/cpu.max": "max 100000", "a/b c/cpu.max": "500000 100000"}, 5),
        ("0::/a", {"b/cpu.max": "100000 100000", "a/b/cpu.max": "100000 100000"}, NO_LIMIT),
        ("1:name=systemd:/b\n0::/a", {"a/cpu.max": "400000 100000"}, 4),
        # A container that sees its host's name for the group, and only that group's files.
        ("0::/docker/1234", {"cpu.max": "200000 100000"}, 2),
        ("3:cpu,cpuacct:/docker/1234", V1_PERIOD | {"cpu/cpu.cfs_quota_us": "300000"}, 3),
        ("3:cpu,cpuacct:/", V1_PERIOD | {"cpu/cpu.cfs_quota_us": "-1"}, NO_LIMIT),
        # Version 1 on a host, as systemd and YARN use it.
        ("4:cpuset:/b\n3:cpuacct,cpu:/a/job", V1_GROUP, 2),
        ("1:cpu:/a\n0::/", V1_GROUP, 2),
        ("4:cpuset:/a\n1:cpu:/\n0::/a", V1_GROUP, NO_LIMIT),
    ],
)
def test_the_quota_is_the_tightest_above_the_process(program, tmp_path, membership, files, cores):
    texts = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (texts | ({"proc/self/cgroup": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert int(process.run([program("thread"), "quota", tmp_path]).stdout) == cores
