"""Models that TensorFlow 2.14 cannot open. Runs in the newest TensorFlow, with Keras 3."""

import sys
from pathlib import Path

import keras
import numpy as np
from keras import layers


def keras3(out):
    """Inputs and outputs in dictionaries, and a batch norm that is spelt out as arithmetic."""
    inputs = {"image": keras.Input([8, 8, 3]), "extra": keras.Input([4])}
    x = layers.BatchNormalization()(layers.Conv2D(4, 3)(inputs["image"]))
    features = layers.GlobalAveragePooling2D()(layers.ReLU()(x)) + inputs["extra"]
    scores = layers.Dense(3, activation="softmax")(features)
    model = keras.Model(inputs, {"scores": scores, "features": features})
    for weight in model.weights:
        if len(weight.shape) == 1:
            weight.assign(np.random.uniform(0.2, 1, weight.shape))
    model.save(out / "keras3.keras")


if __name__ == "__main__":
    keras.utils.set_random_seed(1)
    keras3(Path(sys.argv[1]))
