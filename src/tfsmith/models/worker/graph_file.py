"""Opening a frozen GraphDef, which names neither its inputs nor its outputs."""

import difflib
from pathlib import Path
from typing import Any

import tensorflow as tf
from google.protobuf import message as protobuf_message
from google.protobuf import text_format

from tfsmith.errors import UsageError
from tfsmith.models.job import Job, Port
from tfsmith.models.worker import fit, original
from tfsmith.models.worker.frozen import SIGNATURE, Frozen
from tfsmith.models.worker.graph import Graph, Node, node_of, op_def, tensor_of
from tfsmith.models.worker.original import Original, Session
from tfsmith.text import read_text

_PLACEHOLDERS = ("Placeholder", "PlaceholderV2")
_VARIABLES = ("VarHandleOp", "VariableV2", "Variable")
_TABLE_FILLERS = ("InitializeTable", "LookupTableImport")
# Leftovers of freezing and of control flow, which nothing reads although they are not results.
_NEVER_OUTPUTS = (
    *_PLACEHOLDERS,
    *_VARIABLES,
    *("Const", "PlaceholderWithDefault", "Assign", "ReadVariableOp", "VarIsInitializedOp"),
    *("Switch", "Enter", "HashTable", "HashTableV2"),
)
# Ops whose other outputs are for training or for the executor.
_ONE_RESULT = ("FusedBatchNorm", "Merge")


def parse(path: Path, message: Any, *, text: bool) -> Any:
    try:
        if text:
            text_format.Parse(read_text(path, limit=1 << 31), message)
        else:
            message.ParseFromString(path.read_bytes())
    except (text_format.ParseError, protobuf_message.DecodeError, RecursionError) as error:
        raise UsageError(
            f"{path.name} is damaged: {error!s:.300}", hint="Copy or export the model again."
        ) from error
    return message


def open_graph(path: Path, job: Job) -> Original:
    if job.signature and job.alone and job.signature != "serving_default":
        raise UsageError(
            "a frozen graph has no signatures", hint="Choose what to compute with --outputs."
        )
    graph = Graph(parse(path, tf.compat.v1.GraphDef(), text=job.kind == "graph-text"))
    signed = Frozen.from_signed(graph) if SIGNATURE in graph.nodes else None
    known = signed.outputs if signed else {name: name for name in _unread(graph)}
    similar = [
        near for name in job.outputs for near in difflib.get_close_matches(name, graph.nodes)
    ]
    chosen = original.chosen_outputs(
        job, lambda name: name in known or node_of(name) in graph.nodes, [*known, *similar]
    )
    wanted = {tensor_of(name): known.get(name, name) for name in chosen} or known
    if not wanted:
        raise UsageError("the graph computes nothing", hint="Name its results with --outputs.")

    graph_nodes = graph.nodes
    graph.prune(wanted.values())
    needed, graph.nodes = graph.nodes, graph_nodes
    init = [signed.init] if signed and signed.init else _table_fillers(graph, needed)
    feeds = signed.inputs if signed else {node.name: node.name for node in _inputs(needed)}
    graph.prune([*feeds.values(), *wanted.values(), *init])
    original.refuse_code(graph, job)
    fit.refuse_unknown(graph, opening=True)
    if not signed and (variables := graph.with_op(*_VARIABLES)):
        raise UsageError(
            f"the graph is not frozen: the value of its variable {variables[0].name} is not in it",
            hint="Give the SavedModel instead, or freeze the graph with its checkpoint.",
        )
    graph_def = graph.to_proto()
    imported = tf.Graph()
    with imported.as_default():
        for node in graph_def.node:
            node.device = ""
            node.attr.pop("_class", None)  # It may name a node that was pruned.
        tf.import_graph_def(graph_def, name="")

    def start() -> Session:
        session = original.new_session(imported)
        session.run(init)
        return session

    inputs, outputs = original.usable_ports(
        [_ports(imported, name, edge)[0] for name, edge in feeds.items()],
        [port for name, edge in wanted.items() for port in _ports(imported, name, edge)],
    )
    used = ["--signature serving_default", *(f"--outputs {name}" for name in chosen)]
    return Original(graph, inputs, outputs, start, used)


def _unread(graph: Graph) -> list[str]:
    read = {node_of(edge) for node in graph.nodes.values() for edge in node.input}

    def is_result(node: Node) -> bool:
        definition = op_def(node.op)
        source = graph.nodes.get(node_of(node.input[0])) if node.input else None
        if node.op == "Identity" and source and source.op in ("Const", "Switch", *_VARIABLES):
            return False
        return node.op not in _NEVER_OUTPUTS and (definition is None or bool(definition.output_arg))

    return [name for name, node in graph.nodes.items() if name not in read and is_result(node)]


def _inputs(nodes: dict[str, Node]) -> list[Node]:
    """A placeholder with a default, such as `is_training`, is an input only if nothing else is."""
    required = [node for node in nodes.values() if node.op in _PLACEHOLDERS]
    optional = [node for node in nodes.values() if node.op == "PlaceholderWithDefault"]
    return sorted(required or optional, key=lambda node: node.name)


def _table_fillers(graph: Graph, needed: dict[str, Node]) -> list[str]:
    return [
        node.name
        for node in graph.nodes.values()
        if node.op.startswith(_TABLE_FILLERS) and node_of(node.input[0]) in needed
    ]


def _ports(imported: Any, name: str, edge: str) -> list[Port]:
    """One tensor for `node:1`. For `node`, all that it gives: `node`, `node:1` and so on."""
    operation = imported.get_operation_by_name(node_of(edge))
    index = edge.partition(":")[2]
    if not operation.outputs or not (index or "0").isdecimal():
        raise UsageError(f"{edge} is not a tensor", hint="Name a node that gives a result.")
    if int(index or 0) >= len(operation.outputs):
        raise UsageError(
            f"there is no tensor {edge}",
            hint=f"The node's last output is {operation.outputs[-1].name}.",
        )
    if index or operation.type.startswith(_ONE_RESULT):
        tensors = {name: operation.outputs[int(index or 0)]}
    else:
        tensors = {tensor_of(tensor.name): tensor for tensor in operation.outputs}
    return [original.port(key, t.name, t.dtype, t.shape) for key, t in tensors.items()]
