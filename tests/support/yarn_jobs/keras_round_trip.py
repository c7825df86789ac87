"""What breaks first when an old TensorFlow meets new dependencies: an LSTM, and an HDF5 file."""

import sys

import numpy as np
import tensorflow as tf

keras = tf.keras
model = keras.Sequential([keras.layers.LSTM(2, input_shape=(3, 1)), keras.layers.Dense(1)])
model.compile("sgd", "mae")
series = np.ones((4, 3, 1), "float32")
model.fit(series, np.ones((4, 1)), verbose=0)
model.save(sys.argv[1])
again = keras.models.load_model(sys.argv[1], compile=False)
assert np.allclose(again.predict(series), model.predict(series))
print(tf.__version__)
