"""The example models, with seeded random weights. make_model.py runs this in TensorFlow 2.14."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
from tensorflow import keras
from tensorflow.python.framework.convert_to_constants import convert_variables_to_constants_v2

VOCABULARY, TOKENS, WIDTH = 8000, 128, 256


def images(count: int, size: int = 224) -> np.ndarray:
    """Noise of differing brightness and contrast, so that the images differ as wholes too."""
    gain, offset = np.random.uniform([[0.5], [-0.2]], [[1], [0.2]], (2, count))[
        ..., None, None, None
    ]
    return (np.random.uniform(-1, 1, (count, size, size, 3)) * gain + offset).astype(np.float32)


def calibrate(model: keras.Model, batch: np.ndarray) -> keras.Model:
    """Give each batch norm the statistics of `batch`.

    With random weights and default statistics the signal fades to nothing, or grows without
    bound, and every input gives the same output.
    """
    for layer in model.submodules:
        if isinstance(layer, keras.layers.BatchNormalization):
            layer.momentum = 0.0
    model(batch, training=True)
    return model


def mobilenet() -> tuple[keras.Model, np.ndarray]:
    return calibrate(keras.applications.MobileNetV2(weights=None), images(4)), images(1)


def resnet50() -> tuple[keras.Model, np.ndarray]:
    return calibrate(keras.applications.ResNet50(weights=None), images(4)), images(1)


def transformer() -> tuple[keras.Model, np.ndarray]:
    """A text classifier the size of BERT-mini: four layers of four heads."""
    layers = keras.layers
    tokens = keras.Input([TOKENS], dtype=tf.int32)
    positions = np.random.normal(0, 0.03, (TOKENS, WIDTH)).astype(np.float32)
    x = layers.Embedding(VOCABULARY, WIDTH)(tokens) + positions
    for _ in range(4):
        x = layers.LayerNormalization(epsilon=1e-6)(x + layers.MultiHeadAttention(4, 64)(x, x))
        hidden = layers.Dense(4 * WIDTH, activation="gelu")(x)
        x = layers.LayerNormalization(epsilon=1e-6)(x + layers.Dense(WIDTH)(hidden))
    scores = layers.Dense(16, activation="softmax")(layers.GlobalAveragePooling1D()(x))
    model = keras.Model(tokens, scores)
    for weight in model.weights:
        if "bias" in weight.name or "beta" in weight.name:  # Zeros would be optimised away.
            weight.assign(np.random.normal(0, 0.05, weight.shape))
    return model, np.random.randint(0, VOCABULARY, (1, TOKENS), np.int32)


def frozen_graph(model: keras.Model) -> bytes:
    """The model's inference graph, from `x` to `y`, with its weights as constants."""
    function = tf.function(lambda x: model(x, training=False), autograph=False)
    spec = tf.TensorSpec(model.input.shape, model.input.dtype, name="x")
    frozen = convert_variables_to_constants_v2(function.get_concrete_function(spec))
    graph = frozen.graph.as_graph_def()
    (output,) = (node for node in graph.node if node.name == frozen.outputs[0].op.name)
    output.name = "y"
    return graph.SerializeToString(deterministic=True)


def main(name: str, out: str, *formats: str) -> None:
    keras.utils.set_random_seed(1)
    model, x = {"mobilenet": mobilenet, "resnet50": resnet50, "transformer": transformer}[name]()
    Path(out, f"{name}.pb").write_bytes(frozen_graph(model))
    np.save(Path(out, "x.npy"), x)
    np.save(Path(out, "y.npy"), model(x, training=False).numpy())
    if "keras" in formats:
        model.save(Path(out, f"{name}.keras"))


if __name__ == "__main__":
    main(*sys.argv[1:])
