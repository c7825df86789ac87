"""What a lean wheel promises beyond training. Run it with that wheel's Python."""

import gc
import os
import signal
import tempfile
import unittest

import numpy as np
import tensorflow as tf

RANDOM = np.random.default_rng(0)
TYPES = (np.float32, np.float64, np.int32, np.uint8, np.complex64, np.float16)


def shapes(count):
    """Large enough, now and then, for several threads."""
    for _ in range(count):
        rank = RANDOM.integers(1, 6)
        yield tuple(RANDOM.integers(1, 6 if RANDOM.random() < 0.8 else 300_000 ** (1 / rank), rank))


def values(shape):
    return RANDOM.integers(1, 10, shape).astype(TYPES[RANDOM.integers(len(TYPES))])


def thinned(shape):
    return tuple(size if RANDOM.random() < 0.5 else 1 for size in shape)


class Rewritten(unittest.TestCase):
    """The kernels that edits rewrite for any rank, against NumPy."""

    def test_broadcasting(self):
        for shape in shapes(150):
            x = values(thinned(shape))
            y = values(thinned(shape)).astype(x.dtype)
            mask = values(thinned(shape)).real > 4
            np.testing.assert_array_equal(tf.subtract(x, y), x - y)
            np.testing.assert_array_equal(tf.equal(x, y), x == y)
            np.testing.assert_array_equal(tf.where(mask, x, y), np.where(mask, x, y))
            np.testing.assert_array_equal(tf.broadcast_to(x, shape), np.broadcast_to(x, shape))

    def test_slices(self):
        for shape in shapes(150):
            x = values(shape)
            steps = RANDOM.choice([-3, -1, 1, 1, 2], len(shape))
            box = tuple(
                slice(*map(int, (*RANDOM.integers(-size - 1, size + 2, 2), step)))
                if RANDOM.random() < 0.4
                else slice(None, None, int(step))
                for size, step in zip(shape, steps)  # noqa: B905
            )
            np.testing.assert_array_equal(tf.constant(x)[box], x[box])
            variable = tf.Variable(x)
            x[box] = update = values(thinned(x[box].shape)).astype(x.dtype)
            variable[box].assign(update)
            np.testing.assert_array_equal(variable, x)
            watched, expected = tf.Variable(np.ones(shape)), np.zeros(shape)
            with tf.GradientTape() as tape:
                part = watched[box]
            expected[box] = 1
            np.testing.assert_array_equal(tape.gradient(part, watched), expected)

    def test_moves(self):
        for shape in shapes(100):
            x, axis = values(shape), int(RANDOM.integers(len(shape)))
            pads, times = RANDOM.integers(0, 3, (len(shape), 2)), RANDOM.integers(0, 3, len(shape))
            np.testing.assert_array_equal(tf.pad(x, pads), np.pad(x, pads))
            np.testing.assert_array_equal(tf.tile(x, times), np.tile(x, times))
            np.testing.assert_array_equal(tf.reverse(x, [axis]), np.flip(x, axis))
            np.testing.assert_array_equal(tf.argmax(x.real, axis), np.argmax(x.real, axis))

    def test_products_in_every_layout(self):
        for dtype in (np.float32, np.float64, np.int32):
            a, b = (RANDOM.integers(-3, 4, (130, 130)).astype(dtype) for _ in range(2))
            for flip_a, flip_b in ((0, 0), (0, 1), (1, 0), (1, 1)):
                product = tf.matmul(a, b, bool(flip_a), bool(flip_b))
                np.testing.assert_array_equal(
                    product, (a.T if flip_a else a) @ (b.T if flip_b else b)
                )

    def test_strings_move_too(self):
        words = tf.constant([["a", "b" * 40], ["c", "d"]])
        self.assertEqual(words[::-1, 1].numpy().tolist(), [b"d", b"b" * 40])
        self.assertEqual(tf.tile(words[1], [2]).numpy().tolist(), [b"c", b"d"] * 2)


class Kept(unittest.TestCase):
    def test_no_test_mode_is_switched_on(self):
        from tensorflow.python.framework import test_util

        self.assertFalse(test_util.is_xla_enabled())

    def test_the_collector_is_on_again_after_the_import(self):
        self.assertEqual((gc.isenabled(), gc.get_freeze_count()), (True, 0))

    def test_a_forked_child_has_threads_of_its_own(self):
        ones = tf.ones([600, 600])
        total = tf.function(lambda: tf.reduce_sum(ones @ ones) / 600**3)
        self.assertAlmostEqual(float(total()), 1, 3)
        if not (child := os.fork()):
            signal.alarm(300)  # With upstream's pools, it would wait for ever.
            os._exit(round(7 * float(total())))
        self.assertEqual(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), 7)

    def test_other_encodings(self):
        text = tf.strings.unicode_transcode("東京".encode("shift_jis"), "Shift_JIS", "UTF-8")
        self.assertEqual(text.numpy().decode(), "東京")

    def test_audio_and_gif(self):
        wave = tf.audio.decode_wav(tf.audio.encode_wav([[0.5], [-0.25]], 8000)).audio
        self.assertEqual(wave.numpy().tolist(), [[0.5], [-0.25]])
        dot = b"GIF89a\1\0\1\0\x80\0\0\xff\0\0\0\0\0,\0\0\0\0\1\0\1\0\0\2\2D\1\0;"
        self.assertEqual(tf.io.decode_gif(dot).numpy().ravel().tolist(), [255, 0, 0])

    def test_lookup_tables(self):
        pairs = tf.lookup.KeyValueTensorInitializer(["a"], [7])
        found = tf.lookup.StaticHashTable(pairs, -1)[tf.constant(["a", "b"])]
        self.assertEqual(found.numpy().tolist(), [7, -1])

    def test_checkpoints_and_summaries(self):
        with tempfile.TemporaryDirectory() as folder:
            path = tf.train.Checkpoint(v=tf.Variable(3.0)).save(f"{folder}/saved")
            later = tf.train.Checkpoint(v=tf.Variable(0.0))
            later.restore(path).assert_consumed()
            with tf.summary.create_file_writer(folder).as_default():
                tf.summary.scalar("loss", later.v, step=1)
            (events,) = tf.io.gfile.glob(f"{folder}/events*")
            (value,) = list(tf.compat.v1.train.summary_iterator(events))[-1].summary.value
        self.assertEqual((value.tag, tf.make_ndarray(value.tensor)), ("loss", 3.0))

    def test_keras_saves_with_adam_and_callbacks(self):
        model = tf.keras.Sequential([tf.keras.layers.Embedding(9, 4), tf.keras.layers.GRU(1)])
        model.compile("adam", "mse")
        words = RANDOM.integers(0, 9, (8, 3))
        with tempfile.TemporaryDirectory() as folder:
            board = tf.keras.callbacks.TensorBoard(folder)
            model.fit(words, np.ones(8), callbacks=[board], verbose=0)
            for name in ("model.keras", "model.h5"):
                model.save(f"{folder}/{name}")
                loaded = tf.keras.models.load_model(f"{folder}/{name}")
                np.testing.assert_array_equal(loaded(words), model(words))

    def test_grappler_folds_constants_in_a_session(self):
        v1 = tf.compat.v1
        with tf.Graph().as_default(), v1.Session() as session:
            x, metadata = v1.placeholder(tf.float32, [1]), v1.RunMetadata()
            options = v1.RunOptions(output_partition_graphs=True)
            result = session.run(-(-x) * 1.0, {x: [2.0]}, options, metadata)  # noqa: B002
        self.assertEqual(result, [2.0])
        self.assertNotIn("Neg", {node.op for node in metadata.partition_graphs[0].node})


class LeftOut(unittest.TestCase):
    def test_each_raises_the_same_error(self):
        function = tf.function(tf.abs).get_concrete_function(tf.TensorSpec([1]))
        uses = {
            "XLA": lambda: tf.function(tf.abs, jit_compile=True)(1.0),
            "LiteRT": lambda: tf.lite.TFLiteConverter.from_concrete_functions([function]).convert(),
            "DTensor": lambda: tf.experimental.dtensor.create_mesh([("x", 1)]),
            "TensorRT": lambda: tf.experimental.tensorrt.Converter("anywhere"),
            "TPU": lambda: tf.distribute.cluster_resolver.TPUClusterResolver("local"),
            "profiler": lambda: tf.profiler.experimental.server.start(0),
        }
        for name, use in uses.items():
            message = f"{name}.* is left out .* full route"
            with self.subTest(name), self.assertRaisesRegex(NotImplementedError, message):
                use()


unittest.main()
