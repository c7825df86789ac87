"""Keras's layers, a family to each tiny model. Runs with Keras 2 and with Keras 3."""

import sys
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers

KERAS_3 = keras.__version__.startswith("3")
WORDS = ["the", "quick", "brown", "fox"]


def chain(shape, *steps, dtype=None):
    x = first = keras.Input(shape, dtype=dtype)
    for step in steps:
        x = step(x)
    return keras.Model(first, x)


def side_by_side(shape, *steps, dtype=None):
    first = keras.Input(shape, dtype=dtype)
    return keras.Model(first, [step(first) for step in steps])


def masked_sequences():
    return chain(
        [None],
        layers.Embedding(12, 4, mask_zero=True, embeddings_initializer="glorot_normal"),
        layers.Bidirectional(layers.LSTM(3, return_sequences=True)),
        layers.GRU(3, return_sequences=True, go_backwards=True, reset_after=False),
        layers.SimpleRNN(3, return_sequences=True),
        layers.TimeDistributed(layers.Dense(2)),
        layers.GlobalAveragePooling1D(),
        dtype="int32",
    )


def encoder_decoder():
    source, target = keras.Input([None, 3]), keras.Input([None, 2])
    memory, *state = layers.LSTM(4, return_sequences=True, return_state=True)(source)
    query = layers.LSTM(4, return_sequences=True)(target, initial_state=state)
    looks = [kind()([query, memory]) for kind in (layers.Attention, layers.AdditiveAttention)]
    return keras.Model([source, target], layers.Concatenate()(looks))


def video():
    return chain(
        [3, 6, 6, 2],
        layers.ConvLSTM2D(2, 3, padding="same", return_sequences=True),
        layers.Conv3D(3, 2, padding="same"),
        layers.BatchNormalization(),
        layers.MaxPooling3D((1, 2, 2)),
        layers.Conv3DTranspose(2, 2, strides=2),
        layers.AveragePooling3D(2),
        layers.UpSampling3D(2),
    )


def waveform():
    return chain(
        [None, 4],
        layers.Conv1D(4, 3, padding="causal", dilation_rate=2),
        layers.SeparableConv1D(4, 3, padding="same"),
        layers.DepthwiseConv1D(3, padding="same"),
        layers.MaxPooling1D(),
        layers.Conv1DTranspose(2, 3, strides=2),
        layers.AveragePooling1D(2),
        layers.GlobalMaxPooling1D(),
    )


def segmenter():
    return chain(
        [None, None, 4],
        layers.Conv2D(8, 3, padding="same", groups=2),
        layers.GroupNormalization(2),
        layers.SeparableConv2D(4, 3, padding="same", dilation_rate=2),
        layers.PReLU(shared_axes=[1, 2]),
        layers.AveragePooling2D(2, padding="same"),
        layers.UpSampling2D(),
        layers.Cropping2D(1),
        layers.SpatialDropout2D(0.5),
        layers.Conv2DTranspose(2, 3, strides=2, padding="same"),
    )


def resizing():
    methods = ["nearest", "bilinear", "bicubic", "lanczos3"]
    return side_by_side(
        [12, 10, 3],
        *(layers.Resizing(7, 15, interpolation=method) for method in methods),
        layers.CenterCrop(6, 6),
        layers.Normalization(mean=[0.1, 0.2, 0.3], variance=[1.0, 2.0, 3.0]),
    )


def activations():
    names = ["elu", "exponential", "gelu", "hard_sigmoid", "mish", "selu", "softplus", "swish"]
    return side_by_side(
        [6],
        *map(layers.Activation, names),
        layers.LeakyReLU(),
        layers.UnitNormalization(),
        layers.LayerNormalization(),
    )


def decoder_block():
    x = keras.Input([None, 8])
    y = x + layers.MultiHeadAttention(2, 4)(x, x, use_causal_mask=True)
    if KERAS_3:
        y = layers.RMSNormalization()(layers.GroupQueryAttention(2, 4, 2)(y, y))
    return keras.Model(x, layers.EinsumDense("abc,cd->abd", (None, 5), activation="gelu")(y))


def text():
    return chain(
        [1],
        layers.TextVectorization(vocabulary=WORDS, output_sequence_length=4),
        layers.Embedding(8, 3, embeddings_initializer="glorot_normal"),
        dtype="string",
    )


def bag_of_words():
    return side_by_side(
        [1],
        layers.TextVectorization(vocabulary=[*WORDS, "quick brown"], ngrams=2, output_mode="count"),
        layers.StringLookup(vocabulary=WORDS, num_oov_indices=2, output_mode="one_hot"),
        layers.Hashing(7),
        layers.Hashing(7, salt=3),
        dtype="string",
    )


def tabular():
    number, category = keras.Input([1]), keras.Input([1], dtype="int64")
    bucket = layers.Discretization([-0.5, 0.0, 0.5])(number)
    outputs = [
        layers.CategoryEncoding(4, output_mode="multi_hot")(bucket),
        layers.IntegerLookup(vocabulary=[1, 3, 5, 7])(category),
        layers.HashedCrossing(5)((bucket, category)),
    ]
    return keras.Model([number, category], outputs)


def small_network():
    return chain(
        [8, 8, 3],
        layers.Conv2D(4, 3, activation="relu"),
        layers.BatchNormalization(),
        layers.DepthwiseConv2D(3, padding="same"),
        layers.MaxPooling2D(),
        layers.Reshape([9, 4]),
        layers.LayerNormalization(),
        layers.GRU(4),
        layers.Dense(3),
        layers.Activation("softmax", dtype="float32"),
    )


def under_policy(policy):
    keras.mixed_precision.set_global_policy(policy)
    model = small_network()
    keras.mixed_precision.set_global_policy("float32")
    return model


def mixed_float16():
    return under_policy("mixed_float16")


def mixed_bfloat16():
    return under_policy("mixed_bfloat16")


def float64():
    return under_policy("float64")


def quantised():
    model = chain([4], layers.Embedding(12, 8), layers.Dense(8), layers.Dense(3), dtype="int32")
    model.quantize("int8")
    return model


def spectrogram():
    return chain([512], layers.MelSpectrogram(64, 32, num_mel_bins=6))


def save(model, path):
    for weight in model.weights:
        if len(weight.shape) == 1 and "float" in str(weight.dtype):
            weight.assign(np.random.uniform(0.2, 1, weight.shape))
    model.save(path.with_suffix(".keras"))
    exported = str(path.with_name(f"{path.name}_exported"))
    if KERAS_3:
        model.export(exported, verbose=False)
    else:
        tf.saved_model.save(model, exported)


MODELS = [
    *(masked_sequences, encoder_decoder, video, waveform, segmenter, resizing, activations),
    *(decoder_block, text, bag_of_words, tabular, mixed_float16, mixed_bfloat16, float64),
    *((quantised, spectrogram) if KERAS_3 else ()),
]

if __name__ == "__main__":
    for make in MODELS:
        keras.utils.set_random_seed(1)
        save(make(), Path(sys.argv[1], f"keras{keras.__version__[0]}_{make.__name__}"))
