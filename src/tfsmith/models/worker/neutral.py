"""Keeping the ops of weights that happen to be all zeros or all ones, as fresh ones are.

Grappler would drop `x + 0` and `x * 1`, and the same model, once trained, would need other kernels.
"""

from collections.abc import Iterator
from contextlib import contextmanager

from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import Graph, Node, data_inputs, node_of, type_of

_DROPPABLE = ("Add", "AddV2", "BiasAdd", "Sub", "Mul", "MatMul", "BatchMatMul", "BatchMatMulV2")


@contextmanager
def neutral_weights_hidden(frozen: Frozen) -> Iterator[None]:
    """Meanwhile, what is made of them meets the inputs through a `Print`, which nothing folds."""
    graph = frozen.graph
    varying = graph.following(map(node_of, frozen.inputs.values()))
    neutral = [node.name for node in graph.with_op("Const") if _is_neutral(graph, node)]
    hidden, screens = graph.following(neutral) - varying, []
    for node in graph.with_op(*_DROPPABLE):
        for index, edge in enumerate(data_inputs(node)):
            if node.name in varying and node_of(edge) in hidden:
                screen = graph.add(
                    f"{node.name}/screen", "Print", [edge], T=type_of(node, "T"), U=[]
                )
                node.input[index] = screen.name
                screens.append(screen.name)
    yield
    graph = frozen.graph
    sources = {name: graph.nodes[name].input[0] for name in screens if name in graph.nodes}
    graph.redirect(sources | {f"^{name}": f"^{node_of(edge)}" for name, edge in sources.items()})
    frozen.prune()


def _is_neutral(graph: Graph, node: Node) -> bool:
    """A scalar is part of a formula, and does not change with training."""
    if not (type_of(node, "dtype").is_floating and node.attr["value"].tensor.tensor_shape.dim):
        return False
    values = graph.constant(node.name)
    if values is None or not values.size:
        return False
    return values.flat[0] in (0, 1) and bool((values == values.flat[0]).all())
