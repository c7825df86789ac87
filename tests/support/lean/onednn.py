"""Usage: onednn.py TYPE... Prints samples of the results and gradients of oneDNN's ops as JSON."""

import json
import sys

import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(0)
IMAGES, VOLUMES = (2, 9, 9, 20), (2, 5, 5, 5, 4)
nn, raw = tf.nn, tf.raw_ops

LAYERS = {
    "conv": (lambda x, w: nn.conv2d(x, w, 1, "SAME"), IMAGES, (3, 3, 20, 24)),
    "conv of pixels": (lambda x, w: nn.conv2d(x, w, 2, "VALID"), (2, 9, 9, 3), (3, 3, 3, 17)),
    "conv 1x1": (lambda x, w: nn.conv2d(x, w, 1, "SAME"), IMAGES, (1, 1, 20, 32)),
    "dilated": (lambda x, w: nn.conv2d(x, w, 1, "SAME", dilations=2), IMAGES, (3, 3, 20, 8)),
    "depthwise": (lambda x, w: nn.depthwise_conv2d(x, w, [1] * 4, "SAME"), IMAGES, (3, 3, 20, 1)),
    "conv3d": (lambda x, w: nn.conv3d(x, w, [1] * 5, "SAME"), VOLUMES, (3, 3, 3, 4, 6)),
    "dense": (lambda x, w, b: tf.tanh(nn.bias_add(x @ w, b)), (33, 70), (70, 50), (50,)),
    "large product": (tf.matmul, (300, 400), (400, 500)),
    "one row": (tf.matmul, (1, 70), (70, 50)),
    "batches": (lambda x, y: tf.einsum("bij,bkj->bik", x, y) @ y, (3, 8, 9), (3, 7, 9)),
    "pools": (lambda x: nn.max_pool(x, 3, 2, "SAME") + nn.avg_pool(x, 3, 2, "SAME"), IMAGES),
    "softmax and swish": (lambda x: 40 * nn.softmax(x * tf.sigmoid(x)), (5, 37)),
    "batch norm": (
        lambda x: tf.compat.v1.nn.fused_batch_norm(x, [2.0] * 20, [1.0] * 20)[0],
        IMAGES,
    ),
}


def with_gradients(layer, inputs):
    with tf.GradientTape() as tape:
        tape.watch(inputs)
        output = layer(*inputs)
        loss = tf.reduce_sum(tf.sin(tf.cast(output, tf.float32) / 8))
    return output, *tape.gradient(loss, inputs)


def quantised(images, filters):
    x = tf.quantization.quantize(tf.abs(images), 0, 4, tf.quint8, "SCALED")
    w = tf.constant(filters, tf.qint8), -4.0, 4.0
    ranges = {"min_input": x[1], "max_input": x[2]}
    window = {"strides": [1] * 4, "padding": "SAME"}
    conv = raw.QuantizedConv2D(
        input=x[0], filter=w[0], min_filter=w[1], max_filter=w[2], **ranges, **window
    )
    pool = raw.QuantizedMaxPool(input=x[0], ksize=[1, 2, 2, 1], **ranges, **window)
    return tf.bitcast(conv[0], tf.int32), tf.bitcast(pool[0], tf.uint8)


def normal(shape, dtype="float32"):
    return tf.cast(RANDOM.normal(size=shape), dtype)


results = {
    f"{name} {dtype}": tf.function(with_gradients)(layer, [normal(x, dtype) for x in shapes])
    for name, (layer, *shapes) in LAYERS.items()
    for dtype in sys.argv[1:]
}
filters = RANDOM.integers(-60, 60, (3, 3, 20, 16), np.int8)
results["int8"] = tf.function(lambda images: quantised(images, filters))(normal(IMAGES))
print(
    json.dumps(
        {
            f"{name} {at}": np.ravel(value).astype(float)[::7].tolist()
            for name, values in results.items()
            for at, value in enumerate(values)
        }
    )
)
