"""Opening a frozen GraphDef, which names neither its inputs nor its outputs."""

from pathlib import Path

import tensorflow as tf

from tfsmith.base.errors import UsageError
from tfsmith.models.job import Job
from tfsmith.models.journal import Journal
from tfsmith.models.problems import Problem
from tfsmith.models.worker import original, ports
from tfsmith.models.worker.ends import choose
from tfsmith.models.worker.frozen import SIGNATURE, Frozen
from tfsmith.models.worker.graph import Graph, Node, node_of, op_def
from tfsmith.models.worker.original import Original
from tfsmith.models.worker.saved_model import DEFAULT_SIGNATURE
from tfsmith.models.worker.state import TABLES, VARIABLES

_TABLE_FILLERS = ("InitializeTable", "LookupTableImport")
# Leftovers of freezing and of control flow, which nothing reads although they are not results.
_NEVER_OUTPUTS = (
    *(*ports.PLACEHOLDERS, *VARIABLES, *TABLES, "Const", "PlaceholderWithDefault"),
    *("Assign", "ReadVariableOp", "VarIsInitializedOp", "Switch", "Enter"),
)


def open_graph(path: Path, job: Job, journal: Journal) -> Original:
    if job.alone and job.signature not in (None, DEFAULT_SIGNATURE):
        raise UsageError(
            "a frozen graph has no signatures", hint="Choose what to compute with --outputs."
        )
    graph = Graph(original.parse(path, tf.compat.v1.GraphDef(), text=job.kind == "graph-text"))
    signed = Frozen.from_signed(graph) if SIGNATURE in graph.nodes else None
    known = signed.outputs if signed else {name: name for name in _unread(graph)}
    ends = choose(graph, job, signed.inputs if signed else None, known, {})
    if not ends.outputs:
        raise UsageError("the graph computes nothing", hint="Name its results with --outputs.")
    ends.used_options.append(f"--signature {DEFAULT_SIGNATURE}")
    if signed:
        setup = [[signed.init] if signed.init else []]
        return original.checked(ends, job, journal, setup=setup, declared=((), signed.described))
    init = _table_fillers(ends.graph, ends.graph.needed_for(ends.outputs.values()))
    unfrozen = [
        Problem(
            f"the graph is not frozen: the value of its variable {variable.name} is not in it",
            "Give the SavedModel instead, or freeze the graph with its checkpoint.",
        )
        for variable in ends.graph.part([*ends.outputs.values(), *init]).with_op(*VARIABLES)[:1]
    ]
    return original.checked(ends, job, journal, setup=[init], problems=unfrozen)


def _unread(graph: Graph) -> list[str]:
    read = {node_of(edge) for node in graph.nodes.values() for edge in node.input}

    def is_result(node: Node) -> bool:
        definition = op_def(node.op)
        source = graph.nodes.get(node_of(node.input[0])) if node.input else None
        if node.op == "Identity" and source and source.op in ("Switch", *VARIABLES):
            return False
        if node.op == "Identity" and source and source.op == "Const":
            return not node.name.endswith(("/read", "/ReadVariableOp", "/control_dependency"))
        return node.op not in _NEVER_OUTPUTS and (definition is None or bool(definition.output_arg))

    return [name for name, node in graph.nodes.items() if name not in read and is_result(node)]


def _table_fillers(graph: Graph, needed: dict[str, Node]) -> list[str]:
    return [
        node.name
        for node in graph.nodes.values()
        if node.op.startswith(_TABLE_FILLERS) and node_of(node.input[0]) in needed
    ]
