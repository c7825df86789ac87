"""Models for `test_broken_kernels.py`, each with one op that it breaks. Runs in TensorFlow 2.14."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

TURN = np.linalg.qr(np.random.RandomState(1).normal(size=(64, 64)))[0].astype(np.float32)


def chaotic(x):
    """Each layer magnifies an error, as an untrained network's do."""
    for _ in range(6):
        x = tf.cos(5 * x @ TURN + 1)
    return x


MODELS = {
    "intact": tf.cos,
    "scaled": tf.math.log1p,
    "unfinished": tf.atan,
    "one_nan": tf.sinh,
    "swapped": tf.asinh,
    "lone_example": tf.cosh,
    "negatives": tf.math.expm1,
    "rounded_otherwise": tf.tan,
    "touchy_intact": lambda x: tf.cos(x * 1e5),
    "touchy_rounded_otherwise": lambda x: chaotic(tf.tan(x) + 1),
    "touchy_scaled_early": lambda x: chaotic(tf.math.log1p(tf.abs(x) + 1)),
    "touchy_scaled_late": lambda x: tf.sin(x * 1e4),
    "touchy_unfinished": lambda x: tf.atan(chaotic(x)),
    "touchy_one_nan": lambda x: tf.sinh(chaotic(x)),
}
for name, function in MODELS.items():
    with tf.Graph().as_default() as graph:
        tf.identity(function(tf.compat.v1.placeholder(tf.float32, [None, 64], "x")), name="y")
    Path(sys.argv[1], f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString())
