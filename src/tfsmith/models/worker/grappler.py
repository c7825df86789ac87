"""Grappler, TensorFlow's graph optimiser, run now because the runtime leaves it out."""

from collections.abc import Collection
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import rewriter_config_pb2
from tensorflow.python.grappler import tf_optimizer

from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import Graph, is_stored, node_of, rewrite, type_of
from tfsmith.models.worker.neutral import neutral_weights_hidden

_Config = rewriter_config_pb2.RewriterConfig
_CONTROL_FLOW = ("If", "While", "Case", "StatelessIf", "StatelessWhile", "StatelessCase")
_AGAINST_INLINING = ("_noinline", "api_implements", "api_preferred_device", "_XlaMustCompile")


def inline(frozen: Frozen) -> None:
    """Replace calls with their bodies, and `If` and `While` with `Switch` and `Merge`."""
    functions = frozen.graph.functions()
    if not functions:
        return
    nodes = frozen.graph.all_nodes()
    for holder in (*functions, *nodes):
        for name in _AGAINST_INLINING:
            holder.attr.pop(name, None)
    for node in nodes:
        if node.op in _CONTROL_FLOW:
            node.attr["_lower_using_switch_merge"].b = True
    _optimise(frozen, (), function_optimization=_Config.AGGRESSIVE)


def unbatch_calls(graph: Graph) -> None:
    """TensorFlow Serving's `BatchFunction` is a call, batched across requests."""
    for node in graph.all_nodes():
        if node.op == "BatchFunction":
            node.op = "StatefulPartitionedCall"
            node.attr["Tin"].list.type.extend(node.attr["Tcaptured"].list.type)
            for name in set(node.attr) - {"f", "Tin", "Tout"}:
                del node.attr[name]


def simplify(frozen: Frozen) -> None:
    """Only passes that leave standard ops: the remapper and `arithmetic` add private ones."""
    _fold_stored_identities(frozen)
    whole = _foldable_weights(frozen)
    with neutral_weights_hidden(frozen):
        _optimise(
            frozen,
            whole,
            # Aggressive here means trusting the inputs to have the shapes that the signature gives.
            constant_folding=_Config.AGGRESSIVE,
            common_subgraph_elimination=_Config.ON,
            dependency_optimization=_Config.ON,
            loop_optimization=_Config.ON,
        )
    _fold_stored_identities(frozen)


def _foldable_weights(frozen: Frozen) -> set[str]:
    """Grappler needs the values of only those large weights that meet other constants."""
    graph = frozen.graph
    varying, readers = graph.following(map(node_of, frozen.inputs.values())), graph.readers()
    return {
        node.name
        for node in filter(is_stored, graph.nodes.values())
        if any(reader.name not in varying for reader, _ in readers[node.name])
    }


def _fold_stored_identities(frozen: Frozen) -> None:
    """What Grappler would do with the other large weights, if it saw them."""
    frozen.prune()  # Which puts sources first.
    graph, roots = frozen.graph, set(frozen.roots)
    for node in graph.with_op("Identity"):
        if is_stored(source := graph.nodes[node_of(node.input[0])]) and node.name not in roots:
            value, waits = source.attr["value"].tensor, set(source.input) - set(node.input)
            rewrite(node, "Const", sorted(waits), dtype=type_of(source, "dtype"), value=value)
    first: dict[object, str] = {}
    twins = {}
    for node in filter(is_stored, graph.nodes.values()):
        content = (node.attr["value"].SerializeToString(), frozenset(node.input))
        twins[node.name] = first.setdefault(content, node.name)
    graph.redirect(twins | {f"^{name}": f"^{twin}" for name, twin in twins.items()})
    frozen.prune()


def _optimise(frozen: Frozen, whole: Collection[str], **passes: Any) -> None:
    config = tf.compat.v1.ConfigProto()
    options = config.graph_options.rewrite_options
    for field in _Config.DESCRIPTOR.fields:
        if field.enum_type and field.enum_type.name == "Toggle":
            setattr(options, field.name, passes.get(field.name, _Config.OFF))
    options.memory_optimization = _Config.NO_MEM_OPT
    options.disable_model_pruning = True
    options.disable_tfg_optimizer = True
    options.min_graph_nodes = -1
    options.meta_optimizer_timeout_ms = -1
    graph_def, hidden = frozen.graph.for_tensorflow(whole=whole)
    meta = tf.compat.v1.MetaGraphDef(graph_def=graph_def)
    del graph_def
    meta.collection_def["train_op"].node_list.value.extend(frozen.roots)
    producer = frozen.graph.producer
    frozen.graph = Graph(tf_optimizer.OptimizeGraph(config, meta))
    frozen.graph.producer = producer
    frozen.graph.nodes |= {node.name: node for node in hidden}
    frozen.prune()
