"""A public pretrained model as a SavedModel, real inputs, and official TensorFlow's outputs.

    pretrained.py OUT NAME TENSORFLOW_SOURCE

Runs in TensorFlow 2.14 with transformers. The photograph and the recording are in that source.
"""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf
import transformers as hub

OUT, NAME, SOURCE = Path(sys.argv[1]), sys.argv[2], Path(sys.argv[3])
REPOSITORY, REVISION = {
    "vision": ("microsoft/resnet-50", "34c2154c194f829b11125337b98c8f5f9965ff19"),
    "text": ("sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"),
    "speech": ("openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"),
}[NAME]


def load(kind):
    return kind.from_pretrained(REPOSITORY, revision=REVISION)


def vision():
    """From JPEG bytes, as a serving export takes them."""
    model = load(hub.TFResNetForImageClassification)

    def pixels(file):
        image = tf.image.resize(tf.io.decode_jpeg(file, 3), [224, 224]) / 255
        return (image - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]

    def serve(image):
        batch = tf.map_fn(pixels, image, fn_output_signature=tf.float32)
        return {"logits": model(tf.transpose(batch, [0, 3, 1, 2])).logits}

    photograph = SOURCE / "tensorflow/examples/label_image/data/grace_hopper.jpg"
    return model, serve, {"image": ([None], np.array([photograph.read_bytes()]))}


def text():
    model = load(hub.TFBertModel)

    def serve(input_ids, attention_mask, token_type_ids):
        states = model(input_ids, attention_mask, token_type_ids).last_hidden_state
        total = tf.reduce_sum(states * tf.cast(attention_mask[:, :, None], tf.float32), 1)
        return {"embedding": tf.math.l2_normalize(total, 1)}

    sentences = ["A dog runs in the park.", "The puppy is playing outside", "Taxes are due."]
    tokens = load(hub.AutoTokenizer)(sentences, padding=True, return_tensors="np")
    return model, serve, {key: ([None, None], np.int32(ids)) for key, ids in tokens.items()}


def speech():
    """The encoder, and the decoder's loop with its cache."""
    model = load(hub.TFWhisperForConditionalGeneration)

    def serve(features):
        return {
            "states": model.get_encoder()(features).last_hidden_state,
            "tokens": model.generate(features, max_new_tokens=12),
        }

    recording = SOURCE / "tensorflow/core/kernels/spectrogram_test_data/short_test_segment.wav"
    samples, rate = (each.numpy() for each in tf.audio.decode_wav(recording.read_bytes(), 1))
    times = np.arange(0, len(samples), rate / 16000)
    sound = np.interp(times, np.arange(len(samples)), samples[:, 0])
    features = load(hub.WhisperFeatureExtractor)(sound, sampling_rate=16000).input_features
    return model, serve, {"features": ([1, 80, 3000], np.float32(features))}


model, serve, inputs = globals()[NAME]()
specs = {key: tf.TensorSpec(shape, tf.as_dtype(x.dtype), key) for key, (shape, x) in inputs.items()}
function = tf.function(serve).get_concrete_function(**specs)
root = tf.Module()
root.weights = list(model.weights)
tf.saved_model.save(root, str(OUT / NAME), signatures=function)
values = {key: value for key, (_, value) in inputs.items()}
outputs = function(**{key: tf.constant(value) for key, value in values.items()})
for side, arrays in (("inputs", values), ("outputs", outputs)):
    (OUT / side).mkdir()
    for key, value in arrays.items():
        np.save(OUT / side / f"{key}.npy", value)
