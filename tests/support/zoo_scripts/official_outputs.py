"""OUT MODEL FILE...: what a SavedModel gives for each file's bytes. No file, if it refuses."""

import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import tensorflow as tf

out, model, *files = sys.argv[1:]
loaded = tf.saved_model.load(model)
serve = loaded.signatures["serving_default"]
((name, spec),) = serve.structured_input_signature[1].items()
for number, file in enumerate(files):
    with suppress(tf.errors.InvalidArgumentError):
        outputs = serve(**{name: tf.reshape(Path(file).read_bytes(), [1] * spec.shape.rank)})
        np.savez(Path(out, f"{number}.npz"), **outputs)
