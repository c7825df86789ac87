"""Newer models that need care to fit TensorFlow 2.14. Runs in the newest TensorFlow."""

import sys
from pathlib import Path

import keras
import tensorflow as tf

OUT = Path(sys.argv[1])
keras.utils.set_random_seed(1)


def product(**attributes):
    with tf.Graph().as_default() as graph:
        x = tf.compat.v1.placeholder(tf.float32, [None, 2], "x")
        tf.raw_ops.MatMul(a=x, b=[[1.0, 2.0], [3.0, 4.0]], name="y", **attributes)
    return graph.as_graph_def()


with tf.Graph().as_default() as lenient:
    indices = tf.compat.v1.placeholder(tf.int32, [None, 1], "indices")
    tf.raw_ops.GatherNd(params=[1.0, 2.0], indices=indices, bad_indices_policy="IGNORE", name="y")
(OUT / "new_attribute.pb").write_bytes(lenient.as_graph_def().SerializeToString())
ageless = product(grad_a=True, grad_b=False)
ageless.ClearField("versions")
(OUT / "ageless.pb").write_bytes(ageless.SerializeToString())

# Keras 3 traces this layer wrongly when the number of steps is open.
each_step = keras.layers.TimeDistributed(keras.layers.Conv1D(2, 2))
keras.Sequential([keras.Input([None, 4, 3]), each_step]).save(OUT / "tagger.keras")

# Its variable stays in the graph, with a name for debuggers.
counter = tf.Module()
counter.total = tf.Variable([1.0, 2.0], name="total")
add = tf.function(lambda x: counter.total.assign_add(x) * x)
tf.saved_model.save(counter, str(OUT / "counter"), add.get_concrete_function(tf.TensorSpec([2])))
