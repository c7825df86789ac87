"""Does what a `tf-run` command line asks, but with the unpacked wheel that stands before it."""

import argparse
import importlib
import sys
from pathlib import Path

import numpy as np

from tfsmith.models.compare import storable
from tfsmith.models.names import output_file


def main() -> None:
    parser = argparse.ArgumentParser()
    for name in ("wheel", "program", "model", "--out"):
        parser.add_argument(name, type=Path)
    parser.add_argument("--input", action="append", default=[])
    given = parser.parse_args()
    sys.path.insert(0, str(given.wheel))
    (runtime,) = given.wheel.glob("*/_runtime.py")
    model = importlib.import_module(runtime.parent.name).load(given.model.stem)
    inputs = {name: np.load(file) for name, file in (each.split("=", 1) for each in given.input)}
    for name, value in model(**inputs).items():
        np.save(given.out / output_file(name), storable(value))


if __name__ == "__main__":
    main()
