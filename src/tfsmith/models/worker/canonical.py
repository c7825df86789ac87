"""One order and one set of names, so that a model always gives the same bytes."""

import re

from tfsmith.models.worker.frozen import SIGNATURE, Frozen
from tfsmith.models.worker.graph import (
    Graph,
    control_inputs,
    data_inputs,
    free_name,
    function_attributes,
    node_of,
)


def canonicalise(frozen: Frozen) -> None:
    """Name the ends after the signature, and drop the counters that vary from run to run."""
    frozen.prune()
    graph = frozen.graph
    taken = {SIGNATURE}
    renamed: dict[str, str] = {}

    def assign(old: str, wanted: str) -> None:
        if old not in renamed:
            legal = re.sub(r"[^A-Za-z0-9_./-]", "_", wanted).lstrip("_/-") or "node"
            renamed[old] = free_name(legal, taken)
            taken.add(renamed[old])

    for name, tensor in (*frozen.inputs.items(), *frozen.outputs.items()):
        assign(node_of(tensor), name)
    for name, node in graph.nodes.items():
        if node.op != "Const":
            assign(name, re.sub(r"(Stateful)?PartitionedCall(_\d+)?/|/_\d+(?=/|$)", "", name))
    # Of several equal constants Grappler keeps any one, so each is named after its first reader.
    for name, node in graph.nodes.items():
        for index, edge in enumerate(node.input):
            assign(node_of(edge), f"{renamed.get(name, 'constant')}/{index}")

    def edge_for(edge: str) -> str:
        return edge.replace(node_of(edge), renamed[node_of(edge)], 1)

    for node in graph.nodes.values():
        node.name = renamed[node.name]
        waits = sorted({edge_for(edge) for edge in control_inputs(node)})
        node.input[:] = [*map(edge_for, data_inputs(node)), *waits]
    graph.nodes = {node.name: node for node in graph.nodes.values()}
    frozen.inputs = {name: edge_for(tensor) for name, tensor in frozen.inputs.items()}
    frozen.outputs = {name: edge_for(tensor) for name, tensor in frozen.outputs.items()}
    frozen.init = frozen.init and renamed[frozen.init]
    _number_frames(graph)
    _number_functions(graph)


def _number_frames(graph: Graph) -> None:
    frames: dict[bytes, int] = {}
    for node in graph.with_op("Enter", "RefEnter"):
        frame = node.attr["frame_name"]
        frame.s = b"loop_%d" % frames.setdefault(frame.s, len(frames))


def _number_functions(graph: Graph) -> None:
    nodes, functions = graph.all_nodes(), graph.functions()
    names = {function.signature.name: f"function_{n}" for n, function in enumerate(functions)}
    for function in functions:
        function.signature.name = names[function.signature.name]
    for node in nodes:
        node.op = names.get(node.op, node.op)
        for attribute in function_attributes(node):
            attribute.name = names.get(attribute.name, attribute.name)
