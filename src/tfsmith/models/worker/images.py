"""Encoded images, for the inputs that a model decodes."""

import base64
import re
from collections.abc import Iterator
from typing import Any

import tensorflow as tf

from tfsmith.models import pictures
from tfsmith.models.worker.graph import Graph, node_of

_DECODER = re.compile(r"Decode(Image|(AndCrop)?Jpeg|Png|Gif|Bmp)|ExtractJpegShape")
_ENCODERS = {
    "Jpeg": lambda pixels: tf.io.encode_jpeg(pixels[:, :, :3], quality=90).numpy(),
    "Png": lambda pixels: tf.io.encode_png(pixels).numpy(),
    "Gif": pictures.gif,
    "Bmp": pictures.bmp,
}
# Large enough for the usual crops, and not square, so that swapped sides show.
_ANY_SIZE = (240, 320, 3)
_LONGEST_SIDE = 2048
_MOST_SIZES = 4


def decodes(graph: Graph, tensor: str) -> bool:
    """Whether the input `tensor` goes into an image decoder."""
    followers = (graph.nodes[name] for name in graph.following([node_of(tensor)]))
    return any(_DECODER.fullmatch(node.op) for node in graph.ops_run_by(*followers))


def seeded_images(graph: Graph) -> Iterator[list[tuple[bytes, ...]]]:
    """For each size that the model may take, two images in each format, its decoders' own first."""
    ops = {node.op for node in graph.all_nodes()}
    decoders = " ".join(filter(_DECODER.fullmatch, ops))
    formats = sorted(_ENCODERS, key=lambda name: name not in decoders)
    wrappers: list[Any] = [base64.urlsafe_b64encode] * ("DecodeBase64" in ops) + [bytes]
    for size in dict.fromkeys([_ANY_SIZE, *_stated_sizes(graph), (224, 224, 3)]):
        pixels = [pictures.seeded_pixels(*size, seed) for seed in (1, 2)]
        for wrap in wrappers:
            yield [tuple(wrap(_ENCODERS[name](each)) for each in pixels) for name in formats]


def _stated_sizes(graph: Graph) -> list[tuple[int, int, int]]:
    """A model that does not resize its images reshapes them, or states their shape."""
    shapes: list[list[int]] = []
    for node in graph.all_nodes():
        for name in ("shape", "element_shape"):
            shapes += [[dim.size for dim in node.attr[name].shape.dim]] if name in node.attr else []
        tensor = node.attr["value"].tensor if node.op == "Const" else None
        if tensor and [dim.size for dim in tensor.tensor_shape.dim] in ([3], [4]):
            shapes += [tf.make_ndarray(tensor).tolist()] * tf.as_dtype(tensor.dtype).is_integer
    sizes = {
        (height, width, channels)
        for *_, height, width, channels in (shape for shape in shapes if len(shape) in (3, 4))
        if channels in (1, 3, 4) and 1 < min(height, width) <= max(height, width) <= _LONGEST_SIDE
    }
    return sorted(sizes, reverse=True)[:_MOST_SIZES]
