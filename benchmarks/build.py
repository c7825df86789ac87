"""Time, disk and memory of a trimmed build of MobileNetV2, and then of a transformer.

    python benchmarks/build.py [--against COMMIT] [--peer-every N] [--keep FOLDER]

Each commit builds in an empty cache, and so downloads everything. Run it on a quiet machine.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
import venv
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import psutil

from tfsmith.base.archives import unpack
from tfsmith.base.files import remove_tree
from tfsmith.base.progress import duration
from tfsmith.base.text import human_size

CHECKOUT = Path(__file__).resolve().parent.parent
COLD = "Build from an empty cache, downloads and checks included"

Figures = dict[str, tuple[float, Callable[..., str]]]
"""Each with the function that writes it out."""


def build(python: Path, folder: Path, model: str) -> tuple[float, int]:
    """The seconds that a build takes, and the most memory that one of its compilers holds."""
    options = (f"--model=../{model}/{model}.pb", f"--out={model}")
    command = [str(python), "-I", "-m", "tfsmith", "build", *options]
    environment = os.environ | {"TFSMITH_CACHE": str(folder / "cache")}
    started, largest = time.monotonic(), 0
    with subprocess.Popen(command, cwd=folder, env=environment, stdout=sys.stderr) as child:
        while child.poll() is None:
            largest = max([largest, *compiler_peaks(folder)])
            with suppress(subprocess.TimeoutExpired):
                child.wait(0.5)
    if child.returncode:
        sys.exit(child.returncode)
    return time.monotonic() - started, largest


def compiler_peaks(folder: Path) -> list[int]:
    """Bazel's server detaches, so its compilers are known by their folder, not their parent."""
    peaks = []
    for each in psutil.process_iter(["name"]):
        with suppress(psutil.Error, OSError, IndexError):
            if each.info["name"].startswith("clang") and each.cwd().startswith(str(folder)):
                status = Path(f"/proc/{each.pid}/status").read_text()
                peaks.append(int(status.partition("VmHWM:")[2].split()[0]) * 1024)
    return peaks


def disk_used(folder: Path) -> int:
    return int(subprocess.check_output(["du", "-sk", folder]).split()[0]) * 1024


def one_compile_per_file(folder: Path, every: int) -> tuple[float, int, int]:
    """The same files and flags, with no grouping, no precompiled header and every type.

    Returns the seconds for all files, scaled up from one in `every`, and both counts.
    """
    (workspace,) = folder.glob("cache/workspaces/*/src")
    units = json.loads((folder / "plan.bzl").read_text().partition("=")[2])["units"].values()
    commands = sorted(
        (
            [*unit["compiler"], *language(unit), "-c", file, "-o", os.devnull]
            for unit in units
            for file in unit["files"]
            if file.endswith((".c", ".cc"))
        ),
        key=lambda command: command[-3],
    )

    def seconds(command: list[str]) -> float:
        started = time.monotonic()
        subprocess.run(command, cwd=workspace, check=True)
        return time.monotonic() - started

    sample, cores = commands[every // 2 :: every], len(os.sched_getaffinity(0))
    with ThreadPoolExecutor(cores) as pool:
        total = sum(pool.map(seconds, sample))
    return total / cores * len(commands) / len(sample), len(sample), len(commands)


def language(unit: dict[str, list[str]]) -> list[str]:
    is_cxx = "-std=c++17" in unit["compiler"]
    return ["-x", "c++", "-DTFSMITH_HAS_TYPE(...)=true"] if is_cxx else []


def measure(python: Path, folder: Path) -> Figures:
    folder.mkdir()
    cold, cold_peak = build(python, folder, "mobilenet")
    unchanged, _ = build(python, folder, "mobilenet")
    disk = disk_used(folder / "cache")
    (workspace,) = folder.glob("cache/workspaces/*/src")
    shutil.copyfile(workspace / "plan.bzl", folder / "plan.bzl")
    new_model, new_peak = build(python, folder, "transformer")
    return {
        COLD: (cold, duration),
        "A new model (the transformer), runtime cached": (new_model, duration),
        "Nothing changed": (unchanged, "{:.1f} s".format),
        "Disk, whole cache": (disk, human_size),
        "Largest compiler process": (max(cold_peak, new_peak), human_size),
        "`tf-run`, stripped": ((folder / "mobilenet/bin/tf-run").stat().st_size, human_size),
    }


def installed(commit: str, folder: Path) -> Path:
    """A Python that has that commit, with the packages that it asked for."""
    archive, python = folder / "commit.tar", folder / "venv/bin/python"
    subprocess.run(["git", "archive", "-o", archive, commit], cwd=CHECKOUT, check=True)
    unpack(archive, folder / "commit", strip_top=False)
    venv.create(folder / "venv", with_pip=True)
    subprocess.run([python, "-I", "-m", "pip", "install", "-q", folder / "commit"], check=True)
    return python


def report(folder: Path, against: str | None, peer_every: int | None) -> None:
    other = installed(against, folder) if against else None
    for model in ("mobilenet", "transformer"):
        script = CHECKOUT / "examples/make_model.py"
        subprocess.run([sys.executable, script, model, "--out", folder / model], check=True)
    before = measure(other, folder / "before") if other else None
    remove_tree(folder / "before/cache")
    figures = measure(Path(sys.executable), folder / "now")
    print(f"| | Now | At {against} | Ratio |\n|---|--:|--:|--:|" if before else "| | |\n|---|--:|")
    for label, (value, text) in figures.items():
        beside = f" {text(before[label][0])} | {value / before[label][0]:.2f} |" if before else ""
        print(f"| {label} | {text(value)} |{beside}", flush=True)
    if peer_every:
        peer, sampled, files = one_compile_per_file(folder / "now", peer_every)
        print(
            f"\nOne compile for each file, compiling alone ({sampled} of {files} files run): "
            f"{duration(peer)}, {peer / figures[COLD][0]:.1f} times the cold build."
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--against", metavar="COMMIT", help="measure this commit too")
    parser.add_argument(
        "--peer-every", type=int, help="also compile one file in N alone, and scale"
    )
    parser.add_argument("--keep", type=Path, help="work in this new folder, and leave it")
    arguments = parser.parse_args()
    folder = (arguments.keep or Path(tempfile.mkdtemp())).resolve()
    folder.mkdir(exist_ok=not arguments.keep)
    try:
        report(folder, arguments.against, arguments.peer_every)
    finally:
        if not arguments.keep:
            remove_tree(folder)


if __name__ == "__main__":
    main()
