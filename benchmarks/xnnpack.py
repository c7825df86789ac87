"""Our kernels against XNNPACK's, layer by layer, and what XNNPACK would add to a build.

    python benchmarks/xnnpack.py [--bundle DIR] [--rounds N]

Each layer has a bias and a ReLU, and both results are checked against official TensorFlow's.
Ours runs as a graph in tf-run, so its time holds a session's cost for each run. Linux x86-64 only.
"""

import argparse
import json
import statistics
import sys
import tempfile
from collections.abc import Sequence
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
from inference import TOLERANCE, table
from xnnpack_tools import library

from tfsmith import cli
from tfsmith.base import process
from tfsmith.base.text import human_size
from tfsmith.models.official import releases
from tfsmith.provision.context import Context

# Rows, columns, channels in and out, the window's size, its stride, and groups.
LAYERS = {
    "1x1, 112², 16 to 96": (112, 112, 16, 96, 1, 1, 1),
    "1x1, 56², 144 to 24": (56, 56, 144, 24, 1, 1, 1),
    "1x1, 14², 1024 to 256": (14, 14, 1024, 256, 1, 1, 1),
    "1x1, 7², 320 to 1280": (7, 7, 320, 1280, 1, 1, 1),
    "3x3 by 2, 224², 3 to 32": (224, 224, 3, 32, 3, 2, 1),
    "3x3, 128², 16 to 16": (128, 128, 16, 16, 3, 1, 1),
    "3x3, 56², 64 to 64": (56, 56, 64, 64, 3, 1, 1),
    "3x3, 7², 512 to 512": (7, 7, 512, 512, 3, 1, 1),
    "Depthwise 3x3, 56², 144": (56, 56, 144, 144, 3, 1, 144),
    "Depthwise 3x3 by 2, 112², 96": (112, 112, 96, 96, 3, 2, 96),
    "Depthwise 5x5, 14², 672": (14, 14, 672, 672, 5, 1, 672),
    "Dense, 1 row, 2048 to 1000": (1, 1, 2048, 1000, 1, 1, 1),
    "Dense, 128 rows, 384 to 1536": (128, 1, 384, 1536, 1, 1, 1),
    "Dense, 128 rows, 1536 to 384": (128, 1, 1536, 384, 1, 1, 1),
}
THREADS = (1, 2)
TURN_MILLISECONDS = 50


def checked(milliseconds: float, y: np.ndarray, folder: Path) -> float:
    expected = np.load(folder / "expected.npy").ravel()
    if not abs(y.ravel() - expected).max() <= TOLERANCE * abs(expected).max():
        sys.exit(f"wrong results for {list(LAYERS)[int(folder.name)]}")
    return milliseconds


def time_ours(bundle: Path, folder: Path, threads: int, repeats: int) -> float:
    options = (f"--input={folder}/x.npy", f"--out={folder}", f"--threads={threads}")
    command = [bundle / "bin/tf-run", *folder.glob("*.pb"), *options, f"--repeat={repeats}"]
    milliseconds = json.loads(process.run(command).stdout)["median_ms"]
    return checked(milliseconds, np.load(folder / "y.npy"), folder)


def time_theirs(
    program: Path, folder: Path, layer: Sequence[int], threads: int, repeats: int
) -> float:
    numbers = map(str, (threads, repeats, *layer))
    printed = process.run([program, folder / "operands", folder / "result", *numbers]).stdout
    return checked(float(printed), np.fromfile(folder / "result", np.float32), folder)


def build_bundle(scratch: Path) -> Path:
    models = [f"--model={graph}" for graph in sorted(scratch.glob("*/*.pb"))]
    with redirect_stdout(sys.stderr):
        if cli.main(["build", *models, f"--out={scratch}/bundle"]):
            sys.exit(1)
    return scratch / "bundle"


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--bundle", type=Path, help="one that has these ops; default: build it")
    parser.add_argument("--rounds", type=int, default=3, help="a time is the lowest median")
    options = parser.parse_args()

    context = Context.create()
    built = library.build(context)
    program, rows = built / "run_layer", []
    with tempfile.TemporaryDirectory() as temporary:
        scratch, script = Path(temporary), library.DRIVER.with_name("layers.py")
        releases().runtime.run(context, script, scratch, json.dumps(list(LAYERS.values())))
        bundle = options.bundle or build_bundle(scratch)
        for number, (title, layer) in enumerate(LAYERS.items()):
            folder, row = scratch / str(number), []
            repeats = round(TURN_MILLISECONDS / time_theirs(program, folder, layer, 1, 3)) + 3
            for threads in THREADS:
                turns = [
                    (
                        time_ours(bundle, folder, threads, repeats),
                        time_theirs(program, folder, layer, threads, repeats),
                    )
                    for _ in range(options.rounds)
                ]
                ours, theirs = map(min, zip(*turns, strict=True))
                row += [ours * 1e3, theirs * 1e3, ours / theirs]
            rows.append([title, *row])
    one, two = (statistics.geometric_mean(row[at] for row in rows) for at in (3, 6))
    header = ["Layer", "Ours, 1 thread", "XNNPACK", "Ratio", "Ours, 2 threads", "XNNPACK", "Ratio"]
    table("Microseconds:", header, [*rows, ["Geometric mean", "", "", one, "", "", two]])
    cost, size = json.loads((built / "cost.json").read_text()), human_size(program.stat().st_size)
    print(
        f"\nThese parts of XNNPACK are {cost['files']} files, which compile in "
        f"{cost['seconds']:.0f} core-seconds and link to {size}."
    )


if __name__ == "__main__":
    main()
