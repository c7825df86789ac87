"""One tiny model of each kind that people deploy. Runs in TensorFlow 2.14.

They share their ops and types where they honestly can, because each new pair is compiled.
"""

import sys
import tempfile
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

layers = keras.layers
v1 = tf.compat.v1


def shaken(model):
    """Fresh biases and batch norms are zeros and ones, which would hide a wrong fold."""
    for weight in model.weights:
        if weight.shape.rank == 1:
            low = 0.5 if "variance" in weight.name or "gamma" in weight.name else -0.5
            weight.assign(np.random.uniform(low, low + 1, weight.shape))
    return model


def export(function, state, path, **specs):
    module = tf.Module()
    module.state = state
    named = {name: tf.TensorSpec(*spec, name=name) for name, spec in specs.items()}
    concrete = tf.function(function, autograph=False).get_concrete_function(**named)
    tf.saved_model.save(module, str(path), signatures=concrete)


def cnn(out):
    """A frozen .pb, with every pattern that is folded or fused."""
    image = keras.Input([16, 16, 3])
    x = layers.Conv2D(8, 3, strides=2)(layers.ZeroPadding2D(1)(image))
    x = layers.ReLU(6)(layers.BatchNormalization()(x))
    y = layers.DepthwiseConv2D(3, padding="same", depth_multiplier=2, use_bias=False)(x)
    y = layers.ReLU(6)(layers.BatchNormalization()(y))
    y = layers.BatchNormalization()(layers.Conv2D(8, 1, use_bias=False)(y))
    x = layers.MaxPool2D()(layers.ReLU()(x + y))
    x = layers.DepthwiseConv2D(3, strides=2)(layers.ZeroPadding2D([(0, 1), (0, 1)])(x))
    x = layers.BatchNormalization()(layers.Dense(5)(layers.GlobalAveragePooling2D()(x)))
    model = shaken(keras.Model(image, layers.Softmax()(x)))
    function = tf.function(lambda x: model(x), autograph=False)
    concrete = function.get_concrete_function(tf.TensorSpec([None, 16, 16, 3], name="image"))
    graph = convert_variables_to_constants_v2(concrete).graph.as_graph_def()
    (out / "cnn.pb").write_bytes(graph.SerializeToString())


def upsampler(out):
    """HDF5: a transposed convolution and a resize."""
    image = keras.Input([4, 4, 2], name="image")
    x = layers.BatchNormalization()(layers.Conv2DTranspose(3, 3, 2, padding="same")(image))
    x = layers.UpSampling2D(interpolation="bilinear", name="larger")(layers.ReLU()(x))
    shaken(keras.Model(image, x)).save(out / "upsampler.h5")


def recurrent(out):
    """Keras 2's .keras: an embedding, and two loops over a sequence of any length."""
    model = keras.Sequential(
        [
            keras.Input([None], dtype=tf.int32, name="tokens"),
            layers.Embedding(12, 4, embeddings_initializer="glorot_normal"),
            layers.LSTM(4, return_sequences=True),
            layers.GRU(3, name="state"),
        ]
    )
    shaken(model).save(out / "recurrent.keras")


def attention(out):
    """A TensorFlow 2 SavedModel below a version number, with two inputs and two outputs."""
    query, memory = keras.Input([None, 8]), keras.Input([None, 8])
    mixed, scores = layers.MultiHeadAttention(2, 4)(query, memory, return_attention_scores=True)
    model = shaken(keras.Model([query, memory], [mixed + query, scores]))
    export(
        lambda query, memory: dict(zip(["mixed", "scores/all"], model([query, memory]))),  # noqa: B905
        model.variables,
        out / "attention" / "3",
        query=([None, None, 8],),
        memory=([None, 5, 8],),
    )


def branches(out):
    """Both branches of a condition, and a variable that the model changes."""
    gain, total = tf.Variable([2.0, -3.0]), tf.Variable([1.0, 10.0])

    def choose(x, pivot):
        return tf.cond(x[0, 0] > pivot, lambda: x * gain, lambda: x - gain)

    def serve(x):
        total.assign(total + x[0])
        return {"taken": choose(x, -2.0), "other": choose(x, 2.0), "total": total + x[0]}

    export(serve, [gain, total], out / "branches", x=([None, 2],))


def vocabulary(out):
    """Strings in and out, through tables that are filled from an asset."""
    index = tf.lookup.TextFileIndex
    with tempfile.TemporaryDirectory() as folder:
        words = Path(folder, "words.txt")
        words.write_text("zero\none\ntwo\nthree\n\u56db\n", encoding="utf-8")
        line, number = (tf.string, index.WHOLE_LINE), (tf.int64, index.LINE_NUMBER)
        ids = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(str(words), *line, *number), 5
        )
        back = tf.lookup.StaticHashTable(
            tf.lookup.TextFileInitializer(str(words), *number, *line), "?"
        )

        def serve(words):
            return {"ids": ids.lookup(words), "known": back.lookup(ids.lookup(words))}

        export(serve, [ids, back], out / "vocabulary", words=([None, 4], tf.string))


def detector(out):
    """A TensorFlow 1 SavedModel, with reference variables: detection's post-processing."""
    with tf.Graph().as_default(), v1.Session() as session:
        features = v1.placeholder(tf.float32, [None, 6], "features")
        corners = np.random.uniform(0, 0.3, (12, 2))
        anchors = np.hstack([corners, corners + 0.5]).astype(np.float32)
        weights = v1.Variable(np.random.normal(size=(6, 12)).astype(np.float32), use_resource=False)
        scores = tf.sigmoid(tf.matmul(features, weights))[0]
        kept = tf.image.non_max_suppression(anchors, scores, 5, iou_threshold=0.5)
        session.run(weights.initializer)
        outputs = {
            "kept": kept,
            "boxes": tf.gather_nd(anchors, kept[:, None]),
            "scores": tf.gather(scores, kept),
            "chosen": tf.scatter_nd(kept[:, None], tf.gather(scores, kept), [12]),
        }
        v1.saved_model.simple_save(session, str(out / "detector"), {"features": features}, outputs)


def linear(out):
    """A text graph as a Windows editor saves it."""
    with tf.Graph().as_default() as graph:
        x = v1.placeholder(tf.float32, [None, 3], "x")
        tf.add(tf.matmul(x, [[1.0, 2.0], [3.0, 4.0], [5.0, 6.0]]), [0.5, -0.5], name="y")
    text = str(graph.as_graph_def())
    (out / "linear.PBTXT").write_text(text, encoding="utf-16", newline="\r\n")


if __name__ == "__main__":
    for write in (cnn, upsampler, recurrent, attention, branches, vocabulary, detector, linear):
        keras.utils.set_random_seed(1)
        write(Path(sys.argv[1]))
