"""One architecture, fresh and after one and two rounds of training. Runs in TensorFlow 2.14.

Fresh biases, scales and norms are zeros and ones, which an optimiser could leave out.
"""

import sys
from pathlib import Path

import numpy as np
from tensorflow import keras

layers = keras.layers

keras.utils.set_random_seed(1)
rows = keras.Input((3,), name="x")
x = layers.Reshape((4, 4, 2))(layers.Dense(32)(rows))
x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(4, 3, use_bias=False)(x)))
x = layers.LayerNormalization(epsilon=1e-6)(layers.GlobalAveragePooling2D()(x))
x = layers.BatchNormalization()(layers.Dense(8)(x))
model = keras.Model(rows, layers.Dense(2, name="y")(x))
model.compile("adam", "mse")
inputs, labels = np.random.rand(32, 3).astype("float32"), np.random.rand(32, 2)
inputs[0] = 1, 0, 0  # As in the guides.
for name in ("fresh", "trained", "retrained"):
    folder = Path(sys.argv[1], name)
    folder.mkdir()
    model.save(folder / "model.keras")
    np.save(folder / "x.npy", inputs)
    np.save(folder / "y.npy", model(inputs))
    model.fit(inputs, labels, epochs=5, verbose=0)
