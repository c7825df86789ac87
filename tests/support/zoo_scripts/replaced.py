"""A graph of the stock kernels whose loops a trimmed build replaces, in shapes that are awkward."""

import itertools
import sys
from pathlib import Path

import tensorflow.compat.v1 as tf

tf.disable_v2_behavior()
values = tf.placeholder(tf.float32, [40000], "values")


def given(*shape):
    """Not a constant, so that nothing is folded or packed ahead."""
    count = tf.TensorShape(shape).num_elements()
    return tf.reshape(values[shape[0] : shape[0] + count], shape)


def products():
    for left, right in itertools.product((False, True), repeat=2):
        x, y = (61, 37)[:: -1 if left else 1], (37, 83)[:: -1 if right else 1]
        yield tf.matmul(given(*x), given(*y), left, right)
        yield tf.matmul(given(2, 1, *x), given(3, *y), adjoint_a=left, adjoint_b=right)
    yield tf.matmul(given(3, 1, 1300), given(3, 1300, 1))
    yield tf.matmul(given(5, 1), given(1, 7))
    for equation in ("iij,jk->ik", "ijj,kj->kiik", "ijk,ikl->l"):
        terms = equation.partition("-")[0].split(",")
        yield tf.raw_ops.Einsum(inputs=[given(*[5] * len(t)) for t in terms], equation=equation)


def convolutions():
    x = given(2, 13, 10, 6)
    for padding in ("SAME", "VALID", [[0, 0], [3, 1], [0, 2], [0, 0]]):
        yield tf.nn.conv2d(x, given(3, 4, 6, 19), [2, 3], padding)
        yield tf.nn.conv2d(x, given(2, 3, 6, 5), 1, padding, dilations=[3, 2])
        yield tf.nn.conv2d(x, given(1, 1, 2, 9), 1, padding)
    yield tf.nn.conv2d(x, given(13, 10, 6, 3), 1, "VALID")
    yield tf.nn.conv2d(x, given(1, 1, 6, 3), 4, "SAME")
    yield tf.nn.conv2d_transpose(x, given(3, 3, 7, 6), [2, 26, 19, 7], 2, "SAME")


def moves():
    for order in list(itertools.permutations(range(4)))[1:]:
        yield tf.transpose(given(2, 131, 1, 64), order)
    yield tf.transpose(given(2, 3, 2, 1, 3, 2, 3), [6, 4, 0, 3, 5, 1, 2])
    yield tf.transpose(given(70, 3) > 0)
    x = given(4, 5, 6)
    yield from (x[::-2, 1:4, 5:0:-3], tf.slice(x, [1, 2, 3], [2, 2, 2]), tf.reverse(x, [0, 2]))
    yield from (tf.pad(x, [[1, 0], [0, 2], [3, 1]], constant_values=2), tf.tile(x, [2, 1, 3]))
    yield tf.where_v2(given(5, 1) > 0, x, given(6))
    yield tf.broadcast_to(given(5, 1), [3, 5, 9])
    yield tf.cast(x * 9, tf.int32) - tf.cast(given(4, 1, 6) * 9, tf.int32)
    yield given(3, 1, 4, 1, 21) * given(1, 2, 1, 5, 21)


for family in (products, convolutions, moves):
    for number, result in enumerate(family()):
        tf.identity(result, f"{family.__name__}_{number}")
Path(sys.argv[1], "replaced.pb").write_bytes(
    tf.get_default_graph().as_graph_def().SerializeToString()
)
