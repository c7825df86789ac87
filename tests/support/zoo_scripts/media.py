"""Models that take or give encoded images and Unicode text. Runs in TensorFlow 2.14."""

import sys
from pathlib import Path

import tensorflow as tf
from tensorflow import keras

layers = keras.layers
io, strings = tf.io, tf.strings
OUT = Path(sys.argv[1])
TEXT = ([None], tf.string)
keras.utils.set_random_seed(1)


def export(name, function, state=(), **specs):
    module = tf.Module()
    module.state = state
    named = {key: tf.TensorSpec(*spec, name=key) for key, spec in specs.items()}
    concrete = tf.function(function, autograph=False).get_concrete_function(**named)
    tf.saved_model.save(module, str(OUT / name), signatures=concrete)


def each(function, files):
    return tf.map_fn(function, files, fn_output_signature=tf.float32)


network = keras.Sequential(
    [
        keras.Input([32, 32, 3]),
        layers.Conv2D(8, 3, strides=2, activation="relu"),
        layers.GlobalAveragePooling2D(),
        layers.Dense(10, "softmax"),
    ]
)


def classify(image_bytes):
    pixels = each(lambda file: tf.image.resize(io.decode_jpeg(file, 3), [32, 32]), image_bytes)
    return {"scores": network(pixels / 64)}


def of_one_size(examples):
    """It does not resize, and finds its images as base64 in a `tf.Example`."""
    files = io.parse_example(examples, {"image": io.FixedLenFeature([], tf.string)})["image"]

    def decoded(file):
        return tf.reshape(tf.cast(io.decode_png(file), tf.float32), [28, 20, 1])

    return {"rows": tf.reduce_mean(each(decoded, io.decode_base64(files)), 2)}


def from_jpeg(file):
    return {
        "crop": io.decode_and_crop_jpeg(file, [3, 5, 20, 30]),
        "exact": io.decode_jpeg(file, ratio=2, dct_method="INTEGER_ACCURATE"),
        "grey": io.decode_jpeg(file, channels=1),
        "shape": io.extract_jpeg_shape(file),
    }


def encoded(pixels):
    return {
        "png": io.encode_png(pixels),
        "jpeg": io.encode_jpeg(pixels),
        "progressive": io.encode_jpeg(pixels, quality=60, progressive=True, optimize_size=True),
    }


def cases(text):
    points = strings.unicode_decode(text, "UTF-8")
    wide = strings.unicode_transcode(text, "UTF-8", "UTF-16-BE")
    return {
        "lower": strings.lower(text, "utf-8"),
        "upper": strings.upper(text, "utf-8"),
        "scripts": strings.unicode_script(points.values),
        "again": strings.unicode_encode(points, "UTF-8"),
        "through_utf16": strings.unicode_transcode(wide, "UTF-16-BE", "UTF-8"),
        "from_latin1": strings.unicode_transcode(text, "latin1", "UTF-8"),
    }


export("classifier", classify, network.variables, image_bytes=TEXT)
export("of_one_size", of_one_size, examples=TEXT)
export("from_jpeg", from_jpeg, file=([], tf.string))
export("encoded", encoded, pixels=([37, 50, 3], tf.uint8))
export("frames", lambda file: {"frames": io.decode_gif(file)}, file=([], tf.string))
export("bitmap", lambda file: {"pixels": io.decode_bmp(file)}, file=([], tf.string))
export(
    "any_image",
    lambda file: {"pixels": io.decode_image(file, 3, expand_animations=False)},
    file=([], tf.string),
)
export("cases", cases, text=TEXT)
export(
    "shift_jis",
    lambda text: {"utf8": strings.unicode_transcode(text, "Shift_JIS", "UTF-8")},
    text=TEXT,
)

letters = layers.TextVectorization(split="character", vocabulary=list("eé東o"), name="ids")
text = keras.Input([1], dtype=tf.string, name="text")
keras.Model(text, letters(text)).save(OUT / "characters")
