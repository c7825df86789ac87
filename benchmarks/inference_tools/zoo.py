"""The benchmark's models. The same code builds them in Keras 2 and in Keras 3.

    zoo.py weigh FOLDER NAME...    In Keras 2: choose the weights and the inputs
    zoo.py export FOLDER NAME...   Write the SavedModel, and what official TensorFlow computes

Both keep to FOLDER/NAME. The weights are stored apart, so that the peers' converters, which know
Keras 2 best, can be given the twin of a model that Keras 3 exported.
"""

import sys
from collections.abc import Callable
from pathlib import Path

import keras
import numpy as np
import tensorflow as tf
from keras import layers
from keras_models import calibrate, images

BATCHES = (1, 16)
VOCABULARY, TOKENS = 8000, 128
MINILM = "sentence-transformers/all-MiniLM-L6-v2", "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
RESNET18 = "timm/resnet18.a1_in1k", "491b427b45c94c7fb0e78b5474cc919aff584bbf"

Arrays = dict[str, np.ndarray]


def resnet18() -> keras.Model:
    """The layers have the names of timm's weights, with _ for a dot."""

    def convolve(
        x: tf.Tensor, name: str, norm: str, width: int, size: int, stride: int
    ) -> tf.Tensor:
        if size > 1 and stride > 1:
            x = layers.ZeroPadding2D(size // 2)(x)
        padding = "same" if stride == 1 else "valid"
        x = layers.Conv2D(width, size, stride, padding, use_bias=False, name=name)(x)
        return layers.BatchNormalization(epsilon=1e-5, name=norm)(x)

    image = keras.Input([224, 224, 3])
    x = layers.ReLU()(convolve(image, "conv1", "bn1", 64, 7, 2))
    x = layers.MaxPooling2D(3, 2)(layers.ZeroPadding2D(1)(x))
    for stage, width in enumerate((64, 128, 256, 512), 1):
        for block in range(2):
            at, stride = f"layer{stage}_{block}_", 1 if width == x.shape[-1] else 2
            y = layers.ReLU()(convolve(x, f"{at}conv1", f"{at}bn1", width, 3, stride))
            y = convolve(y, f"{at}conv2", f"{at}bn2", width, 3, 1)
            if stride > 1:
                x = convolve(x, f"{at}downsample_0", f"{at}downsample_1", width, 1, stride)
            x = layers.ReLU()(layers.Add()([y, x]))
    return keras.Model(image, layers.Dense(1000, name="fc")(layers.GlobalAveragePooling2D()(x)))


def load_resnet18(model: keras.Model) -> None:
    from huggingface_hub import hf_hub_download
    from safetensors.numpy import load_file

    stored = load_file(hf_hub_download(RESNET18[0], "model.safetensors", revision=RESNET18[1]))
    weights = {name.replace(".", "_"): value for name, value in stored.items()}
    for layer in model.layers:
        parts = ("weight", "bias", "running_mean", "running_var")[: len(layer.weights)]
        values = (weights[f"{layer.name}_{part}"] for part in parts)
        layer.set_weights([v.transpose(2, 3, 1, 0) if v.ndim == 4 else v.T for v in values])


def unet() -> keras.Model:
    """Two levels grow by transposed convolution, and two by resizing."""

    def block(x: tf.Tensor, width: int) -> tf.Tensor:
        for _ in range(2):
            x = layers.BatchNormalization()(layers.Conv2D(width, 3, padding="same")(x))
            x = layers.LeakyReLU(0.1)(x)
        return x

    x = image = keras.Input([128, 128, 3])
    skips = []
    for width in (16, 32, 64, 128):
        skips.append(block(x, width))
        x = layers.MaxPooling2D()(skips[-1])
    x = block(x, 256)
    growers = (
        layers.Conv2DTranspose(128, 2, 2),
        layers.UpSampling2D(interpolation="bilinear"),
        layers.Conv2DTranspose(32, 3, 2, "same"),
        layers.UpSampling2D(),
    )
    for grow, skip in zip(growers, reversed(skips), strict=True):
        x = block(layers.Concatenate()([grow(x), skip]), skip.shape[-1])
    return keras.Model(image, layers.Conv2D(1, 1, activation="sigmoid")(x))


def with_positions(x: tf.Tensor) -> tf.Tensor:
    return x + np.random.default_rng(0).normal(0, 0.03, (1, *x.shape[1:])).astype(np.float32)


def norm(x: tf.Tensor) -> tf.Tensor:
    return layers.LayerNormalization(epsilon=1e-6)(x)


def attend(x: tf.Tensor) -> tf.Tensor:
    return layers.MultiHeadAttention(x.shape[-1] // 64, 64)(x, x)


def feed_forward(x: tf.Tensor) -> tf.Tensor:
    return layers.Dense(x.shape[-1])(layers.Dense(4 * x.shape[-1], activation="gelu")(x))


def encoder() -> keras.Model:
    tokens = keras.Input([TOKENS], dtype="int32")
    x = with_positions(layers.Embedding(VOCABULARY, 256)(tokens))
    for _ in range(6):
        x = norm(x + attend(x))
        x = norm(x + feed_forward(x))
    return keras.Model(tokens, layers.Dense(16, "softmax")(layers.GlobalAveragePooling1D()(x)))


def vit() -> keras.Model:
    """Half the layers of ViT-Tiny."""
    image = keras.Input([224, 224, 3])
    x = with_positions(layers.Reshape((196, 192))(layers.Conv2D(192, 16, 16)(image)))
    for _ in range(6):
        x = x + attend(norm(x))
        x = x + feed_forward(norm(x))
    return keras.Model(image, layers.Dense(100)(layers.GlobalAveragePooling1D()(norm(x))))


def minilm() -> keras.Model:
    from transformers import TFBertModel

    bert = TFBertModel.from_pretrained(MINILM[0], revision=MINILM[1])
    tokens, mask = (keras.Input([TOKENS], dtype="int32") for _ in range(2))
    return keras.Model([tokens, mask], bert(tokens, attention_mask=mask).last_hidden_state)


def lstm() -> keras.Model:
    series = keras.Input([100, 64])
    x = layers.LSTM(128)(layers.LSTM(128, return_sequences=True)(series))
    return keras.Model(series, layers.Dense(10)(x))


def gru() -> keras.Model:
    tokens = keras.Input([TOKENS], dtype="int32")
    x = layers.Embedding(VOCABULARY, 128, keras.initializers.RandomNormal(0, 1))(tokens)
    x = layers.Bidirectional(layers.GRU(128, return_sequences=True))(x)
    return keras.Model(tokens, layers.Dense(16, "softmax")(x))


MODELS: dict[str, Callable[[], keras.Model]] = {
    "mobilenet": lambda: keras.applications.MobileNetV2(weights=None),
    "mobilenet_v3": lambda: keras.applications.MobileNetV3Small(
        (224, 224, 3), weights=None, include_preprocessing=False
    ),
    "efficientnet": lambda: keras.applications.EfficientNetB0(weights=None),
    "resnet50": lambda: keras.applications.ResNet50(weights=None),
    **{each.__name__: each for each in (resnet18, unet, encoder, vit, minilm, lstm, gru)},
}


def sample(name: str, model: keras.Model, count: int) -> Arrays:
    shape = (count, *model.inputs[0].shape[1:])
    if len(shape) == 4:
        pixels = images(count, shape[1])
        return {"x": (pixels + 1) * 127.5 if name == "efficientnet" else pixels}
    if len(shape) == 3:
        return {"x": np.random.normal(size=shape).astype(np.float32)}
    tokens = np.random.randint(1000, VOCABULARY, shape, np.int32)
    if len(model.inputs) == 1:
        return {"x": tokens}
    mask = (np.arange(TOKENS) < np.random.randint(TOKENS // 2, TOKENS, (count, 1))).astype(np.int32)
    return {"x": tokens * mask, "mask": mask}


def weigh(name: str, folder: Path) -> None:
    model = MODELS[name]()
    if name == "resnet18":
        load_resnet18(model)
    elif name != "minilm":
        for weight in model.weights:
            if "bias" in weight.name or "beta" in weight.name:  # Zeros would be optimised away.
                weight.assign_add(np.random.normal(0, 0.05, weight.shape).astype(np.float32))
        calibrate(model, sample(name, model, 4)["x"])
    np.savez(folder / "weights.npz", *model.get_weights())
    np.savez(folder / "inputs.npz", **sample(name, model, max(BATCHES)))


def weighed(name: str, folder: Path) -> tuple[keras.Model, Arrays]:
    model = MODELS[name]()
    model.set_weights(list(np.load(folder / "weights.npz").values()))
    return model, dict(np.load(folder / "inputs.npz"))


def serving(model: keras.Model, inputs: Arrays, batch: int | None) -> Callable[..., Arrays]:
    """The model as a function from the inputs' names to `y`."""

    def serve(*given: tf.Tensor) -> Arrays:
        return {"y": model(given if len(given) > 1 else given[0], training=False)}

    ends = [tf.TensorSpec((batch, *x.shape[1:]), x.dtype, name) for name, x in inputs.items()]
    return tf.function(serve, input_signature=ends, autograph=False)


def export(name: str, folder: Path) -> None:
    model, inputs = weighed(name, folder)
    function = serving(model, inputs, None)
    root = tf.Module()
    root.weights = list(function.get_concrete_function().variables)
    tf.saved_model.save(root, str(folder / name), function)
    y = function(*inputs.values())["y"].numpy()
    for batch in BATCHES:
        (folder / f"b{batch}/expected").mkdir(parents=True)
        np.save(folder / f"b{batch}/expected/y.npy", y[:batch])
        for end, x in inputs.items():
            np.save(folder / f"b{batch}/{end}.npy", x[:batch])


if __name__ == "__main__":
    step, parent, *names = sys.argv[1:]
    for each in names:
        keras.utils.set_random_seed(1)
        Path(parent, each).mkdir(exist_ok=True)
        {"weigh": weigh, "export": export}[step](each, Path(parent, each))
