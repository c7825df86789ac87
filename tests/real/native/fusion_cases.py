"""Runs small graphs with and without the fusion pass, and prints what happened as JSON.

It runs in official TensorFlow 2.14, with the pass and its kernels loaded as the plugin argv[1].
"""

import json
import os
import sys

import numpy as np
import tensorflow.compat.v1 as tf

ops = tf.raw_ops
random = np.random.default_rng(1)
CASES = {}


def case(function):
    CASES[function.__name__] = function
    return function


def weights(*shape):
    return random.normal(size=shape).astype(np.float32)


def conv(x, *shape, stride=1, padding="SAME", **options):
    return tf.nn.conv2d(x, weights(*shape), stride, padding, **options)


def depthwise(x, *shape, stride=1, padding="SAME"):
    return tf.nn.depthwise_conv2d_native(x, weights(*shape), [1, stride, stride, 1], padding)


def bias(x, size):
    return tf.nn.bias_add(x, weights(size))


class Feeds(dict):
    def __call__(self, *shape, value=None):
        """A placeholder that says nothing of its shape, so that only the kernels can check it."""
        placeholder = tf.placeholder(tf.float32)
        self[placeholder] = weights(*shape) if value is None else value
        return placeholder


@case
def residual_block(feed):
    x = feed(2, 9, 7, 5)
    shortcut = bias(conv(x, 1, 1, 5, 19, stride=2), 19)
    return tf.nn.relu(shortcut + tf.identity(bias(conv(x, 3, 3, 5, 19, stride=2), 19)))


@case
def padded_depthwise(feed):
    padded = tf.pad(feed(1, 8, 8, 21), [[0, 0], [0, 1], [2, 1], [0, 0]])
    return tf.nn.relu6(bias(depthwise(padded, 3, 3, 21, 1, stride=2, padding="VALID"), 21))


@case
def padded_channels(feed):
    return conv(
        tf.pad(feed(1, 5, 5, 2), [[0, 0], [1, 1], [1, 1], [1, 0]]), 3, 3, 3, 4, padding="VALID"
    )


@case
def dilated_with_explicit_padding(feed):
    return conv(feed(1, 9, 9, 3), 3, 2, 3, 8, padding=[[0, 0], [1, 2], [3, 0], [0, 0]], dilations=2)


@case
def groups(feed):
    return [conv(feed(1, 6, 6, 12), 3, 3, 4, 9), conv(feed(1, 6, 6, 10), 3, 3, 1, 10)]


@case
def nan_through_relu6(feed):
    return tf.nn.relu6(conv(feed(value=[[[[np.nan], [1], [np.inf]]]]), 1, 1, 1, 20))


@case
def dense(feed):
    rows = ops.MatMul(a=feed(7, 5), b=weights(33, 5), transpose_b=True)
    batched = ops.BatchMatMulV2(x=feed(2, 3, 5), y=weights(5, 4))
    filled = ops.MatMul(a=feed(2, 5), b=tf.constant(0.5, shape=[5, 3]))
    return [tf.nn.relu(bias(rows, 33)), batched + weights(4), filled]


@case
def einsum_dense(feed):
    heads = tf.einsum("abc,cde->abde", feed(2, 3, 5), weights(5, 4, 6)) + weights(4, 6)
    merged = tf.einsum("abcd,cde->abe", heads, weights(4, 6, 7))
    return tf.einsum("...x,xy->...y", merged, weights(7, 2))


@case
def broadcast_addends(feed):
    shapes = [(), (3, 1), (3, 4), (5, 1, 1, 4), (1, 1, 1, 1, 4), (2, 1, 1), (0, 1, 1, 1)]
    x = feed(2, 3, 5)
    return [tf.nn.relu(feed(*shape) + ops.BatchMatMulV2(x=x, y=weights(5, 4))) for shape in shapes]


@case
def add_after_relu(feed):
    return tf.nn.relu(tf.matmul(feed(3, 5), weights(5, 4))) + feed(3, 4)


@case
def input_is_also_the_residual(feed):
    x = tf.tanh(feed(1, 9, 9, 20))
    return conv(x, 3, 3, 20, 20) + x


@case
def empty_batch(feed):
    return [bias(conv(feed(0, 4, 4, 3), 3, 3, 3, 8), 8), tf.matmul(feed(0, 5), weights(5, 2))]


@case
def inner_node_fetched(feed):
    product = conv(feed(1, 4, 4, 3), 3, 3, 3, 8)
    return [product, tf.nn.relu(bias(product, 8))]


@case
def weights_fed(feed):
    constant = tf.constant(weights(5, 4))
    feed[constant] = weights(5, 4)
    return ops.MatMul(a=feed(3, 5), b=constant)


@case
def shared_weights(feed):
    constant = tf.constant(weights(5, 5))
    return tf.matmul(tf.matmul(feed(3, 5), constant), constant, transpose_b=True) * constant[0]


@case
def loop(feed):
    outer = tf.constant(weights(5, 5))

    def step(index, state):
        return index + 1, tf.tanh(tf.matmul(bias(tf.matmul(state, outer), 5), weights(5, 5)))

    return tf.while_loop(lambda index, _: index < 3, step, (0, feed(2, 5)))[1]


@case
def branch(feed):
    x = feed(2, 5)
    products = (lambda: tf.matmul(x, weights(5, 3)), lambda: bias(tf.matmul(x, weights(5, 3)), 3))
    return tf.cond(feed(value=1) > 0, *products)


@case
def left_to_tensorflow(feed):
    return [
        depthwise(feed(1, 5, 5, 3), 3, 3, 3, 2),
        ops.MatMul(a=feed(5, 3), b=weights(5, 4), transpose_a=True),
        ops.BatchMatMulV2(x=feed(2, 3, 5), y=weights(2, 5, 4)),
        ops.MatMul(a=tf.cast(feed(3, 5), tf.float64), b=weights(5, 4).astype(np.float64)),
        ops.MatMul(a=weights(3, 5), b=weights(5, 4)),  # Folded into a constant.
        tf.einsum("ab,bc->ca", feed(3, 5), weights(5, 4)),
        tf.einsum("ab,ab->ab", feed(3, 5), weights(3, 5)),
    ]


@case
def failing_assertion(feed):
    product = tf.matmul(feed(3, 5), weights(5, 4))
    with tf.control_dependencies([tf.Assert(feed(value=0) > 0, ["no"])]):
        return tf.nn.relu(product)


CASES |= {
    "wrong_rank": lambda feed: conv(feed(4, 4, 3), 3, 3, 3, 8),
    "wrong_depth": lambda feed: conv(feed(1, 4, 4, 4), 3, 3, 3, 8),
    "wrong_groups": lambda feed: conv(feed(1, 4, 4, 9), 3, 3, 3, 8),
    "wrong_depthwise_depth": lambda feed: depthwise(feed(1, 4, 4, 6), 3, 3, 3, 1),
    "wrong_image_size": lambda feed: conv(feed(1, 2, 2, 3), 5, 5, 3, 8, padding="VALID"),
    "wrong_matrix": lambda feed: ops.MatMul(a=feed(3, 6), b=weights(5, 4)),
    "wrong_matrix_rank": lambda feed: ops.MatMul(a=feed(1, 3, 5), b=weights(5, 4)),
    "wrong_addend": lambda feed: tf.matmul(feed(3, 5), weights(5, 4)) + feed(2, 4),
    "wrong_bias": lambda feed: tf.nn.bias_add(tf.matmul(feed(3, 5), weights(5, 4)), feed(1)),
}


def run(graph, fetches, feeds, *, fusion):
    os.environ["TFSMITH_FUSION"] = str(int(fusion))
    config = tf.ConfigProto(intra_op_parallelism_threads=2)
    config.graph_options.rewrite_options.disable_meta_optimizer = True
    metadata = tf.RunMetadata()
    with tf.Session(graph=graph, config=config) as session:
        try:
            session.run(fetches[0], feeds)  # A second call of the session reuses what it packed.
            values = session.run(
                fetches, feeds, tf.RunOptions(output_partition_graphs=True), metadata
            )
        except tf.errors.OpError as error:
            return {"error": type(error).__name__}
    return {
        "shapes": [value.shape for value in values],
        "values": [value.ravel().tolist() for value in values],
        "ops": [node.op for part in metadata.partition_graphs for node in part.node],
    }


def main(plugin):
    tf.load_op_library(plugin)
    tf.disable_control_flow_v2()
    results = {}
    for name, build in CASES.items():
        feeds = Feeds()
        with tf.Graph().as_default() as graph:
            fetches = tf.nest.flatten(build(feeds))
        results[name] = [run(graph, fetches, feeds, fusion=fusion) for fusion in (False, True)]
    json.dump(results, sys.stdout)


if __name__ == "__main__":
    main(sys.argv[1])
