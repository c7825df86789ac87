"""Writes one-layer graphs, their operands as XNNPACK takes them, and TensorFlow's results.

Usage, in TensorFlow 2.14: layers.py FOLDER LAYERS_AS_JSON
"""

import json
import sys
from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf


def write(
    folder: Path, rows: int, columns: int, into: int, out: int, size: int, stride: int, groups: int
) -> None:
    random = np.random.default_rng(1)
    x, bias = random.normal(size=(1, rows, columns, into)), random.normal(size=out)
    weights = random.normal(
        0, 1 / size / (into // groups) ** 0.5, (out, size, size, into // groups)
    )
    x, bias, weights = (each.astype(np.float32) for each in (x, bias, weights))
    x = x.reshape(rows, into) if columns == 1 else x
    with tf.Session(graph=tf.Graph()) as session:
        given, strides = tf.placeholder(tf.float32, x.shape, "x"), [1, stride, stride, 1]
        if columns == 1:
            y = tf.matmul(given, weights[:, 0, 0].T)
        elif groups > 1:
            y = tf.nn.depthwise_conv2d_native(given, weights.transpose(1, 2, 0, 3), strides, "SAME")
        else:
            y = tf.nn.conv2d(given, weights.transpose(1, 2, 3, 0), strides, "SAME")
        y = tf.nn.relu(tf.nn.bias_add(y, bias), "y")
        folder.mkdir()
        (folder / f"layer{folder.name}.pb").write_bytes(session.graph_def.SerializeToString())
        np.save(folder / "x.npy", x)
        np.save(folder / "expected.npy", session.run(y, {given: x}))
    np.concatenate([weights.ravel(), bias, x.ravel()]).tofile(folder / "operands")


if __name__ == "__main__":
    for number, layer in enumerate(json.loads(sys.argv[2])):
        write(Path(sys.argv[1], str(number)), *layer)
