"""Undoing the batch norm in training mode with which Keras 2 computes a layer norm."""

from typing import Any

import numpy as np
import tensorflow as tf

from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import Graph, Node, control_inputs, data_inputs, node_of, rewrite

_FLOAT = tf.float32.as_datatype_enum


def expand_layer_norms(frozen: Frozen) -> None:
    """On a CPU that kernel transposes twice. As plain ops, the runtime fuses it with its gain."""
    graph = frozen.graph
    readers, imported = graph.readers(), None
    for norm in graph.with_op("FusedBatchNormV3"):
        inner = graph.nodes[node_of(norm.input[0])]
        if graph.nodes[node_of(norm.input[3])].op != "Const":
            continue
        if inner.op != "Reshape" or control_inputs(inner) or not _only_normalises(graph, norm):
            continue
        if any(readers[f"{norm.name}:{index}"] for index in range(1, 6)):
            continue
        imported = imported or graph.imported()
        before = imported.get_operation_by_name(inner.name).inputs[0].shape
        if not before.rank or not _makes_rows(graph, inner, before):
            continue
        product = _normalised(graph, norm, inner.input[0])
        for outer, index in readers[norm.name]:
            if outer.op == "Reshape" and index == 0 and _restores(graph, outer, inner, before):
                rewrite(outer, "Identity", [product], T=tf.float32)
        index_type = tf.as_dtype(inner.attr["Tshape"].type)
        rewrite(norm, "Reshape", [product, inner.input[1]], T=tf.float32, Tshape=index_type)
    frozen.prune()


def _only_normalises(graph: Graph, norm: Node) -> bool:
    def is_all(edge: str, value: float) -> bool:
        node = graph.nodes[node_of(edge)]
        values = graph.constant(node.input[1] if node.op == "Fill" else edge)
        return values is not None and bool(np.all(values == value))

    layout = (norm.attr["T"].type, norm.attr["data_format"].s, norm.attr["is_training"].b)
    return (
        layout == (_FLOAT, b"NCHW", True) and is_all(norm.input[1], 1) and is_all(norm.input[2], 0)
    )


def _makes_rows(graph: Graph, reshape: Node, before: Any) -> bool:
    """Whether the new shape is [1, rows, the last size, 1]."""

    def values(edge: str) -> list[int] | None:
        constant = graph.constant(edge)
        return None if constant is None else [int(value) for value in constant.flat]

    def source(node: Node, index: int) -> Node:
        return graph.nodes[node_of(node.input[index])]

    pack = source(reshape, 1)
    if pack.op != "Pack":
        sizes = values(pack.name) or []
        return sizes[:1] + sizes[2:] == [1, before[-1], 1]
    if [values(edge) for edge in data_inputs(pack)[::3]] != [[1], [1]]:
        return False
    if (product := source(pack, 2)).op != "Prod":
        return values(product.name) == [before[-1]]
    tail = source(product, 0)
    return bool(
        tail.op == "StridedSlice"
        and (source(tail, 0).op, source(tail, 0).input[:1]) == ("Shape", reshape.input[:1])
        and values(tail.input[1]) in ([before.rank - 1], [-1])
        and values(tail.input[3]) == [1]
        and (tail.attr["begin_mask"].i, tail.attr["end_mask"].i) == (0, 1)
    )


def _normalised(graph: Graph, norm: Node, x: str) -> str:
    def add(op: str, *inputs: str) -> str:
        node = graph.add(f"{norm.name}/{op}", op, [*inputs, *control_inputs(norm)], T=tf.float32)
        if op == "Mean":
            node.attr["keep_dims"].b = True
        return str(node.name)

    def constant(value: Any) -> str:
        node = graph.add_constant(f"{norm.name}/constant", value)
        # The empty mean waits for what puts it in the same loop or branch.
        node.input.extend(control_inputs(graph.nodes[node_of(norm.input[3])]))
        return str(node.name)

    last, epsilon = constant(np.int32(-1)), constant(np.float32(norm.attr["epsilon"].f))
    centred = add("Sub", x, add("Mean", x, last))
    variance = add("Mean", add("Square", centred), last)
    return add("Mul", centred, add("Rsqrt", add("AddV2", variance, epsilon)))


def _restores(graph: Graph, outer: Node, inner: Node, before: Any) -> bool:
    shape = graph.nodes[node_of(outer.input[1])]
    if shape.op == "Shape":
        return bool(shape.input[0] == inner.input[0])
    sizes = graph.constant(shape.name)
    return sizes is not None and sizes.tolist() == [size or -1 for size in before.as_list()]
