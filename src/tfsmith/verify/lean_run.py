# mypy: ignore-errors
"""Runs a bundle's model in this Python's TensorFlow, with the arguments that `tf-run` takes.

The first argument is JSON: by each graph's file name, its `inputs`, `outputs` and `init`.
"""

import argparse
import json
from pathlib import Path

import numpy as np
import tensorflow as tf

parser = argparse.ArgumentParser()
parser.add_argument("models", type=json.loads)
parser.add_argument("graph", type=Path)
parser.add_argument("--input", action="append", default=[])
parser.add_argument("--out", type=Path)
given = parser.parse_args()
model = given.models[given.graph.name]

with tf.Graph().as_default(), tf.compat.v1.Session() as session:
    tf.import_graph_def(tf.compat.v1.GraphDef.FromString(given.graph.read_bytes()), name="")
    if model["init"]:
        session.run(model["init"])
    pairs = (each.split("=", 1) for each in given.input)
    feeds = {model["inputs"][name]: np.load(file) for name, file in pairs}
    for file, value in session.run(model["outputs"], feeds).items():
        array = np.asarray(value)
        np.save(given.out / file, array.astype(bytes) if array.dtype == object else array)
