"""Graphs with attributes that TensorFlow 2.14 lacks. Runs in the newest TensorFlow."""

import sys
from pathlib import Path

import tensorflow as tf

OUT = Path(sys.argv[1])


def product(**attributes):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 2], "x")
        tf.raw_ops.MatMul(a=x, b=[[1.0, 2.0], [3.0, 4.0]], name="y", **attributes)
    return graph.as_graph_def()


(OUT / "new_attribute.pb").write_bytes(product(grad_a=True).SerializeToString())
ageless = product(grad_a=False)
ageless.ClearField("versions")
(OUT / "ageless.pb").write_bytes(ageless.SerializeToString())
