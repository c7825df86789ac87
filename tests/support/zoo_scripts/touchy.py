"""Models that plain random inputs would not verify. Runs in TensorFlow 2.14."""

import sys
from contextlib import contextmanager
from pathlib import Path

import tensorflow as tf

v1 = tf.compat.v1
io = tf.io
OUT = Path(sys.argv[1])


@contextmanager
def frozen(name, shape=(None, 4), dtype=tf.float32):
    with tf.Graph().as_default() as graph:
        yield v1.placeholder(dtype, shape, "x")
    (OUT / f"{name}.pb").write_bytes(graph.as_graph_def().SerializeToString())


with frozen("touchy_below_zero") as x:
    tf.add(tf.sin(tf.nn.relu(-x) * 1e4), x, name="y")
with frozen("saturated_below_zero", (None, 64)) as x:
    first = tf.one_hot(0, 64) * tf.reduce_sum(tf.nn.relu(-x), 1, keepdims=True)
    tf.nn.softmax(x + 100 * first, name="y")
with frozen("touchy_everywhere") as x:
    tf.sin(x * 1e4, name="y")

FEATURES = {
    "size": io.FixedLenFeature([2, 2], tf.float32),
    "colour": io.FixedLenFeature([], tf.string),
    "steps": io.FixedLenSequenceFeature([2], tf.int64, allow_missing=True),
    "tags": io.VarLenFeature(tf.string),
    "clicks": io.RaggedFeature(tf.int64),
    "weighted": io.SparseFeature("places", "weights", tf.float32, 10),
}
module = tf.Module()
module.table = tf.lookup.StaticHashTable(tf.lookup.KeyValueTensorInitializer(["red"], [7]), -1)


def serve(examples):
    found = io.parse_example(examples, FEATURES)
    found["colour"] = module.table.lookup(found["colour"])
    return {key: getattr(value, "values", value) for key, value in found.items()}


spec = tf.TensorSpec([None], tf.string, "examples")
signature = tf.function(serve, autograph=False).get_concrete_function(spec)
tf.saved_model.save(module, str(OUT / "examples"), signatures=signature)

with frozen("sequence_examples", [None], tf.string) as x:
    context, lists, _ = io.parse_sequence_example(
        x,
        {"user": io.FixedLenFeature([], tf.int64)},
        {"frames": io.FixedLenSequenceFeature([2], tf.float32)},
    )
    tf.identity(context["user"], name="user")
    tf.identity(lists["frames"], name="frames")

# As TensorFlow 1 wrote it.
with frozen("old_examples", [None], tf.string) as x:
    parsed = tf.raw_ops.ParseExample(
        serialized=x,
        names=tf.constant([], tf.string),
        sparse_keys=["tags"],
        dense_keys=["size"],
        dense_defaults=[tf.constant([], tf.float32)],
        sparse_types=[tf.int64],
        dense_shapes=[[3]],
    )
    tf.identity(parsed.sparse_values[0], name="tags")
    tf.identity(parsed.dense_values[0], name="size")

# Its only value is a zero, with which its serialised form ends.
with frozen("one_example", [], tf.string) as x:
    index = io.parse_single_example(x, {"index": io.FixedLenFeature([], tf.int64)})["index"]
    with tf.control_dependencies([tf.debugging.assert_equal(index, tf.zeros([], tf.int64))]):
        tf.add(index, 5, name="y")

with frozen("any_image", [], tf.string) as x:
    tf.shape(io.decode_image(x, 3, expand_animations=False), name="size")
    tf.strings.length(v1.placeholder(tf.string, [], "caption"), name="length")
with frozen("image_of_one_size", [], tf.string) as x:
    tf.reshape(io.decode_png(io.decode_base64(x)), [28, 20, 1], name="pixels")

with frozen("attending", [None, 8], tf.int32) as x:
    tf.nn.softmax((1 - tf.cast(x[:, None], tf.float32)) * -1e4, name="y")

# Adding 100 rounds away a step in the input, and the product then magnifies the sum's own rounding.
with frozen("touchy_inside") as x:
    offsets = tf.constant([100.1, 100.2, 100.3, 100.4])
    hidden = tf.nn.bias_add(x @ (tf.eye(4) * 1e-2), offsets)
    tf.nn.bias_add(
        hidden * [91.1, 92.2, 93.3, 94.4], offsets * [-91.1, -92.2, -93.3, -94.4], name="y"
    )
