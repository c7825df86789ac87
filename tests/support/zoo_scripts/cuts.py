"""Models with a part that cannot be built, at their start or their end. Runs in TensorFlow 2.14."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow import keras

layers = keras.layers
v1 = tf.compat.v1
OUT = Path(sys.argv[1])
keras.utils.set_random_seed(1)
weights = tf.Variable(np.random.uniform(-1, 1, (3, 5)).astype(np.float32))


def export(name, function, *spec):
    module = tf.Module()
    module.weights = weights
    concrete = tf.function(function, autograph=False).get_concrete_function(
        tf.TensorSpec(*spec, name="x")
    )
    tf.saved_model.save(module, str(OUT / name), signatures=concrete)


def scores(images):
    return tf.reduce_mean(images, [1, 2]) @ weights


def decoded(data):
    image = tf.io.decode_jpeg(tf.io.decode_json_example(data), channels=3)
    with tf.control_dependencies([tf.debugging.assert_positive(tf.shape(image))]):
        return tf.image.resize(image, [6, 6])


def from_jpegs(x):
    return {"y": scores(tf.map_fn(decoded, x, fn_output_signature=tf.float32))}


def summarised(x):
    return {"summary": tf.raw_ops.HistogramSummary(tag="y", values=scores(x)), "mean": x * 2}


def all_wrong(x):
    image = tf.cast(tf.io.decode_png(tf.io.decode_json_example(x), 3), tf.float32)
    image = tf.ensure_shape(tf.py_function(abs, [image], tf.float32), [None, None, 3])
    summary = tf.raw_ops.HistogramSummary(tag="y", values=image)
    return {"y": tf.cast(scores(image[None]), tf.bfloat16), "summary": summary}


export("jpegs", from_jpegs, [None], tf.string)
export("summarised", summarised, [None, 6, 6, 3])
export("all_wrong", all_wrong, [], tf.string)
export("json", lambda x: tf.io.decode_json_example(x), [None], tf.string)

with tf.Graph().as_default() as graph:
    x, gain = (v1.placeholder(tf.float32, [None, 3], name) for name in ("x", "gain"))
    tf.multiply(tf.nn.relu(tf.negative(x, name="special"), name="positive"), gain, name="y")
custom = graph.as_graph_def()
next(node for node in custom.node if node.name == "special").op = "HomeMade"
(OUT / "custom.pb").write_bytes(custom.SerializeToString())

stack = [layers.Dense(4, "tanh", name=name) for name in ("first", "second", "third")]
keras.Sequential([keras.Input([2]), *stack]).save(OUT / "stack.h5")
