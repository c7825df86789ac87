"""A lean wheel beside the official one: size, importing, and a training step of two models.

    python benchmarks/lean.py BUNDLE            # from `tfsmith build --lean --cpu native`
    python benchmarks/lean.py --build FOLDER    # also times builds, in an empty cache there

Run it on a quiet machine. Each of the wheel's times is the median of several, with the two wheels
taking turns.
"""

import argparse
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.progress import duration
from tfsmith.base.text import human_size
from tfsmith.bundle.manifest import read_manifest
from tfsmith.models.official import releases
from tfsmith.provision.context import Context
from tfsmith.provision.python import uv
from tfsmith.provision.sources import source

IMPORTING = """
import resource, time
start = time.perf_counter()
import tensorflow
print([time.perf_counter() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024])
"""

TRAINING = """
import statistics, time
import numpy as np, tensorflow as tf
from keras import layers

def milliseconds(shape, *stack):
    model = tf.keras.Sequential([layers.Input(shape), *stack, layers.Dense(10, "softmax")])
    model.compile("adam", "sparse_categorical_crossentropy")
    random = np.random.default_rng(0)
    batch = random.normal(size=(64, *shape)).astype("float32"), random.integers(0, 10, 64)
    batches, step = iter(tf.data.Dataset.from_tensors(batch).repeat()), model.make_train_function()
    times = []
    for _ in range(25):
        start = time.perf_counter()
        float(step(batches)["loss"])
        times.append(1000 * (time.perf_counter() - start))
    return statistics.median(times[5:])

def block(filters):
    return layers.Conv2D(filters, 3, padding="same", activation="relu"), layers.MaxPooling2D()

cnn = milliseconds((32, 32, 3), *block(32), *block(64), *block(128), layers.Flatten())
print([cnn, milliseconds((50, 64), layers.LSTM(128))])
"""

ROWS = (
    "Installed with all that pip brings, without bytecode, MB",
    "`import tensorflow`, seconds",
    "`import tensorflow`, MiB",
    "A training step of a CNN, ms",
    "A training step of an LSTM, ms",
)


def megabytes(python: Path) -> float:
    files = next(python.parent.parent.glob("lib/python*/site-packages")).rglob("*")
    return sum(f.stat().st_size for f in files if f.is_file() and f.suffix != ".pyc") / 1e6


def medians(pythons: list[Path], script: str, rounds: int) -> list[list[float]]:
    runs = [
        [json.loads(process.run([python, "-I", "-c", script]).stdout) for python in pythons]
        for _ in range(rounds)
    ]
    return [list(map(statistics.median, zip(*own, strict=True))) for own in zip(*runs, strict=True)]


def timed_build(folder: Path, name: str, *options: str) -> str:
    command = [sys.executable, "-m", "tfsmith", "build", "--lean", "--cpu=native", *options]
    variables = os.environ | {"TFSMITH_CACHE": str(folder / "cache")}
    started = time.monotonic()
    subprocess.run([*command, "--out", folder / name], env=variables, stdout=sys.stderr, check=True)
    return duration(time.monotonic() - started)


def time_builds(folder: Path) -> Path:
    """Returns the first bundle. The edit is to a file in the slowest batch, and changes code."""
    folder.mkdir(parents=True)
    rows = {"Build from an empty cache": timed_build(folder, "first")}
    kibibytes = int(subprocess.check_output(["du", "-sk", folder]).split()[0])
    largest = (read_manifest(folder / "first").compiling or {})["largest_process"]
    rows["Disk; largest compiler process"] = (
        f"{human_size(kibibytes * 1024)}; {human_size(largest)}"
    )
    rows["Another Python version"] = timed_build(folder, "python", "--python=3.10")
    pinned = source(Context.create(cache_root=folder / "cache"), "tensorflow-whole")
    checkout = shutil.copytree(pinned, folder / "checkout")
    with (checkout / "tensorflow/core/kernels/matmul_op_real.cc").open("a") as kernel:
        kernel.write("int edited_for_the_benchmark;\n")
    rows["One edited kernel file"] = timed_build(folder, "edited", f"--source={checkout}")
    print(f"| | Lean, on {os.cpu_count()} cores |\n|---|--:|")
    print(*(f"| {row} | {value} |" for row, value in rows.items()), "", sep="\n")
    return folder / "first"


def compare(bundle: Path) -> None:
    context, manifest = Context.create(), read_manifest(bundle)
    official = releases().runtime.interpreter(context)
    with tempfile.TemporaryDirectory(dir=context.cache.folder("scratch")) as scratch:
        uv(context, "venv", "--no-project", "--python", official, scratch)
        uv(context, "pip", "install", "--python", scratch, *bundle.glob("wheel/*.whl"))
        pythons = [official, Path(scratch, "bin/python")]
        medians(pythons, IMPORTING, 1)  # It writes the bytecode.
        measured = zip(
            pythons, medians(pythons, IMPORTING, 5), medians(pythons, TRAINING, 3), strict=True
        )
        columns = [[megabytes(python), *importing, *steps] for python, importing, steps in measured]
    print(f"| | Official | Lean, `--cpu {manifest.target['cpu']}` | Ratio |\n|---|--:|--:|--:|")
    for row, theirs, ours in zip(ROWS, *columns, strict=True):
        print(f"| {row} | {theirs:.4g} | {ours:.4g} | {ours / theirs:.2f} |")
    print(f"\nCompiling: {manifest.compiling}")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--build", action="store_true")
    given = parser.parse_args()
    compare(time_builds(given.folder.absolute()) if given.build else given.folder)
