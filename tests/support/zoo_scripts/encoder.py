"""A masked attention block with a default layer norm. Runs in Keras 2 and in Keras 3."""

import sys
from pathlib import Path

import keras
from keras import layers

if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    x = keras.Input([6, 8])
    y = layers.Conv1D(8, 1)(x)
    y += layers.MultiHeadAttention(2, 4)(y, y, use_causal_mask=True)
    model = keras.Model(x, layers.LayerNormalization()(y))
    model.save(Path(sys.argv[1], f"encoder{keras.__version__[0]}.keras"))
