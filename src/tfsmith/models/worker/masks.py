"""Leaving an attention mask as small as it was given."""

from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import Graph, control_inputs, data_inputs, node_of


def drop_full_masks(frozen: Frozen) -> None:
    """Keras 3 selects scores by `ones_like(scores) & mask`, which needs them whole in memory."""
    graph = frozen.graph
    for select in graph.with_op("SelectV2"):
        both = graph.nodes[node_of(select.input[0])]
        if both.op != "LogicalAnd" or control_inputs(both):
            continue
        for ones, mask in (both.input, both.input[::-1]):
            if _is_true_like(graph, ones, data_inputs(select)[1:]):
                select.input[0] = mask
    frozen.prune()


def _is_true_like(graph: Graph, edge: str, tensors: list[str]) -> bool:
    fill = graph.nodes[node_of(edge)]
    if fill.op != "Fill" or control_inputs(fill):
        return False
    shape = graph.nodes[node_of(fill.input[0])]
    return shape.op == "Shape" and shape.input[0] in tensors and bool(graph.constant(fill.input[1]))
