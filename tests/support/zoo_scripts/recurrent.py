"""Recurrent layers of each kind, in whichever Keras this runs in. Usage: FOLDER NAME...

A name is one of SHAPES, an underscore, and one of the functions here.
"""

import sys

import keras
import numpy as np
import tensorflow as tf
from keras import layers

FEATURES = 5


def masked(x):
    """Seeded inputs have no zeros to mask, so this makes some."""
    return layers.Masking()(layers.ReLU(threshold=0.5)(x))


def usual(x):
    both = layers.Bidirectional(layers.LSTM(20, return_sequences=True))(masked(x))
    return layers.GRU(7, return_state=True)(both)


def stack(x):
    for layer in (layers.LSTM, layers.GRU):
        x = layer(24, return_sequences=True)(x)
    return layers.LSTM(3)(x)


def convolutional(x):
    """Not a cell of matrices, so its loop stays."""
    x = layers.Lambda(lambda x: x[..., None])(x)
    return layers.ConvLSTM1D(3, 2, padding="same")(x)


def activations(x):
    odd = {"activation": "softsign", "recurrent_activation": "hard_sigmoid"}
    x = layers.LSTM(7, return_sequences=True, go_backwards=True, **odd)(x)
    x = layers.GRU(6, "selu", return_sequences=True, reset_after=False, use_bias=False)(x)
    x = layers.SimpleRNN(9, "softmax", return_sequences=True)(x)
    return layers.SimpleRNN(1, "swish")(x)


def dropout(x):
    rates = {"dropout": 0.2, "recurrent_dropout": 0.1, "return_sequences": True}
    x = layers.LSTM(96, **rates)(x)
    x = layers.GRU(80, **rates)(x)
    return layers.Bidirectional(layers.LSTM(8, dropout=0.3), merge_mode="sum")(x)


def states(x):
    _, *state = layers.LSTM(6, return_state=True)(masked(x))
    decoder = layers.LSTM(6, return_sequences=True, return_state=True, implementation=1)
    cells = [layers.LSTMCell(3), layers.GRUCell(4), layers.SimpleRNNCell(2)]
    sequence, *state = decoder(x, initial_state=state)
    return layers.RNN(cells, return_state=True)(sequence), state


def tokens(x):
    tokens = layers.Lambda(lambda x: tf.cast(x[..., 0] > 0, "int32") * 3)(x)
    x = layers.Embedding(4, 8, mask_zero=True)(tokens)
    x = layers.GRU(17, return_sequences=True, zero_output_for_mask=True)(x)
    return layers.Bidirectional(layers.GRU(5, reset_after=False))(x)


def stateful(x):
    return layers.LSTM(4, stateful=True, return_sequences=True)(x)


SHAPES = {"open": (None, None), "timed": (None, 9), "fixed": (3, 9)}


def export(folder, name):
    shape, build = name.split("_", 1)
    batch, length = SHAPES[shape]
    x = keras.Input([length, FEATURES], batch_size=batch)
    model = keras.Model(x, tf.nest.flatten(globals()[build](x)))
    for weight in model.trainable_weights:
        weight.assign_add(np.random.normal(0, 0.05, weight.shape).astype(np.float32))

    def serve(x):
        return {f"y{at}": y for at, y in enumerate(tf.nest.flatten(model(x, training=False)))}

    ends = [tf.TensorSpec((batch, length, FEATURES), name="x")]
    function = tf.function(serve, input_signature=ends, autograph=False)
    root = tf.Module()
    root.weights = list(function.get_concrete_function().variables)
    tf.saved_model.save(root, f"{folder}/keras{keras.__version__[0]}_{name}", function)


keras.utils.set_random_seed(1)
for each in sys.argv[2:]:
    export(sys.argv[1], each)
