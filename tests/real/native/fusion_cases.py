"""Seeded graphs for fusion_runner.py. A third of the seeds feed NaN and infinity."""

import numpy as np
import tensorflow.compat.v1 as tf
from fusion_runner import case

ops = tf.raw_ops
LOOP = {"Enter", "Exit", "Merge", "Switch", "NextIteration", "LoopCond", "Less", "Identity"}


def conv(m, x, *shape, strides=(1, 1), padding="SAME", dilations=(1, 1)):
    weights = m.weights(*shape, scale=np.prod(shape[:3]) ** -0.5)
    return ops.Conv2D(
        input=x, filter=weights, dilations=[1, *dilations, 1], **window(strides, padding)
    )


def depthwise(m, x, *shape, stride=1, padding="SAME"):
    options = window((stride, stride), padding)
    return ops.DepthwiseConv2dNative(input=x, filter=m.weights(*shape), **options)


def transposed(m, x, sizes, *shape, strides=(2, 2), padding="SAME"):
    options = window(strides, padding)
    sizes = m.feed_integers(sizes)
    return ops.Conv2DBackpropInput(
        input_sizes=sizes, filter=m.weights(*shape), out_backprop=x, **options
    )


def window(strides, padding):
    """`padding` is a name, or the amounts above, below, left and right."""
    if isinstance(padding, str):
        return {"strides": [1, *strides, 1], "padding": padding}
    return window(strides, "EXPLICIT") | {"explicit_paddings": [0, 0, *padding, 0, 0]}


def matmul(m, x, depth, columns):
    return ops.MatMul(a=x, b=m.weights(depth, columns, scale=depth**-0.5))


def pad(x, amounts):
    return tf.pad(x, [[0, 0], amounts[:2], amounts[2:], [0, 0]])


def some(m, count, low, high):
    return [m.between(low, high) for _ in range(count)]


def any_padding(m):
    return m.pick("SAME", "VALID", some(m, 4, 0, 3))


def sizes_after(sizes, taps, strides, padding, dilations=(1, 1)):
    sizes, strides = np.array(sizes), np.array(strides)
    if padding == "SAME":
        return list(-(-sizes // strides))
    if padding != "VALID":
        sizes += np.reshape(padding, (2, 2)).sum(1)
    return list(np.maximum((sizes - (np.array(taps) - 1) * dilations - 1) // strides + 1, 0))


def thinned(m, shape):
    """A shape that broadcasts to `shape`."""
    return [m.pick(size, size, 1) for size in shape][m.between(0, len(shape)) :]


ACTIVATIONS = [
    *(tf.nn.relu, tf.nn.relu6, tf.nn.leaky_relu, tf.nn.elu, tf.nn.softplus, tf.sigmoid, tf.tanh),
    lambda x: x * tf.sigmoid(x),
    lambda x: x * tf.nn.relu6(x + 3) * (1 / 6),
    lambda x: x * (tf.nn.relu6(x + 3) / 6),
    lambda x: tf.maximum(tf.minimum(x * 0.2 + 0.5, 1), 0),
    lambda x: 0.5 * x * (1 + tf.erf(x / 2**0.5)),
    lambda x: 0.5 * x * tf.erfc(-x * 0.5**0.5),
    lambda x: 0.5 * x * (1 + tf.tanh(0.7978845608 * (x + 0.044715 * x**3))),
    lambda x: x * tf.tanh(tf.nn.softplus(x)),
]


def epilogue(m, y, *shape, may_grow=True):
    """Some of what follows a layer in real models, all of which it is to absorb."""
    followers = [
        lambda y: ops.BiasAdd(value=y, bias=m.weights(shape[-1])) if len(shape) > 1 else y,
        lambda y: m.fresh(*shape) + y,
        lambda y: tf.identity(y) + m.feed(*shape),
        lambda y: m.pick(tf.nn.relu, tf.nn.relu6)(y),
        lambda y: m.pick(*ACTIVATIONS)(y),
        lambda y: y * m.weights(*thinned(m, shape)),
        lambda y: m.fresh(*thinned(m, shape)) + y,
    ]
    for follower in followers:
        y = follower(y) if m.one_in(3) else y
    if m.one_in(8):  # A residual that is read again, and so must not be overwritten.
        residual = m.fresh(*shape)
        y = tf.nn.relu(y + residual) - residual
    return y + m.feed(2, *[1] * len(shape)) if m.one_in(12) and may_grow else y


# Convolutions


@case("_Conv2D", seeds=60)
def convolutions(m):
    batch, sizes, taps = m.between(1, 2), some(m, 2, 3, 14), some(m, 2, 1, 4)
    strides, padding = some(m, 2, 1, 3), any_padding(m)
    dilations = some(m, 2, 1, 2) if m.one_in(4) else (1, 1)
    depth, columns = m.pick(1, 3, m.between(2, 40)), m.between(1, 80)
    x = m.feed(batch, *sizes, depth)
    y = conv(m, x, *taps, depth, columns, strides=strides, padding=padding, dilations=dilations)
    return epilogue(m, y, batch, *sizes_after(sizes, taps, strides, padding, dilations), columns)


@case("_Conv2D", seeds=18)
def pointwise_convolutions(m):
    shape, depth, columns = (m.between(1, 2), *some(m, 2, 1, 24)), *some(m, 2, 1, 200)
    return epilogue(m, conv(m, m.feed(*shape, depth), 1, 1, depth, columns), *shape, columns)


@case("_Conv2D", seeds=24)
def groups(m):
    shape, count = (m.between(1, 2), *some(m, 2, 3, 12)), m.between(2, 20)
    depth, columns = m.pick(1, m.between(2, 9)), count * m.between(1, 9)
    dilations = some(m, 2, 1, 2)
    y = conv(
        m, m.feed(*shape, count * depth), *some(m, 2, 1, 5), depth, columns, dilations=dilations
    )
    return epilogue(m, y, *shape, columns)


@case("_Conv2D", seeds=24)
def concatenated_and_padded_inputs(m):
    sizes, amounts, taps = some(m, 2, 3, 20), some(m, 4, 0, 2), m.pick((1, 1), (3, 3), (2, 3))
    count = m.pick(1, 1, 2)
    parts = [count * depth for depth in (m.between(1, 20), *some(m, m.between(1, 3), 0, 20))]
    x = tf.concat([m.feed(1, *sizes, part) for part in m.random.permutation(parts)], m.pick(3, -1))
    columns = count * m.between(1, 40)
    y = conv(m, pad(x, amounts), *taps, sum(parts) // count, columns, padding="VALID")
    return epilogue(m, y, 1, *sizes_after(sizes, taps, (1, 1), amounts), columns)


@case("_Conv2D", seeds=12)
def convolutions_of_several_passes(m):
    taps, depth = m.pick((1, 1153), (1, 2500), (3, 128), (3, 129), (3, 400), (2, 1200), (11, 15))
    shape, columns = (1, *some(m, 2, 2, 7)), m.between(1, 70)
    y = conv(m, m.feed(*shape, depth), taps, taps, depth, columns) + m.fresh(*shape, columns)
    return epilogue(m, y, *shape, columns)


@case("_Conv2D", seeds=30)
def winograd_and_its_fall_back(m):
    batch, sizes, padding = m.between(1, 3), some(m, 2, 15, 34), any_padding(m)
    depth, columns = m.between(8, 40), m.between(8, 140)
    y = conv(m, m.feed(batch, *sizes, depth), 3, 3, depth, columns, padding=padding)
    return epilogue(m, y, batch, *sizes_after(sizes, (3, 3), (1, 1), padding), columns)


@case("_Conv2D _Conv2D")
def the_input_is_also_the_residual(m):
    x, y = m.fresh(1, 9, 9, 20), m.fresh(1, 20, 20, 20)
    return [conv(m, x, 3, 3, 20, 20) + x, conv(m, y, 3, 3, 20, 20) + y]


@case("_Depthwise", seeds=48)
def depthwise_convolutions(m):
    batch, sizes, taps = (
        m.between(1, 2),
        some(m, 2, 6, 22),
        [m.between(1, 5), m.pick(1, 2, 3, 5, 7)],
    )
    depth, multiplier, stride = m.between(1, 70), m.pick(1, 1, 2, 3), m.pick(1, 1, 2, 2, 3)
    x, padding = m.feed(batch, *sizes, depth), any_padding(m)
    sizes = sizes_after(sizes, taps, (stride, stride), padding)
    if not isinstance(padding, str) and m.one_in(2):
        x, padding = pad(x, padding), "VALID"
    y = depthwise(m, x, *taps, depth, multiplier, stride=stride, padding=padding)
    return epilogue(m, y, batch, *sizes, depth * multiplier)


@case("_ConvDepthwise", seeds=24)
def a_convolution_and_the_depthwise_after_it(m):
    """Large images are streamed. Those just large enough are streamed on one thread only."""
    batch, width, columns = m.between(1, 3), m.pick(3, 17, 50), m.between(40, 100)
    floats = m.pick(10_000, 140_000, 140_000, 280_000)
    sizes, depth, taps = (
        [floats // (batch * width * columns) + 5, width],
        m.between(1, 7),
        m.pick(1, 3),
    )
    shape = (batch, *sizes, columns)
    y = conv(m, m.feed(batch, *sizes, depth), taps, taps, depth, columns)
    y = y + m.fresh(*shape) + m.weights(columns) if m.seed % 4 == 0 else y
    y = epilogue(m, y, *shape, may_grow=False)
    taps, stride, padding, multiplier = (
        m.pick(1, 3, 5),
        m.between(1, 2),
        any_padding(m),
        m.pick(1, 1, 1, 2),
    )
    padding = "SAME" if taps > width else padding
    y = depthwise(m, y, taps, taps, columns, multiplier, stride=stride, padding=padding)
    sizes = sizes_after(sizes, (taps, taps), (stride, stride), padding)
    return epilogue(m, y, batch, *sizes, columns * multiplier)


@case("_TransposedConv", seeds=36)
def transposed_convolutions(m):
    batch, sizes, strides = m.between(1, 2), some(m, 2, 5, 18), some(m, 2, 1, 3)
    taps, padding = [stride + m.between(0, 3) for stride in strides], any_padding(m)
    depth, columns = some(m, 2, 1, 40)
    x = m.feed(batch, *sizes_after(sizes, taps, strides, padding), depth)
    given = sizes if m.one_in(4) else [batch, *sizes, columns]
    y = transposed(m, x, given, *taps, columns, depth, strides=strides, padding=padding)
    return epilogue(m, y, batch, *sizes, columns)


# Pooling, resizing and means


@case("_Pool", seeds=36)
def pooling(m):
    sizes, taps, strides = some(m, 2, 4, 24), some(m, 2, 1, 5), some(m, 2, 1, 3)
    batch, depth, padding = m.between(1, 2), m.between(1, 70), m.pick("SAME", "VALID")
    x, pool = m.feed(batch, *sizes, depth), m.pick(tf.nn.max_pool, tf.nn.avg_pool)
    amounts = padding
    if pool is tf.nn.max_pool and padding == "VALID" and m.one_in(2):
        x = pad(x, amounts := some(m, 4, 0, 2))
    y = pool(x, [1, *taps, 1], [1, *strides, 1], padding)
    return epilogue(m, y, batch, *sizes_after(sizes, taps, strides, amounts), depth)


@case("_Resize", seeds=36)
def resizing(m):
    batch, sizes, depth = m.between(1, 2), some(m, 2, 1, 20), m.pick(1, 3, m.between(2, 40))
    wanted = m.pick(sizes, [2 * size for size in sizes], some(m, 2, 1, 45), some(m, 2, 1, 45))
    how = m.pick({}, {"align_corners": True}, {"half_pixel_centers": True})
    resize = m.pick(ops.ResizeBilinear, ops.ResizeNearestNeighbor)
    y = resize(images=m.feed(batch, *sizes, depth), size=wanted, **how)
    return epilogue(m, y, batch, *wanted, depth)


@case("_Resize", seeds=18)
def tiles(m):
    shape = some(m, m.between(1, 5), 1, 5)
    shape[-1] = m.pick(0, 1, 3, 16, 37)
    return ops.Tile(input=m.feed(*shape), multiples=[m.pick(1, 1, 2, 4) for _ in shape])


@case("_Elementwise", seeds=18)
def short_rows(m):
    shape = [m.between(1, 3), m.pick(7, 8, 96), m.between(2, 32)]
    return (m.fresh(*shape) - m.feed(shape[-1])) * m.feed(*thinned(m, shape)) + m.feed(1)


@case("_Mean", seeds=30)
def sums_and_means(m):
    shape = some(m, m.between(1, 4), 1, 20)
    shape[m.between(0, len(shape) - 1)] = m.pick(0, 1, 70, 300)
    first = m.between(0, len(shape) - 1)
    axes = m.random.permutation(range(first, m.between(first + 1, len(shape))))
    axes = (axes - m.pick(0, len(shape))).astype(m.pick(np.int32, np.int64))
    keeps = len(axes) > 1 and m.one_in(2)
    return m.pick(ops.Sum, ops.Mean)(input=m.feed(*shape), axis=axes, keep_dims=keeps)


@case("_Mean _Normalize")
def long_sums_do_not_drift(m):
    x = m.feed(value=np.full((1, 3 << 20), 1.1, np.float32))
    return [tf.reduce_mean(x, 1), tf.reduce_mean(x, 1, True)]


# Products


@case("_Dense", seeds=42)
def dense(m):
    depth, columns = m.pick(m.between(1, 90), m.between(1, 90), 1300), m.between(1, 150)
    rows, flips = some(m, m.between(1, 3), 1, m.pick(2, 9)), m.one_in(3)
    weights = m.weights(*(depth, columns)[:: -1 if flips else 1], scale=depth**-0.5)
    if len(rows) == 1:
        rows[0] *= m.pick(1, 30)
        y = ops.MatMul(a=m.feed(*rows, depth), b=weights, transpose_b=flips)
    else:
        y = ops.BatchMatMulV2(x=m.feed(*rows, depth), y=weights, adj_y=flips)
    return epilogue(m, y, *rows, columns)


def shapes_of(m, equation, most=9):
    sizes = dict(zip("abcdefgh", some(m, 8, 1, most), strict=True))
    terms = equation.replace("...", "gh").replace("->", ",").split(",")
    return [[sizes[label] for label in term] for term in terms]


@case("_Dense", seeds=21)
def dense_as_einsum(m):
    equations = "abc,cde->abde abcd,cde->abe ...c,cd->...d ab,b->a a,ab->b a,a-> ab,bc->ac"
    equation = equations.split()[m.seed % 7]
    left, right, result = shapes_of(m, equation)
    y = ops.Einsum(inputs=[m.feed(*left), m.weights(*right)], equation=equation)
    return epilogue(m, y, *result)


def shuffled(m, *shape):
    """A tensor of this shape, which some Transposes may have made."""
    if m.one_in(2) or len(shape) < 2:
        return m.feed(*shape)
    order = m.random.permutation(len(shape))
    return ops.Transpose(x=shuffled(m, *np.array(shape)[np.argsort(order)]), perm=order)


def reordered(m, y, rank):
    if m.one_in(2):
        return y
    return ops.Transpose(x=y, perm=[*m.random.permutation(rank - 1), rank - 1])


def product(m, left, right_batch, depth, columns, flips_left=False):
    flips = m.one_in(2)
    right = shuffled(m, *right_batch, *(depth, columns)[:: -1 if flips else 1])
    return ops.BatchMatMulV2(x=left, y=right, adj_x=flips_left, adj_y=flips)


@case("_MatMul", seeds=42)
def batched_products(m):
    batch, flips = some(m, m.between(0, 3), 1, 3), m.one_in(3)
    rows, depth, columns = (m.pick(1, m.between(2, 20), m.between(20, 110)) for _ in range(3))
    batches = [[m.pick(size, size, 1) for size in batch], thinned(m, batch)][:: m.pick(1, -1)]
    left = shuffled(m, *batches[0], *(rows, depth)[:: -1 if flips else 1])
    return reordered(m, product(m, left, batches[1], depth, columns, flips), len(batch) + 2)


@case("_MatMul", seeds=8)
def single_products(m):
    rows, depth, columns = some(m, 3, 1, 130)
    flips = {"transpose_a": bool(m.seed & 1), "transpose_b": bool(m.seed & 2)}
    left = shuffled(m, *(rows, depth)[:: -1 if flips["transpose_a"] else 1])
    right = shuffled(m, *(depth, columns)[:: -1 if flips["transpose_b"] else 1])
    return ops.MatMul(a=left, b=right, **flips)


@case("_MatMul", seeds=42)
def einsums(m):
    shared, own, other = "ab"[: m.between(0, 2)], "cd"[: m.between(0, 2)], "e"[: m.between(0, 1)]
    left, right, result = (
        "".join(m.random.permutation(list(term)))
        for term in (shared + own + "g", shared + other + "gf", shared + own + other)
    )
    equation = ",".join([left, right][:: m.pick(1, -1)]) + f"->{result}f"
    *operands, _ = shapes_of(m, equation)
    y = ops.Einsum(inputs=[shuffled(m, *shape) for shape in operands], equation=equation)
    return reordered(m, y, len(result) + 1)


def selected(m, x, shape, other):
    mask = m.feed_as(tf.bool, m.random.random(thinned(m, shape)) < 0.6)
    return m.pick(tf.where_v2(mask, x, other), tf.where_v2(mask, other, x))


def weighted(m, scores, shape):
    """Scores, scaled and masked in one of the ways that exporters have, and their softmax."""
    scores = m.pick(scores, scores * 0.25, scores / 3, tf.tanh(scores * 0.1) * 10)
    mask = np.asarray(m.random.random(thinned(m, shape)) < 0.8, np.float32)
    if m.one_in(2):
        scores += m.feed(value=np.where(mask, 0, m.pick(-1e9, -np.inf)))
    elif m.one_in(2):
        scores += m.feed(*thinned(m, shape))
    elif m.one_in(2):
        scores = selected(m, scores, shape, -1e9)
    weights = ops.Softmax(logits=scores)
    return m.pick(weights, tf.identity(weights), weights * m.feed(value=mask))


@case("_Attention", seeds=48)
def attention(m):
    batch = some(m, m.between(0, 3), 1, 3)
    queries, keys = (m.pick(1, m.between(2, 20), m.between(20, 120)) for _ in range(2))
    depth, width = some(m, 2, 1, 40)
    # Grouped heads share their keys and values.
    scores = product(m, shuffled(m, *batch, queries, depth), thinned(m, batch), depth, keys)
    y = product(m, weighted(m, scores, [*batch, queries, keys]), thinned(m, batch), keys, width)
    return reordered(m, y, len(batch) + 2)


@case("_Attention", seeds=18)
def attention_as_keras_writes_it(m):
    batch, heads, (queries, keys, depth) = m.between(1, 2), m.between(1, 4), some(m, 3, 1, 60)
    key, value = (m.feed(batch, keys, heads, depth) for _ in range(2))
    scores = tf.einsum("aecd,abcd->acbe", key, m.feed(batch, queries, heads, depth))
    return tf.einsum("acbe,aecd->abcd", weighted(m, scores, [batch, heads, queries, keys]), value)


@case("_Attention", seeds=6)
def attention_that_broadcasts_its_scores(m):
    scores = ops.BatchMatMulV2(x=m.feed(1, 5, 4), y=m.feed(1, 4, 7))
    mask, values = [((3, 1, 7), (7, 2)), ((7,), (3, 7, 2)), ((2, 1, 5, 1), (3, 7, 2))][m.seed % 3]
    return ops.BatchMatMulV2(x=ops.Softmax(logits=scores + m.feed(*mask)), y=m.feed(*values))


@case("_Attention _Elementwise")
def attention_with_a_computed_mask(m):
    mask = m.feed(value=np.float32([[[1, 1, 0]], [[1, 0, 0]]]))
    scores = tf.matmul(m.feed(2, 3, 4), m.feed(2, 4, 3)) + (1 - mask) * np.finfo(np.float32).min
    return tf.matmul(tf.nn.softmax(scores), m.feed(2, 3, 4))


@case("_Attention", seeds=18)
def attention_with_a_boolean_mask(m):
    shape = [m.between(1, 2), m.between(1, 3), *some(m, 2, 1, 70)]
    mask = tf.placeholder(tf.bool)
    m.feeds[mask] = m.random.random(thinned(m, shape)) < 0.7
    scores = tf.matmul(m.feed(*shape[:3], 5), m.feed(*shape[:2], 5, shape[3])) * 0.25
    chosen, other = m.pick((scores, -2e38), (-1e9, scores))
    weights = ops.Softmax(logits=ops.SelectV2(condition=mask, t=chosen, e=other))
    return tf.matmul(weights, m.feed(*shape[:2], shape[3], 9))


# Formulas

# Each keeps its result moderate and its slope gentle, so that one tolerance suits any graph.
OF_ONE = [
    *(tf.identity, tf.stop_gradient, tf.negative, tf.abs, tf.nn.relu, tf.nn.relu6, tf.nn.elu),
    *(tf.nn.softplus, tf.sigmoid, tf.tanh, tf.erf, tf.erfc),
    lambda x: tf.nn.leaky_relu(x, 1.5),
    lambda x: tf.exp(-tf.square(x)),
    lambda x: tf.sqrt(x**2 + 1),
    lambda x: tf.rsqrt(tf.abs(x) + 0.5),
    lambda x: tf.reciprocal(1 + x * x),
    lambda x: tf.tanh(x) ** 3,
    *(lambda x: x * 0.5, lambda x: -1.25 * x, lambda x: x * 1, lambda x: x / 3),
    *(lambda x: x + 0.75, lambda x: 2 - x, lambda x: x - 0.5),
    *(lambda x: tf.maximum(x, -0.5), lambda x: tf.minimum(0.5, x)),
]
OF_TWO = [
    *(tf.add, tf.subtract, tf.multiply, tf.multiply, tf.maximum, tf.minimum),
    lambda x, y: x / (tf.abs(y) + 1),
    lambda x, y: tf.squared_difference(tf.tanh(x), tf.tanh(y)),
]


def formula(m, shape, reduces):
    """Every node leads to the result, and some have several readers."""
    values = [m.fresh(*shape), *(m.fresh(*thinned(m, shape)) for _ in range(m.between(0, 3)))]
    ranks = {value: np.ndim(m.feeds[value.op.inputs[0]]) for value in values}
    unread = list(values)

    def add(function, *operands):
        made = function(*operands)
        ranks[made] = max(ranks[operand] for operand in operands)
        unread[:] = [*(value for value in unread if value not in operands), made]
        values.append(made)

    for _ in range(m.between(2, 7)):
        x = m.pick(values[-1], m.pick(*values))
        if reduces and ranks[x] > 0 and m.one_in(3):
            axis = m.pick(-1, ranks[x] - 1, m.between(-ranks[x], ranks[x] - 1))
            mean = lambda x: tf.reduce_mean(x, axis, True)  # noqa: B023, E731
            total = lambda x: tf.reduce_sum(x, axis, True) * 0.01  # noqa: B023, E731
            add(m.pick(mean, total, lambda x: ops.Softmax(logits=x)), x)
        elif m.one_in(2):
            add(m.pick(*OF_ONE), x)
        else:
            add(m.pick(*OF_TWO), x, m.pick(*values))
    while len(unread) > 1:
        add(m.pick(*OF_TWO[:6]), *unread[:2])
    return unread[0] * m.fresh(*thinned(m, shape))


def any_shape(m):
    shape = some(m, m.between(1, 4), 1, 5)
    shape[m.pick(-1, -1, 0)] = m.pick(1, 16, m.between(2, 70), m.between(70, 1500))
    return shape


@case("_Elementwise", seeds=90)
def formulas(m):
    return formula(m, any_shape(m), reduces=False)


@case("_Normalize", seeds=90)
def formulas_with_reductions(m):
    y = formula(m, any_shape(m), reduces=True)
    if not any(op.type in ("Mean", "Sum", "Softmax") for op in m.graph.get_operations()):
        y = tf.reduce_mean(y, -1, True)
    return y


@case("_Elementwise", seeds=18)
def selections(m):
    shape = any_shape(m)
    x = m.pick(tf.identity, tf.tanh)(m.fresh(*m.pick(shape, thinned(m, shape))))
    return selected(m, x, shape, m.pick(0.0, 2.5, -np.inf, np.nan)) * 2


@case("_Elementwise _Elementwise _Elementwise")
def a_formula_too_long_for_one_program(m):
    y = m.feed(3, 20)
    for _ in range(40):
        y = tf.tanh(y + m.feed(20))
    return y


@case("_Elementwise", seeds=len(ACTIVATIONS))
def activations(m):
    values = np.append(np.linspace(-12, 12, 999), [np.nan, np.inf, -np.inf]).astype(np.float32)
    m.tolerance = (1e-6, 2e-7)
    return ACTIVATIONS[m.seed % len(ACTIVATIONS)](m.feed(value=values))


FUNCTIONS = "Abs Square Sqrt Rsqrt Reciprocal Exp Sigmoid Tanh Erf Erfc Elu Softplus Neg Relu Relu6"


@case("_Elementwise", seeds=len(FUNCTIONS.split()))
def functions_over_their_whole_range(m):
    """Beside zero, TensorFlow's own are less exact. arithmetic_check.cc holds ours to libm."""
    name = FUNCTIONS.split()[m.seed % len(FUNCTIONS.split())]
    sizes = np.concatenate(
        [[0, np.inf], np.geomspace(2e-38, 3e38, 4000), np.linspace(0, 120, 4000)]
    )
    x = m.feed(value=np.concatenate([[np.nan], sizes, -sizes]).astype(np.float32))
    m.tolerance = (1e-5, 0 if name in ("Square", "Sqrt", "Rsqrt", "Reciprocal", "Exp") else 3e-7)
    m.scale = 1
    return m.graph.create_op(name, [x], [tf.float32]).outputs[0]


@case(seeds=8)
def functions_of_two_on_special_values(m):
    names = ["Add", "AddV2", "Sub", "Mul", "RealDiv", "Maximum", "Minimum", "SquaredDifference"]
    special = np.float32([np.nan, np.inf, -np.inf, 0, -0.0, 1, -2.5, 3e38])
    function, x = getattr(ops, names[m.seed % 8]), m.feed(value=special)
    pairs = [(x, m.feed(value=special[:, None]))]
    pairs += [pair for scalar in special for pair in ((x, scalar), (tf.constant(scalar), x))]
    m.tolerance, m.expected = (1e-6, 0), ["_Elementwise"] * len(pairs)
    return [-function(x=a, y=b) for a, b in pairs]


@case("_Normalize", seeds=24)
def normalisations(m):
    shape = [*some(m, m.between(1, 2), 2, 9), m.pick(16, m.between(5, 100), 768, 5000)]
    x, gamma, beta = m.fresh(*shape), m.weights(shape[-1]), m.weights(shape[-1])
    x = x + m.fresh(*shape) if m.one_in(2) else x
    mean = tf.reduce_mean(x, m.pick(-1, len(shape) - 1), True)
    if m.seed % 4 == 0:  # Keras 2
        variance = tf.reduce_mean(tf.squared_difference(x, tf.stop_gradient(mean)), -1, True)
        return tf.nn.batch_normalization(x, mean, variance, beta, gamma, 1e-5)
    if m.seed % 4 == 1:  # Keras 3
        variance = tf.maximum(tf.reduce_mean(tf.square(x), -1, True) - tf.square(mean), 0)
        inverse = tf.rsqrt(variance + 1e-3) * gamma
        return x * inverse + (-mean * inverse + beta)
    if m.seed % 4 == 2:  # From PyTorch
        centred = x - mean
        return centred / tf.sqrt(tf.reduce_mean(centred**2, -1, True) + 1e-5) * gamma + beta
    return x * tf.rsqrt(tf.reduce_mean(x * x, -1, True) + 1e-6) * gamma


# Empty tensors


POOL = {"ksize": [1, 3, 3, 1], "strides": [1, 2, 2, 1]}
EMPTY = [
    ("_Conv2D", lambda m: tf.nn.relu(conv(m, m.feed(0, 4, 4, 3), 3, 3, 3, 8) + m.weights(8))),
    ("_Conv2D", lambda m: conv(m, m.feed(1, 0, 4, 3), 3, 3, 3, 8)),
    ("_Conv2D", lambda m: conv(m, m.feed(1, 2, 4, 3), 3, 3, 3, 8, padding="VALID")),
    ("_Conv2D", lambda m: conv(m, m.feed(1, 4, 0, 3), 3, 3, 3, 8, padding=[0, 0, 2, 2]) + 1),
    ("_Conv2D", lambda m: conv(m, m.feed(1, 4, 4, 3), 3, 3, 3, 8) + m.feed(0, 1, 1, 1, 1)),
    ("_Depthwise", lambda m: depthwise(m, m.feed(0, 4, 4, 3), 3, 3, 3, 2)),
    (
        "_Depthwise",
        lambda m: depthwise(m, pad(m.feed(1, 0, 0, 3), [2] * 4), 3, 3, 3, 2, padding="VALID"),
    ),
    ("_TransposedConv", lambda m: transposed(m, m.feed(0, 2, 2, 3), [0, 4, 4, 5], 3, 3, 5, 3)),
    ("_TransposedConv", lambda m: transposed(m, m.feed(1, 1, 1, 3), [1, 1, 1, 5], 3, 3, 5, 3)),
    ("_Pool", lambda m: ops.MaxPool(input=m.feed(0, 4, 4, 3), padding="SAME", **POOL)),
    ("_Pool", lambda m: ops.AvgPool(value=m.feed(0, 4, 4, 3), padding="VALID", **POOL)),
    ("_Resize", lambda m: ops.ResizeBilinear(images=m.feed(0, 4, 4, 3), size=[2, 9])),
    ("_Dense", lambda m: matmul(m, m.feed(0, 5), 5, 2)),
    ("_MatMul", lambda m: tf.matmul(m.feed(3, 0), m.feed(0, 2))),
    ("_MatMul", lambda m: tf.matmul(m.feed(0, 3, 4), m.feed(1, 4, 2))),
    ("_Normalize", lambda m: tf.reduce_mean(tf.tanh(m.feed(3, 0)), -1, True) + m.feed(3, 4)),
    ("_Normalize", lambda m: tf.reduce_sum(tf.tanh(m.feed(0, 3)), 0, True) + m.feed(2, 3)),
    ("_Normalize", lambda m: ops.Softmax(logits=m.feed(2, 0))),
    ("_Elementwise", lambda m: tf.tanh(m.feed(1, 3)) * m.feed(0, 1)),
    ("_Elementwise", lambda m: tf.tanh(m.feed()) * m.feed()),
    *(
        ("_Attention", lambda m, sizes=sizes: plain_attention(m, *sizes))
        for sizes in np.where(np.eye(5), 0, 3)
    ),
]


def plain_attention(m, batch, queries, depth, keys, width):
    scores = tf.matmul(m.feed(batch, queries, depth), m.feed(batch, depth, keys))
    return tf.matmul(ops.Softmax(logits=scores), m.feed(batch, keys, width))


@case(seeds=len(EMPTY))
def empty_tensors(m):
    op, build = EMPTY[m.seed % len(EMPTY)]
    m.expected = [op]
    return build(m)


# Feeds, fetches and control flow


@case("_Conv2D _Elementwise")
def an_inner_node_is_fetched(m):
    y = conv(m, m.feed(1, 4, 4, 3), 3, 3, 3, 8)
    return [y, tf.nn.relu(y + m.weights(8))]


@case("Pad ConcatV2 Transpose _Conv2D _MatMul")
def absorbed_nodes_are_fetched(m):
    joined = tf.concat([m.feed(1, 4, 4, 3), m.feed(1, 4, 4, 2)], 3)
    padded, flipped = pad(joined, [1] * 4), tf.transpose(m.feed(3, 5), [1, 0])
    y = conv(m, padded, 3, 3, 5, 8, padding="VALID")
    return [y, joined, padded, flipped, tf.matmul(flipped, m.feed(3, 2))]


@case("_Dense _Elementwise Identity")
def an_inner_node_is_only_a_target(m):
    y = matmul(m, m.feed(3, 5), 5, 4)
    return [tf.identity(y), tf.nn.relu(y).op]


@case("_Dense _Elementwise Identity")
def an_earlier_node_is_only_a_target(m):
    y = matmul(m, m.feed(3, 5), 5, 4)
    return [tf.nn.relu(y).op, tf.identity(y)]


@case("_Elementwise")
def an_inner_node_is_fed(m):
    y = matmul(m, m.feed(3, 5), 5, 4)
    m.feeds[y] = m.weights(3, 4)
    return tf.nn.relu(y + m.weights(4))


@case("_MatMul _Elementwise")
def constants_are_fed(m):
    weights, scale = tf.constant(m.weights(5, 4)), tf.constant(2.0)
    m.feeds |= {weights: m.weights(5, 4), scale: 3}
    return ops.MatMul(a=m.feed(3, 5), b=weights) * scale


@case("_Dense _Dense _Dense")
def shared_and_filled_weights(m):
    weights = tf.constant(m.weights(5, 5))
    y = tf.matmul(tf.matmul(m.feed(5, 5), weights), weights, transpose_b=True) * weights
    return [tf.matmul(y, tf.constant(0.5, shape=[5, 3])), weights]


@case("_Dense _Dense")
def a_feed_is_not_overwritten(m):
    x, residual = m.feed(4, 4), m.feed(4, 4)
    return [matmul(m, x, 4, 4) + residual, matmul(m, residual, 4, 4) + x, x, residual]


@case("_Conv2D")
def constants_of_one_name_differ_between_calls(m):
    """Grappler moves each call's factor into the weights, under a name made from the Conv2D's."""
    x, run = tf.placeholder(tf.float32, [1, 4, 4, 3]), m.run
    m.feeds[x], m.uses_grappler = m.weights(1, 4, 4, 3), True
    y = conv(m, x, 3, 3, 3, 8)
    first, second = (tf.tanh(y * m.weights(8)) for _ in range(2))
    m.run = lambda session, fetches: run(session, [first]) and run(session, fetches)
    return second


@case()
def a_partial_run(m):
    x, late = m.feed(3, 5), m.feed(3, 4)
    first = tf.nn.relu(matmul(m, x, 5, 4))
    second = tf.tanh(matmul(m, first, 4, 4) + late)

    def run_in_parts(session, _):
        handle = session.partial_run_setup([first, second], [x, late])
        steps = ((first, x), (second, late))
        values = [session.partial_run(handle, y, {fed: m.feeds[fed]}) for y, fed in steps]
        return values, tf.RunMetadata()

    m.run = run_in_parts
    return second


@case("_Dense _Dense _Elementwise AddV2", seeds=4)
def a_loop(m):
    outer, scale, x = tf.constant(m.weights(5, 5)), tf.constant(0.5), m.feed(2, 5)
    m.ignored = LOOP

    def step(index, state, total):
        state = tf.tanh(matmul(m, tf.matmul(state, outer) * scale + x, 5, 5))
        return index + 1, state, total + state * scale

    count = m.feed_integers(m.seed % 4)
    return tf.while_loop(lambda index, *_: index < count, step, (0, m.fresh(2, 5), x))[1:]


@case("_Dense _Dense", seeds=4)
def a_dead_branch(m):
    """The branch that is not taken would fail, if it ran."""
    x, takes_first = m.feed(2, 5), m.seed % 2
    m.ignored = LOOP
    first = lambda: matmul(m, x, 6 - takes_first, 3) * 2  # noqa: E731
    second = lambda: tf.nn.relu(matmul(m, x, 5 + takes_first, 3))  # noqa: E731
    return tf.cond(m.feed_integers(takes_first) < 1, second, first)


@case("_Dense _Elementwise", seeds=2)
def only_a_constant_ties_a_node_to_its_branch(m):
    x = m.feed(2, 5)
    m.ignored = LOOP
    pivots = ops.Switch(data=0, pred=m.feed_integers(m.seed % 2) < 1)
    with tf.control_dependencies([tf.identity(pivots[0])]):
        weights = tf.constant(m.weights(5, 5))
    with tf.control_dependencies([tf.identity(pivots[1])]):
        scale = tf.constant(2.0)
    return ops.Merge(inputs=[tf.matmul(x, weights), x * scale])


@case("_MatMul _Elementwise _Dense", seeds=4)
def loops_in_a_branch_in_a_loop(m):
    weights, x = tf.constant(m.weights(5, 5)), m.feed(2, 5)
    m.ignored = LOOP | {"AddV2"}

    def repeat(count, step, state):
        body = lambda index, state: (index + 1, step(index, state))  # noqa: E731
        return tf.while_loop(lambda index, _: index < count, body, (0, state))[1]

    def either(index, state):
        inner = lambda: repeat(2, lambda _, y: tf.tanh(tf.matmul(y, weights)), state)  # noqa: E731
        return tf.cond(index < 2, inner, lambda: matmul(m, state, 5, 5) * 0.5 + x)

    return repeat(m.feed_integers(m.seed % 4 + 1), either, x)


@case("PartitionedCall PartitionedCall")
def functions_whose_constants_have_one_name(m):
    x = m.feed(3, 5)
    return [
        tf.function(lambda x: tf.tanh(matmul(m, x, 5, 4)), autograph=False)(x) for _ in range(2)
    ]


@case("_Dense")
def with_the_optimiser_on(m):
    m.options = {"opt_level": tf.OptimizerOptions.L1}
    folded = tf.tanh(ops.MatMul(a=m.weights(3, 5), b=m.weights(5, 4)) * 2)
    return matmul(m, m.feed(3, 5), 5, 4) + folded


IMAGES = (1, 6, 6, 4)
UNFUSED = [
    (
        "Pad _Conv2D",
        lambda m: conv(
            m, tf.pad(m.feed(*IMAGES), [[0, 0]] * 3 + [[1, 0]]), 1, 1, 5, 2, padding="VALID"
        ),
    ),
    ("Pad _Conv2D", lambda m: conv(m, pad(m.feed(*IMAGES), [1] * 4), 3, 3, 4, 2, strides=(2, 2))),
    ("Pad _Pool", lambda m: tf.nn.avg_pool(pad(m.feed(*IMAGES), [1] * 4), 3, 1, "VALID")),
    ("ConcatV2 _Conv2D", lambda m: conv(m, tf.concat([m.feed(*IMAGES)] * 2, 1), 3, 3, 4, 2)),
    ("Conv2D", lambda m: tf.nn.conv2d(m.feed(*IMAGES), m.feed(3, 3, 4, 2), 1, "SAME")),
    ("Conv2DBackpropInput", lambda m: transposed(m, m.feed(1, 3, 3, 2), IMAGES, 1, 1, 4, 2)),
    ("MaxPool", lambda m: tf.nn.max_pool(m.feed(*IMAGES), [1, 1, 1, 2], [1, 1, 1, 2], "VALID")),
    ("Mean", lambda m: tf.reduce_mean(m.feed(*IMAGES), [0, 2])),
    ("Mean", lambda m: tf.reduce_mean(m.feed(*IMAGES), [2, -1])),
    ("BiasAdd", lambda m: tf.nn.bias_add(m.feed(*IMAGES), m.weights(6), "NCHW")),
    ("SelectV2", lambda m: tf.where_v2(m.feed_as(tf.bool, [1, 0]), m.feed(2), m.feed(2))),
    ("Tile", lambda m: tf.tile(m.feed(2, 3), [0, 2])),
    ("Pow", lambda m: m.feed(3, 5) ** 4),
    ("Cast BatchMatMulV2", lambda m: tf.matmul(tf.cast(m.feed(3, 5), tf.float64), np.ones((5, 4)))),
    ("MatMul", lambda m: ops.MatMul(a=m.weights(3, 5), b=m.weights(5, 4))),
    ("_MatMul Transpose", lambda m: tf.transpose(tf.matmul(m.feed(3, 5), m.feed(5, 4)), [1, 0])),
    *(
        (
            "Einsum",
            lambda m, text=text: ops.Einsum(inputs=[m.feed(3, 3), m.feed(3, 3)], equation=text),
        )
        for text in ("ab,ab->ab", "ab,ab->", "aa,ab->b", "ab,bc->c", "...b,bc->...c", "ab,ba->a")
    ),
]


@case(seeds=len(UNFUSED))
def left_to_tensorflow(m):
    expected, build = UNFUSED[m.seed % len(UNFUSED)]
    m.expected = expected.split()
    return build(m)


# Errors


def after_a_failure(m, build, *arguments):
    with tf.control_dependencies([tf.Assert(m.feed(value=0) > 0, ["no"])]):
        return build(*arguments)


WRONG = [
    lambda m: after_a_failure(m, tf.nn.relu, matmul(m, m.feed(3, 5), 5, 4)),
    lambda m: m.feed(3) * after_a_failure(m, tf.constant, 2.0),
    lambda m: tf.matmul(
        m.feed(3, 5), after_a_failure(m, tf.identity, tf.constant(m.weights(5, 4)))
    ),
    lambda m: conv(
        m, after_a_failure(m, pad, m.feed(1, 4, 4, 3), [1] * 4), 3, 3, 3, 8, padding="VALID"
    ),
    lambda m: conv(m, after_a_failure(m, tf.concat, [m.feed(1, 4, 4, 3)] * 2, 3), 3, 3, 6, 8),
    lambda m: tf.matmul(after_a_failure(m, tf.transpose, m.feed(5, 3), [1, 0]), m.feed(5, 4)),
    lambda m: conv(m, m.feed(4, 4, 3), 3, 3, 3, 8),
    lambda m: conv(m, m.feed(1, 4, 4, 4), 3, 3, 3, 8),
    lambda m: conv(m, m.feed(1, 4, 4, 9), 3, 3, 3, 8),
    lambda m: conv(m, m.feed(1, 2, 2, 3), 5, 5, 3, 8, padding="VALID"),
    lambda m: conv(m, tf.concat([m.feed(1, 4, 4, 1), m.feed(1, 4, 5, 2)], 3), 3, 3, 3, 8),
    lambda m: conv(m, tf.concat([m.feed(1, 4, 4, 3), m.feed(4, 4, 0)], -1), 3, 3, 3, 8),
    lambda m: depthwise(m, m.feed(1, 4, 4, 6), 3, 3, 3, 1),
    lambda m: depthwise(m, m.feed(4, 4, 3), 3, 3, 3, 1),
    lambda m: depthwise(m, conv(m, m.feed(1, 99, 99, 1), 1, 1, 1, 32) + m.feed(), 3, 3, 31, 1),
    lambda m: depthwise(
        m, conv(m, m.feed(1, 4, 4, 1), 1, 1, 1, 3) + m.feed(1, 1, 1, 1, 1), 3, 3, 3, 1
    ),
    lambda m: transposed(m, m.feed(1, 2, 2, 3), [1, 4, 7, 5], 3, 3, 5, 3),
    lambda m: transposed(m, m.feed(1, 2, 2, 4), [1, 4, 4, 5], 3, 3, 5, 3),
    lambda m: transposed(m, m.feed(1, 2, 2, 3), [2, 4, 4, 5], 3, 3, 5, 3),
    lambda m: transposed(m, m.feed(1, 2, 2, 3), [1, 4, 4], 3, 3, 5, 3),
    lambda m: transposed(m, m.feed(1, 0, 2, 3), [1, -1, 4, 5], 3, 3, 5, 3),
    lambda m: transposed(m, m.feed(1, 2, 2, 3), [], 3, 3, 5, 3),
    lambda m: tf.nn.max_pool(m.feed(4, 4, 3), 2, 2, "SAME"),
    lambda m: tf.nn.avg_pool(m.feed(1, 2, 2, 3), 5, 1, "VALID"),
    lambda m: ops.ResizeBilinear(images=m.feed(4, 4, 3), size=[2, 2]),
    lambda m: ops.ResizeBilinear(images=m.feed(1, 0, 4, 3), size=[2, 2]),
    lambda m: ops.ResizeBilinear(images=m.feed(1, 4, 4, 3), size=m.feed_integers([0, 2])),
    lambda m: ops.ResizeNearestNeighbor(images=m.feed(1, 4, 4, 3), size=m.feed_integers([2])),
    lambda m: tf.reduce_mean(m.feed(3, 4), [1, 2]),
    lambda m: tf.reduce_mean(m.feed(3, 4), -3),
    lambda m: tf.reduce_mean(m.feed(3, 4), 2, True),
    lambda m: ops.Softmax(logits=m.feed()),
    lambda m: tf.tile(m.feed(2, 3), [2]),
    lambda m: tf.where_v2(m.feed_as(tf.bool, [1, 0]), m.feed(3), 0.0),
    lambda m: matmul(m, m.feed(3, 6), 5, 4),
    lambda m: matmul(m, m.feed(1, 3, 5), 5, 4),
    lambda m: ops.BatchMatMulV2(x=m.feed(5), y=m.weights(5, 4)),
    lambda m: matmul(m, m.feed(3, 5), 5, 4) + m.feed(2, 4),
    lambda m: matmul(m, m.feed(0, 5), 5, 4) + m.feed(2, 4),
    lambda m: tf.nn.bias_add(matmul(m, m.feed(3, 5), 5, 4), m.feed(1)),
    lambda m: tf.nn.bias_add(m.feed(4), m.feed(4)),
    lambda m: tf.tanh(m.feed(3)) * m.feed(4),
    lambda m: ops.MatMul(a=m.feed(2, 3, 5), b=m.feed(5, 4)),
    lambda m: tf.matmul(m.feed(2, 3, 5), m.feed(3, 5, 4)),
    lambda m: tf.matmul(m.feed(2, 3, 5), m.feed(2, 1, 4)),
    lambda m: tf.matmul(tf.transpose(m.feed(2, 5, 3), [1, 0]), m.feed(5, 4)),
    lambda m: tf.transpose(tf.matmul(m.feed(3, 5), m.feed(5, 4)), [1, 0, 2]),
    lambda m: tf.einsum("abc,acd->abd", m.feed(3, 5), m.feed(2, 5, 4)),
    # Unlike a batch, a label does not broadcast.
    lambda m: tf.einsum("abc,acd->abd", m.feed(1, 3, 5), m.feed(2, 5, 4)),
    lambda m: einsum_attention(m, 1, 2, 2),
    lambda m: einsum_attention(m, 2, 2, 1),
    lambda m: tf.matmul(tf.nn.softmax(tf.matmul(m.feed(3, 5), m.feed(5, 4))), m.feed(5, 2)),
]


def einsum_attention(m, *batches):
    queries, keys, values = (m.feed(batch, 3, 3) for batch in batches)
    scores = tf.einsum("abc,adc->abd", queries, keys)
    return tf.einsum("abd,ade->abe", tf.nn.softmax(scores), values)


@case(seeds=len(WRONG), fails=True)
def errors_stay_errors(m):
    return WRONG[m.seed % len(WRONG)](m)
