"""One architecture, fresh and after one and two rounds of training. Runs in TensorFlow 2.14.

Fresh biases, scales and norms are zeros and ones, which an optimiser could leave out.
"""

import sys
from pathlib import Path

import numpy as np
from tensorflow import keras

layers = keras.layers

keras.utils.set_random_seed(1)
image = keras.Input((8, 8, 3), name="x")
x = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(4, 3, use_bias=False)(image)))
x = layers.LayerNormalization(epsilon=1e-6)(layers.GlobalAveragePooling2D()(x))
x = layers.BatchNormalization()(layers.Dense(8)(x))
model = keras.Model(image, layers.Dense(2, name="y")(x))
model.compile("adam", "mse")
images, labels = np.random.rand(32, 8, 8, 3).astype("float32"), np.random.rand(32, 2)
for name in ("fresh", "trained", "retrained"):
    folder = Path(sys.argv[1], name)
    folder.mkdir()
    model.save(folder / "model.keras")
    np.save(folder / "x.npy", images)
    np.save(folder / "y.npy", model(images))
    model.fit(images, labels, epochs=5, verbose=0)
