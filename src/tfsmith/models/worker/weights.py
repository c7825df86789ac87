"""Folding batch norms, scales and padding into the convolutions and products beside them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import tensorflow as tf

from tfsmith.models.compare import Array
from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import Graph, Node, control_inputs, data_inputs, rewrite

_CONVOLUTIONS = ("Conv2D", "DepthwiseConv2dNative")
# Each takes its weights as input 1. The value is the lowest rank that its result can have.
_LINEAR = {
    **dict.fromkeys((*_CONVOLUTIONS, "Conv2DBackpropInput"), 4),
    **{"Conv3D": 5, "MatMul": 2, "BatchMatMulV2": 2},
}
_TRANSPOSES = {"MatMul": "transpose_b", "BatchMatMulV2": "adj_y"}
_BATCH_NORMS = ("FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3")


@dataclass(frozen=True)
class _Affine:
    """`x * scale + shift`, channel by channel."""

    scale: Array
    shift: Array

    def then(self, other: "_Affine") -> "_Affine":
        return _Affine(self.scale * other.scale, self.shift * other.scale + other.shift)


def expand_batch_norms(frozen: Frozen) -> None:
    """At inference one is a scale and a shift, which fold, and need no kernel of their own."""
    graph = frozen.graph
    readers = graph.readers()
    for node in graph.with_op(*_BATCH_NORMS):
        if not _is_plain(node) or node.attr["is_training"].b:
            continue
        parameters = [_constant(graph, edge) for edge in node.input[1:5]]
        known = [value.astype(np.float64) for value in parameters if value is not None]
        if len(known) < 4 or any(readers[f"{node.name}:{index}"] for index in range(1, 6)):
            continue
        gamma, beta, mean, variance = known
        scale = gamma / np.sqrt(variance + node.attr["epsilon"].f)
        factor = graph.add_constant(f"{node.name}/scale", scale.astype(np.float32))
        scaled = graph.add(f"{node.name}/mul", "Mul", [node.input[0], factor.name], T=tf.float32)
        _make_bias_add(graph, node, scaled.name, beta - mean * scale)
    frozen.prune()


def fold_scales(frozen: Frozen) -> None:
    """Leave each linear op followed by at most one `BiasAdd`, which the runtime fuses with it."""
    graph = frozen.graph
    readers = graph.readers()
    for node in graph.with_op(*_LINEAR):
        weights = _constant(graph, node.input[1]) if _is_plain(node) else None
        if weights is None or not weights.size:
            continue
        layout = _channel_layout(node, weights)
        channels = int(np.prod(layout))
        total = _Affine(np.ones(channels), np.zeros(channels))
        last, is_shifted = node, False
        while len(readers[last.name]) == 1 and not readers[f"^{last.name}"]:
            follower, index = readers[last.name][0]
            step = _as_affine(graph, follower, index, channels, _LINEAR[node.op])
            if step is None:
                break
            total, last = total.then(step), follower
            is_shifted |= follower.op not in ("Mul", "RealDiv")
        if last is node:
            continue
        if np.any(total.scale != 1):
            # In float64, a piece at a time.
            folded = np.multiply(weights, total.scale.reshape(layout), out=np.empty_like(weights))
            node.input[1] = graph.add_constant(f"{node.name}/weights", folded).name
        if is_shifted:
            _make_bias_add(graph, last, node.name, total.shift)
        else:
            rewrite(last, "Identity", [node.name], T=tf.float32)
    frozen.prune()


def fold_padding(frozen: Frozen) -> None:
    """Zeros added around an image just before a convolution become that convolution's padding."""
    graph = frozen.graph
    shapes: Any = None
    for node in graph.with_op(*_CONVOLUTIONS):
        pad = graph.nodes.get(node.input[0])
        if pad is None or pad.op != "Pad" or control_inputs(pad) or not _is_plain(node):
            continue
        amounts = _constant(graph, pad.input[1])
        if amounts is None or node.attr["padding"].s != b"VALID" or amounts[[0, 3]].any():
            continue
        if any(rate != 1 for rate in node.attr["dilations"].list.i):
            continue
        shapes = shapes or graph.imported()
        operation = shapes.get_operation_by_name(node.name)
        image, kernel = operation.inputs[0].op.inputs[0].shape, operation.inputs[1].shape
        if image.rank != 4 or not kernel.is_fully_defined():
            continue
        if any(max(amounts[axis]) >= kernel[axis - 1] for axis in (1, 2)):
            continue  # Windows wholly inside the padding are more than kernels are written for.
        strides = node.attr["strides"].list.i
        same = [_same_padding(image[axis], kernel[axis - 1], strides[axis]) for axis in (1, 2)]
        node.input[0] = pad.input[0]
        if same == amounts[1:3].tolist():
            node.attr["padding"].s = b"SAME"
        else:
            node.attr["padding"].s = b"EXPLICIT"
            node.attr["explicit_paddings"].list.i[:] = amounts.flatten().tolist()
    frozen.prune()


def _same_padding(size: int | None, kernel: int, stride: int) -> list[int] | None:
    if size is None and stride > 1:
        return None
    total = max(kernel - ((size or 0) % stride or stride), 0)
    return [total // 2, total - total // 2]


def _is_plain(node: Node) -> bool:
    """Float32 with channels last. Narrower floats would round the folded weights visibly."""
    layout = node.attr["data_format"].s if "data_format" in node.attr else b"NHWC"
    is_float = "T" in node.attr and node.attr["T"].type == tf.float32.as_datatype_enum
    return is_float and layout in (b"NHWC", b"NDHWC")


def _constant(graph: Graph, edge: str) -> Array | None:
    """A constant that waits for something belongs to a loop or a branch, and is left alone."""
    node = graph.nodes.get(edge)
    return None if node is None or node.input else graph.constant(edge)


def _channel_layout(node: Node, weights: Array) -> tuple[int, ...]:
    """The shape in which one value per output channel lines up with the weights."""
    if node.op == "DepthwiseConv2dNative":
        return weights.shape[2:]
    is_transposed = node.op in _TRANSPOSES and node.attr[_TRANSPOSES[node.op]].b
    if is_transposed or node.op == "Conv2DBackpropInput":
        return (weights.shape[-2], 1)
    return weights.shape[-1:]


def _as_affine(graph: Graph, node: Node, index: int, channels: int, rank: int) -> _Affine | None:
    """What `node` does to its input `index`, if that is to scale or shift each channel."""
    if node.op not in ("BiasAdd", "AddV2", "Sub", "Mul", "RealDiv") or not _is_plain(node):
        return None
    value = _constant(graph, data_inputs(node)[1 - index])
    if value is None or control_inputs(node) or (index and node.op in ("BiasAdd", "RealDiv")):
        return None
    per_channel = value.size == 1 or value.size == value.shape[-1] == channels
    if value.ndim > rank or not per_channel or not np.isfinite(value).all():
        return None
    value = value.astype(np.float64).reshape(-1)
    one, zero = np.ones(1), np.zeros(1)
    if node.op == "Mul":
        return _Affine(value, zero)
    if node.op == "RealDiv":
        return _Affine(1 / value, zero) if value.all() else None
    if node.op == "Sub":
        return _Affine(-one, value) if index else _Affine(one, -value)
    return _Affine(one, value)


def _make_bias_add(graph: Graph, node: Node, source: str, bias: Array) -> None:
    """Even of zeros: which ops a model needs must not depend on its weights."""
    constant = graph.add_constant(f"{node.name}/bias", bias.astype(np.float32))
    rewrite(node, "BiasAdd", [source, constant.name], T=tf.float32, data_format="NHWC")
