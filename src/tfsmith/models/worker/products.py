"""Undoing `tf.tensordot`, with which Keras 2 applies a dense layer to a sequence."""

from typing import Any

import tensorflow as tf

from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import Graph, Node, control_inputs, node_of, rewrite


def unflatten_products(frozen: Frozen) -> None:
    """Flatten, multiply and restore the shape is one `BatchMatMulV2`, which its bias can join."""
    graph = frozen.graph
    imported = None
    for outer in graph.with_op("Reshape"):
        product = _producer(graph, outer, 0, "MatMul")
        inner = product and _producer(graph, product, 0, "Reshape")
        if not product or not inner or product.attr["transpose_a"].b:
            continue
        weights = graph.constant(product.input[1])
        if weights is None or product.attr["transpose_b"].b or weights.dtype != "float32":
            continue
        imported = imported or graph.imported()
        before = imported.get_operation_by_name(inner.name).inputs[0].shape
        after = imported.get_operation_by_name(outer.name).outputs[0].shape
        if (before.rank or 0) < 2 or before.rank != after.rank:
            continue
        if (before[-1], after[-1]) != weights.shape:
            continue
        if _same_leading_sizes(before, after) or _copies_shape(graph, outer, inner, before.rank):
            rewrite(outer, "BatchMatMulV2", [inner.input[0], product.input[1]], T=tf.float32)
    frozen.prune()


def _producer(graph: Graph, node: Node, index: int, op: str) -> Node | None:
    source = graph.nodes[node_of(node.input[index])]
    return source if source.op == op and not control_inputs(source) else None


def _same_leading_sizes(before: Any, after: Any) -> bool:
    """One unknown size must be equal too, because the number of rows is."""
    sizes = before.as_list()[:-1]
    return bool(sizes == after.as_list()[:-1] and sizes.count(None) <= 1)


def _copies_shape(graph: Graph, outer: Node, inner: Node, rank: int) -> bool:
    """Whether the result's shape starts with all but the last of the input's own sizes."""
    concat = _producer(graph, outer, 1, "ConcatV2")
    gather = concat and _producer(graph, concat, 0, "GatherV2")
    shape = gather and _producer(graph, gather, 0, "Shape")
    if not gather or not shape or shape.input[0] != inner.input[0]:
        return False
    axes = graph.constant(gather.input[1])
    return axes is not None and axes.tolist() == list(range(rank - 1))
