"""What people write around their networks, a family of ops to each tiny SavedModel."""

import sys
from pathlib import Path

import numpy as np
import tensorflow as tf

MODELS = {}
IMAGES = tf.TensorSpec([None, 12, 12, 3])
ROWS = tf.TensorSpec([None, 6])
IDS = tf.TensorSpec([None, 6], tf.int64)
TEXTS = tf.TensorSpec([None], tf.string)


def model(*specs):
    def register(function):
        MODELS[function.__name__] = (function, specs)

    return register


def random(*shape, dtype=np.float32):
    return np.random.RandomState(sum(shape)).normal(size=shape).astype(dtype)


@model(tf.TensorSpec([None, 400]))
def audio(wave):
    spectrum = tf.signal.stft(wave, 64, 32)
    mel = tf.abs(spectrum) @ tf.signal.linear_to_mel_weight_matrix(8, 33, 16000, 80, 7600)
    mfccs = tf.signal.mfccs_from_log_mel_spectrograms(tf.math.log(mel + 1e-3))
    return mfccs, tf.signal.inverse_stft(spectrum, 64, 32), tf.signal.fft2d(spectrum)


@model(tf.TensorSpec([800, 1]))
def speech_commands(wave):
    audio, rate = tf.audio.decode_wav(tf.audio.encode_wav(wave, 16000))
    power = tf.raw_ops.AudioSpectrogram(
        input=audio, window_size=256, stride=128, magnitude_squared=True
    )
    return [tf.raw_ops.Mfcc(spectrogram=power, sample_rate=rate)]


@model(tf.TensorSpec([None, 8, 5]))
def transcription(logits):
    steps, lengths = tf.transpose(logits, [1, 0, 2]), tf.fill(tf.shape(logits)[:1], 8)
    (greedy,), _ = tf.nn.ctc_greedy_decoder(steps, lengths)
    (beam,), scores = tf.nn.ctc_beam_search_decoder(steps, lengths, beam_width=3)
    return (
        tf.sparse.to_dense(greedy),
        tf.sparse.to_dense(beam),
        tf.edit_distance(greedy, beam),
        scores,
    )


@model(tf.TensorSpec([None, 4, 4], tf.float64))
def algebra(x):
    square = x @ tf.linalg.matrix_transpose(x) + tf.eye(4, dtype=x.dtype)
    return [
        tf.linalg.cholesky(square),
        tf.linalg.inv(square),
        tf.linalg.det(square),
        tf.linalg.solve(square, x),
        tf.linalg.eigvalsh(square),
        tf.linalg.svd(x, compute_uv=False),
        tf.linalg.qr(x).r,
        tf.linalg.band_part(x, 1, 0),
        tf.linalg.trace(x),
    ]


@model(ROWS)
def statistics(x):
    positive = tf.abs(x) + 1
    return [
        *(function(x) for function in (tf.math.erf, tf.math.expm1, tf.atan, tf.sin, tf.round)),
        *(function(positive) for function in (tf.math.lgamma, tf.math.log1p, tf.math.digamma)),
        positive**x,
        tf.atan2(x, positive),
        tf.math.divide_no_nan(x, tf.floor(x)),
        tf.math.xlogy(x, positive),
        tf.math.reduce_std(x, 1),
        tf.reduce_logsumexp(x, 1),
        tf.math.cumprod(positive, 1),
        tf.nn.log_softmax(x),
        tf.histogram_fixed_width(x, [-1.0, 1.0], 4),
    ]


@model(ROWS, IDS)
def ranking(scores, ids):
    flat = tf.reshape(ids, [-1])
    return [
        *tf.math.top_k(scores, 3),
        tf.argsort(scores),
        tf.argmin(scores, 1),
        tf.searchsorted(tf.sort(scores), scores),
        tf.gather(scores, ids % 6, batch_dims=1),
        *tf.unique_with_counts(flat),
        tf.math.bincount(tf.cast(flat, tf.int32)),
        tf.math.unsorted_segment_mean(tf.reshape(scores, [-1]), flat, 10),
        tf.boolean_mask(scores, ids > 3),
        tf.one_hot(ids, 10),
        tf.cumsum(ids, 1),
        tf.repeat(flat, flat),
        tf.roll(ids, 2, 1),
        tf.reverse_sequence(scores, ids[:, 0] % 6, 1),
        tf.tensor_scatter_nd_add(tf.zeros([10]), flat[:, None], tf.reshape(scores, [-1])),
        tf.bitwise.bitwise_xor(ids, tf.bitwise.left_shift(ids, 2)),
    ]


@model(IDS)
def sparse_features(ids):
    sparse = tf.sparse.from_dense(ids)
    return [
        tf.nn.safe_embedding_lookup_sparse(random(10, 3), sparse),
        tf.sparse.sparse_dense_matmul(tf.cast(sparse, tf.float32), random(6, 2)),
        tf.sparse.to_dense(tf.sparse.concat(1, [sparse, sparse])),
        tf.sparse.reduce_sum(sparse, 1),
        tf.reduce_mean(tf.gather(random(10, 3), tf.RaggedTensor.from_sparse(sparse)), 1),
    ]


@model(TEXTS)
def strings(texts):
    words = tf.strings.split(tf.strings.strip(tf.strings.regex_replace(texts, "[aeiou]", "_")))
    lengths = tf.strings.length(texts)
    return [
        tf.strings.ngrams(words, 2, pad_values="-").to_tensor(),
        tf.strings.reduce_join(words, 1, separator="+"),
        tf.strings.substr(tf.strings.upper(texts), 0, 2),
        tf.strings.regex_full_match(texts, "t.*"),
        tf.strings.to_number(tf.strings.as_string(lengths)),
        tf.io.decode_base64(tf.io.encode_base64(texts)),
        tf.io.decode_raw(texts, tf.uint8, fixed_length=4),
        tf.strings.bytes_split(texts).row_lengths(),
    ]


@model(TEXTS)
def examples(serialised):
    features = {
        "age": tf.io.FixedLenFeature([2], tf.float32, [1.0, 2.0]),
        "city": tf.io.FixedLenFeature([], tf.string, "none"),
        "tags": tf.io.VarLenFeature(tf.int64),
    }
    parsed = tf.io.parse_example(serialised, features)
    return parsed["age"] @ random(2, 3), parsed["city"], parsed["tags"].dense_shape


@model(tf.TensorSpec([None, 12, 12, 3], tf.uint8))
def camera(pixels):
    image = tf.image.convert_image_dtype(pixels, tf.float32)
    return [
        tf.image.rgb_to_hsv(image),
        tf.image.rgb_to_grayscale(pixels),
        tf.image.per_image_standardization(image),
        tf.image.adjust_contrast(tf.image.adjust_hue(image, 0.1), 1.5),
        tf.image.resize(pixels, [5, 7], antialias=True),
        tf.image.resize(pixels, [5, 7], "area"),
        tf.image.resize(pixels, [5, 7], "nearest"),
        tf.image.resize_with_pad(image, 8, 10),
        tf.image.rot90(pixels),
        tf.image.sobel_edges(image),
    ]


@model(IMAGES)
def vision(images):
    return [
        tf.image.extract_patches(images, [1, 4, 4, 1], [1, 4, 4, 1], [1] * 4, "VALID"),
        tf.nn.depth_to_space(tf.nn.space_to_depth(images, 2)[..., ::-1], 2),
        tf.nn.local_response_normalization(images),
        *tf.nn.max_pool_with_argmax(images, 2, 2, "SAME"),
        tf.nn.dilation2d(images, random(2, 2, 3), [1] * 4, "SAME", "NHWC", [1] * 4),
        tf.nn.atrous_conv2d(images, random(3, 3, 3, 2), 2, "SAME"),
        tf.pad(images, [[0, 0], [2, 2], [2, 2], [0, 0]], "REFLECT"),
        tf.image.crop_and_resize(images, [[0.1, 0.2, 0.8, 0.9]], [0], [4, 4]),
    ]


@model(tf.TensorSpec([None, 10, 3]))
def detections(scores):
    corners = np.abs(random(10, 1, 2)) / 8
    anchors = np.concatenate([corners, corners + 0.4], -1)
    boxes = tf.tile(anchors[None], [tf.shape(scores)[0], 1, 1, 1])
    return [
        *tf.image.combined_non_max_suppression(boxes, scores, 3, 5),
        *tf.image.non_max_suppression_with_scores(
            anchors[:, 0], scores[0, :, 0], 4, soft_nms_sigma=0.5
        ),
        *tf.image.non_max_suppression_padded(
            boxes[:, :, 0], scores[..., 0], 4, pad_to_max_output_size=True
        ),
    ]


@model(ROWS)
def quantisation(x):
    packed = tf.quantization.quantize(x, -1.0, 1.0, tf.quint8)
    return [
        tf.quantization.dequantize(*packed),
        tf.quantization.fake_quant_with_min_max_vars(x, -1.0, 1.0),
        tf.quantization.quantize_and_dequantize_v2(x, -1.0, 1.0, range_given=True),
        tf.cast(x * 100, tf.int8) // 3,
        tf.cast(x * 100, tf.int16) * 3,
        tf.bitcast(x, tf.uint32),
    ]


@model(ROWS)
def generation(state):
    def step(index, state, tokens):
        token = tf.argmax(state, 1, tf.int32)
        following = tf.tanh(state @ random(6, 6) + tf.gather(random(6, 6), token))
        return index + 1, following, tokens.write(index, token)

    start = (0, state, tf.TensorArray(tf.int32, 0, dynamic_size=True))
    _, _, tokens = tf.while_loop(lambda index, *_: index < 5, step, start)
    branches = [lambda: state * 2, lambda: state - 1, lambda: -state]
    return [
        tokens.stack(),
        tf.map_fn(lambda row: tf.cond(row[0] > 0, lambda: row, lambda: row[::-1]), state),
        tf.scan(tf.add, state),
        tf.switch_case(tf.argmax(state[0, :3], output_type=tf.int32), branches),
        tf.random.stateless_categorical(state, 3, [1, 2]),
        state + tf.random.stateless_normal(tf.shape(state), [1, 2]),
    ]


@model(tf.TensorSpec([None, 301, 67]))
def large(x):
    """Enough work that TensorFlow's own kernels share it out among threads."""
    scores = tf.nn.softmax(tf.matmul(x, x, transpose_b=True))
    buckets = tf.cast(tf.reshape(tf.abs(x), [-1]) * 64, tf.int32)
    return [
        tf.tanh(scores @ x) * x[:, :1],
        tf.reduce_max(tf.transpose(scores, [2, 0, 1]), 2),
        tf.math.bincount(buckets),
    ]


@model(IMAGES)
def saliency(images):
    with tf.GradientTape() as tape:
        tape.watch(images)
        features = tf.nn.relu(tf.nn.conv2d(images, random(3, 3, 3, 4), 1, "SAME"))
        pooled = tf.reduce_mean(tf.nn.max_pool2d(features, 2, 2, "SAME"), [1, 2])
        score = tf.sigmoid(pooled @ random(4, 2) / 8)[:, 0]
    return [tape.gradient(score, images)]


if __name__ == "__main__":
    for name, (function, specs) in MODELS.items():
        traced = tf.function(lambda *x, f=function: list(f(*x)), autograph=False)
        path = Path(sys.argv[1], f"tf{tf.__version__.split('.')[1]}_{name}")
        tf.saved_model.save(tf.Module(), str(path), traced.get_concrete_function(*specs))
