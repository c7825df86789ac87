import json
from pathlib import Path

import pytest

from tfsmith.cli import main
from tfsmith.doctor import machine as surveying
from tfsmith.doctor import nvidia
from tfsmith.doctor.checks import examine
from tfsmith.doctor.machine import Machine
from tfsmith.doctor.nvidia import Gpu, Nvidia
from tfsmith.targets.host import host_target
from tfsmith.targets.target import Target

LINUX = Target(name="h", os="linux", arch="x86_64", cpu="x86-64-v3", glibc="2.36")
MAC = Target(name="h", os="macos", arch="aarch64", cpu="armv8-a", libc=None, macos="14.5")
HEALTHY = Machine(
    host=LINUX,
    cores=8,
    memory_total=32 * 10**9,
    memory_free=30 * 10**9,
    cache=Path("/cache"),
    cache_writable=True,
    cache_runs_programs=True,
    disk_free=10**11,
    mirrors={},
)


def linux(**changes):
    return {"host": LINUX.model_copy(update=changes)}


def cuda(toolkit, driver):
    return {"nvidia": Nvidia(driver="1", driver_cuda=driver, cuda=toolkit)}


@pytest.mark.parametrize(
    ("changes", "expected"),
    [
        ({}, {}),
        ({"memory_free": 10**9}, {"memory": "problem"}),
        ({"disk_free": 20 * 10**9}, {"disk": "warning"}),
        ({"cache_writable": False}, {"cache": "problem"}),
        ({"cache_runs_programs": False}, {"cache": "problem"}),
        ({"cache": Path("/my cache")}, {"cache": "warning"}),
        ({"missing_programs": ("bash",)}, {"programs": "problem"}),
        (linux(glibc="2.9"), {"glibc": "problem"}),
        (linux(glibc=None, libc="musl"), {"glibc": "problem"}),
        (linux(cpu="x86-64-v2", cpu_features=("sse4_2",)), {"cpu": "warning"}),
        ({"host": MAC}, {"xcode": "problem"}),
        ({"host": MAC, "xcode": "/Library/Developer"}, {}),
        ({"nvidia": Nvidia(cards=1)}, {"driver": "warning"}),
        (cuda("12.4", "12.0"), {}),
        (cuda("12.0", "11.8"), {"cuda": "warning"}),
        (cuda("10.2", "10.1"), {"cuda": "warning"}),
    ],
)
def test_each_fault_has_a_fix(changes, expected):
    faults = [each for each in examine(HEALTHY.model_copy(update=changes)) if each.status != "ok"]
    assert {fault.name: fault.status for fault in faults} == expected
    assert all(fault.fix for fault in faults)


def test_this_machine(capsys, monkeypatch):
    monkeypatch.setenv("TFSMITH_GITHUB_MIRROR", "https://me:secret@mirror.example")
    status = main(["doctor", "--json"])
    report = json.loads(capsys.readouterr().out)
    assert (report["cpu_level"], report["glibc"]) == (host_target().cpu, host_target().glibc)
    assert 0 < report["memory"]["free"] <= report["memory"]["total"]
    assert report["mirrors"]["github"] == "https://mirror.example"
    assert status == any(check["status"] == "problem" for check in report["checks"])


def test_a_mac_with_a_bad_setting_and_a_file_for_a_cache(capsys, monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setenv("TFSMITH_CACHE", str(tmp_path / "file/cache"))
    monkeypatch.setenv("TFSMITH_PYPI_MIRROR", "nonsense")
    monkeypatch.setattr(surveying, "host_target", lambda: MAC)
    monkeypatch.setattr(nvidia, "PCI_DEVICES", tmp_path / "absent")
    assert main(["doctor"]) == 1
    printed = capsys.readouterr().out
    assert "macos-arm64, macOS 14.5" in printed
    assert "cannot be written" in printed
    assert "TFSMITH_PYPI_MIRROR is not an address" in printed
    assert "glibc" not in printed


@pytest.mark.parametrize("capability", ["8.6", None])
def test_what_nvidias_tools_say(monkeypatch, capability):
    answers = {
        "--version": "Cuda compilation tools, release 11.8, V11.8.89",
        "--query-gpu=name": "NVIDIA A10\nNVIDIA A10\n",
        "--query-gpu=driver_version": "535.54.03\n535.54.03\n",
        "--query-gpu=compute_cap": capability and f"{capability}\n{capability}\n",
        None: "| NVIDIA-SMI 535.54.03   Driver Version: 535.54.03   CUDA Version: 12.2     |",
    }

    def ask(program, option=None, *rest):
        return bool(answers[option]), answers[option] or "not a valid field to query"

    monkeypatch.setattr("shutil.which", lambda name: f"/cuda/bin/{Path(name).name}")
    monkeypatch.setattr(nvidia, "_ask", ask)
    found = nvidia.survey_nvidia()
    assert found.gpus == (Gpu(name="NVIDIA A10", capability=capability),) * 2
    assert (found.driver, found.driver_cuda, found.cuda) == ("535.54.03", "12.2", "11.8")
