"""Seeded loops for fusion_runner.py. A third of the seeds feed NaN and infinity."""

from pathlib import Path

import numpy as np
import tensorflow.compat.v1 as tf
from fusion_runner import case

tf.enable_control_flow_v2()
tf.experimental.output_all_intermediates(False)  # Those are for gradients.
ops = tf.raw_ops
ACTIVATIONS = (tf.tanh, tf.sigmoid, tf.nn.softsign, tf.nn.selu, tf.nn.elu, tf.nn.softmax)
COUNTED = {"LoopCond", "_TfsmithRecurrent"}


class AllBut(set):
    """As the ops that are ignored."""

    def __contains__(self, op):
        return not super().__contains__(op)

    def __ror__(self, _):
        return self


def fed(m, value, dtype):
    placeholder = tf.placeholder(dtype)
    m.feeds[placeholder] = value
    return placeholder


def product(m, x, depth, columns):
    weights = m.weights(depth, columns, scale=depth**-0.5)
    if m.one_in(4):
        return ops.MatMul(a=x, b=weights.T, transpose_b=True)
    return ops.MatMul(a=x, b=weights)


def biased(m, x, columns):
    bias = m.weights(columns)
    return m.pick(lambda: x, lambda: x + bias, lambda: ops.BiasAdd(value=x, bias=bias))()


def lstm(m, features, units):
    def step(x, h, c):
        sums = product(m, x, features, 4 * units) + product(m, h, units, 4 * units)
        i, f, g, o = tf.split(biased(m, sums, 4 * units), 4, m.pick(1, -1))
        c = tf.sigmoid(f) * c + tf.sigmoid(i) * m.pick(*ACTIVATIONS)(g)
        return tf.sigmoid(o) * tf.tanh(c), c

    return step, [units, units]


def gru(m, features, units):
    def step(x, h):
        outer = biased(m, product(m, x * tf.ones_like(x), features, 3 * units), 3 * units)
        inner = biased(m, product(m, h, units, 3 * units), 3 * units)
        z, r, g = tf.split(outer, [units, -1, units], 1)
        z, r = tf.sigmoid(z + inner[:, :units]), tf.sigmoid(r + inner[..., units:-units])
        reset = product(m, r * h, units, units) if m.one_in(2) else r * inner[:, 2 * units :]
        return [z * h + (1 - z) * tf.tanh(g + reset)]

    return step, [units]


def unusual(m, features, units):
    """States that change places, repeat the input, are one column wide, or are equal."""

    def step(x, h, older, last_x, gate, twin):
        sums = product(m, h + older * twin, units, units) + product(m, last_x, features, units)
        centred = sums - tf.reduce_mean(sums, -1, keepdims=True)
        new = tf.tanh(centred * gate + product(m, gate, 1, units) + product(m, x, features, 1))
        return new, h, x, tf.sigmoid(product(m, new, units, 1)), new

    return step, [units, units, features, 1, units]


def loop(m, step, x, features, states, units, **options):
    """As Keras writes it, from a sequence whose first axis is the batch. Gives it, then states."""
    m.ignored, m.tolerance = AllBut(COUNTED), (1e-4, 1e-5)
    mask, blank = options.get("mask"), options.get("blank")
    backwards, is_last_only = options.get("backwards"), options.get("is_last_only")

    def listed(sequence, width):
        sequence = tf.transpose(sequence, [1, 0, 2])
        sequence = tf.reverse(sequence, [0]) if backwards else sequence
        shape = [options.get("rows", -1), width]
        return ops.TensorListFromTensor(tensor=sequence, element_shape=shape), tf.shape(sequence)[0]

    def item(items, time, dtype):
        return ops.TensorListGetItem(
            input_handle=items, index=time, element_shape=-1, element_dtype=dtype
        )

    def body(time, written, *old):
        new = step(item(inputs, time, tf.float32), *old)
        output = new[0]
        if mask is not None:
            keeps = tf.tile(item(masks, time, tf.bool), [1, 1])
            new = [tf.where_v2(keeps, *pair) for pair in zip(new, old, strict=True)]
            output = new[0] if blank is None else tf.where_v2(keeps, output, blank)
        at = 0 if is_last_only else time
        return time + 1, ops.TensorListSetItem(input_handle=written, index=at, item=output), *new

    inputs, length = listed(x, features)
    masks = None if mask is None else listed(mask, 1)[0]
    shape = [options.get("rows", -1), units]
    size = options.get("size", 1 if is_last_only else length)
    empty = ops.TensorListReserve(element_shape=shape, num_elements=size, element_dtype=tf.float32)
    _, written, *states = tf.while_loop(
        lambda time, *_: time < options.get("steps", length),
        body,
        [0, empty, *states],
        [tf.TensorShape(None)] * (2 + len(states)),
        maximum_iterations=options.get("most"),
    )
    y = ops.TensorListStack(input_handle=written, element_shape=shape, element_dtype=tf.float32)
    y = tf.transpose(y, [1, 0, 2]) if options.get("transposes", True) else y
    return [tf.reverse(y, [1]) if options.get("reverses") else y, *states]


def any_layer(m, batch, length, features, units, x=None, cells=(lstm, gru, unusual), **options):
    step, widths = m.pick(*cells)(m, features, units)
    x = m.feed(batch, length, features) if x is None else x
    states = [m.feed(batch, width) for width in widths]
    options = {
        key: m.one_in(2) for key in ("backwards", "is_last_only", "transposes", "reverses")
    } | options
    return loop(m, step, x, features, states, units, **options)


def any_sizes(m):
    batch = m.pick(1, 1, 2, 3, 7, 16, 50)
    return batch, m.pick(1, 2, 9, 140 // batch), m.between(1, 20), m.pick(2, 5, 16, 33, 70)


@case("_Recurrent", seeds=15)
def cells(m):
    return any_layer(m, *any_sizes(m))


@case("_Recurrent", seeds=9)
def masks(m):
    batch, length, features, units = any_sizes(m)
    keeps = (m.random.random((batch, length, 1)) < 0.7) & (m.random.random((length, 1)) < 0.7)
    blank = m.pick(None, 0.0, m.feed(batch, units), m.feed(), m.weights(batch, units))
    return any_layer(m, batch, length, features, units, mask=fed(m, keeps, tf.bool), blank=blank)


@case("_Recurrent", seeds=4)
def large_enough_to_share(m):
    batch, units = [(1, 300), (2, 260), (7, 100), (13, 90)][m.seed % 4]
    return any_layer(m, batch, 12, m.pick(40, 260), units, cells=[lstm, gru])


@case("_Recurrent", seeds=3)
def both_directions_are_one_op(m):
    sizes = m.pick(1, 7), 30, 8, 64
    x = m.feed(*sizes[:3])
    return [any_layer(m, *sizes, x, backwards=each) for each in (False, True)]


@case("_Recurrent _Recurrent")
def a_loop_that_needs_another_is_not_joined_to_it(m):
    x = m.feed(2, 5, 3)
    _, state = any_layer(m, 2, 5, 3, 4, x, cells=[gru])
    return loop(m, gru(m, 3, 4)[0], x, 3, [state], 4)


def stacked(m, x, features, layers):
    for units, options in layers:
        step, widths = m.pick(lstm, gru)(m, features, units)
        states = [tf.fill([tf.shape(x)[0], width], m.pick(0.0, 0.5)) for width in widths]
        x, features = loop(m, step, x, features, states, units, **options)[0], units
    return x


@case("_Recurrent", seeds=6)
def stacked_layers_are_one_op(m):
    batch, length = [(1, 100), (2, 50), (5, 27), (7, 30), (1, 3), (0, 30)][m.seed % 6]
    layers = [(m.between(100, 120), {}) for _ in range(m.between(2, 3))]
    layers[-1][1]["is_last_only"] = m.one_in(2)
    return stacked(m, m.feed(batch, length, 9), 9, layers)


@case("_Recurrent _Recurrent")
def a_layer_that_starts_at_the_end_waits_for_all(m):
    return stacked(m, m.feed(1, 100, 9), 9, [(110, {}), (110, {"backwards": True})])


@case("_Recurrent", seeds=6)
def limits(m):
    """Fewer steps than the lists have room for, down to none."""
    steps, most = m.feed_integers(m.seed % 6 - 1), m.pick(None, 3, m.feed_integers(2))
    return any_layer(m, 3, 5, 4, 6, steps=steps, most=most, rows=3, size=m.between(4, 6))


@case("_Recurrent", seeds=3)
def empty_batch(m):
    return any_layer(m, 0, 4, 3, 5)


@case("_Recurrent")
def empty_sequence(m):
    return any_layer(m, 2, 0, 3, 5, rows=2, is_last_only=False)


@case("_Recurrent", seeds=4)
def states_that_broadcast(m):
    cell = [m.feed(1, 5), m.feed(3, 1), m.feed(5), m.feed()][m.seed % 4]
    return loop(m, lstm(m, 4, 5)[0], m.feed(3, 6, 4), 4, [m.feed(1, 5), cell], 5)


@case("_Recurrent")
def context_from_outside(m):
    context, scale = m.feed(3, 2), m.feed(5)

    def step(x, h):
        return [tf.tanh(product(m, h, 5, 5) * scale + product(m, context, 2, 5) + x)]

    return loop(m, step, m.feed(3, 6, 5), 5, [m.feed(3, 5)], 5)


@case("_Recurrent _Recurrent", seeds=2)
def in_branches(m):
    x, h, (step, _) = m.feed(2, 5, 3), m.feed(2, 4), gru(m, 3, 4)
    either = [lambda each=each: loop(m, step, x, 3, [h], 4, backwards=each) for each in (0, 1)]
    return tf.cond(fed(m, m.seed % 2 == 0, tf.bool), *either)


@case("LoopCond _Recurrent")
def in_another_loop(m):
    x, (step, _) = m.feed(2, 5, 3), gru(m, 3, 4)
    again = lambda h: [loop(m, step, x, 3, [h], 4)[1]]  # noqa: E731
    shapes = [tf.TensorShape(None)]
    return tf.while_loop(lambda _: True, again, [m.feed(2, 4)], shapes, maximum_iterations=3)


@case("LoopCond", seeds=5)
def left_to_tensorflow(m):
    fed_weights = m.feed(4, 4)
    change = [
        tf.sin,
        lambda h: h - tf.reduce_mean(h, 0, keepdims=True),
        lambda h: h + h[:1],
        lambda h: ops.MatMul(a=h, b=fed_weights),
        lambda h: tf.debugging.check_numerics(h, "h"),
    ][m.seed % 5]
    step = lambda x, h: [change(tf.tanh(product(m, h, 4, 4) + x))]  # noqa: E731
    return loop(m, step, m.feed(value=m.weights(3, 5, 4)), 4, [m.weights(3, 4)], 4)


@case("LoopCond Merge Merge Merge _Dense", seeds=3)
def other_loops_carry_only_what_changes(m):
    """The variables left are the state, our counter and TensorFlow's. The weights are packed."""
    m.ignored = AllBut({"LoopCond", "Merge", "_TfsmithDense"})
    shift, steps = m.feed(4), m.feed_integers(m.seed % 3 * 2)
    weights = tf.identity(m.weights(4, 4, scale=0.5))

    def body(count, h, carried):
        return count + 1, tf.sin(ops.MatMul(a=h, b=weights)) + tf.cos(shift), carried

    variables = [0, m.feed(3, 4), m.feed(2)]
    shapes = [tf.TensorShape(None)] * 3
    return tf.while_loop(lambda count, *_: count < steps, body, variables, shapes)[1]


@case("LoopCond")
def a_state_of_any_rank(m):
    step = lambda x, h, total: [tf.tanh(product(m, h, 4, 4) + x), total + h]  # noqa: E731
    return loop(m, step, m.feed(3, 5, 4), 4, [m.feed(3, 4), m.feed(2, 3, 4)], 4)


@case(seeds=13, fails=True)
def wrong_shapes(m):
    right = {"x": (3, 6, 4), "h": (3, 5), "c": (3, 5)}
    given = [
        *({"x": shape} for shape in [(3, 6, 5), (3, 6), (3, 0, 4), (2, 6, 4)]),
        *({"h": shape} for shape in [(3, 1), (5,), (2, 5)]),
        *({"c": shape} for shape in [(3, 4), (2, 3, 5)]),
        {"steps": m.feed_integers(7), "size": 7},
        {"size": m.feed_integers(5)},
        {"rows": 2},
        {"mask": fed(m, np.ones((3, 5, 1), bool), tf.bool)},
    ][m.seed % 13]
    x, h, c = (m.feed(*given.pop(name, shape)) for name, shape in right.items())
    return loop(m, lstm(m, 4, 5)[0], x, 4, [h, c], 5, **given)


def exported(m, path, inputs, outputs, init):
    """A prepared model. `inputs` has each tensor's shape and type."""
    m.ignored, m.tolerance = AllBut({"LoopCond"}), (1e-4, 1e-5)
    graph = tf.GraphDef.FromString(Path(path).read_bytes())
    fetches = tf.import_graph_def(graph, return_elements=outputs, name="")
    for name, (shape, dtype) in inputs.items():
        sizes = [size if size and size > 0 else m.pick(1, 2, 11) for size in shape]
        value = m.weights(*sizes) * (m.random.random((*sizes[:2], 1)[: len(sizes)]) < 0.7)
        m.feeds[name] = np.abs(value).astype(dtype) if dtype == "int32" else value
    if init:
        run = m.run
        m.run = lambda session, fetches: session.run(init) or run(session, fetches)
    return fetches
