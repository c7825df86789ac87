"""Removing from a graph what costs bytes, kernels or time and changes no result."""

import re
from collections import defaultdict

import tensorflow as tf

from tfsmith.models.worker.frozen import SIGNATURE, Frozen
from tfsmith.models.worker.graph import (
    Graph,
    control_inputs,
    data_inputs,
    free_name,
    function_attributes,
    node_of,
    op_def,
    rewrite,
    tensor_of,
    type_of,
)

# The private attributes that the runtime acts on. The rest are for Python, XLA and debuggers.
_KEPT_ATTRIBUTES = ("_kernel", "_lower_using_switch_merge")
_STEERING = re.compile(r"(Ref)?(Switch|Merge|Enter|Exit|NextIteration)|_SwitchN")
_CHECKS = ("CheckNumerics", "CheckNumericsV2", "EnsureShape")
_IDENTITIES = ("StopGradient", "PreventGradient", "Snapshot", "DebugGradientIdentity")
_SUCCESSORS = {"Add": "AddV2", "BatchMatMul": "BatchMatMulV2"}


def strip_annotations(graph: Graph) -> None:
    for node in graph.all_nodes():
        for field in ("device", "experimental_debug_info", "experimental_type"):
            node.ClearField(field)
        for name in [name for name in node.attr if name[:1] == "_"]:
            if name not in _KEPT_ATTRIBUTES:
                del node.attr[name]
    for function in graph.functions():
        function.ClearField("arg_attr")
        function.attr.pop("_input_shapes", None)


def split_identity_n(graph: Graph) -> None:
    """An inlined call leaves one, which ties all of the call's results together."""
    edges = {}
    for node in graph.with_op("IdentityN"):
        parts = []
        for index, edge in enumerate(data_inputs(node)):
            dtype = tf.as_dtype(node.attr["T"].list.type[index])
            part = graph.add(f"{node.name}/{index}", "Identity", [edge], T=dtype)
            part.input.extend(control_inputs(node))
            edges[tensor_of(f"{node.name}:{index}")] = part.name
            parts.append(f"^{part.name}")
        rewrite(node, "NoOp", parts)
    graph.redirect(edges)


def drop_needless_waits(frozen: Frozen) -> None:
    """Waiting for a node matters only if it follows a side effect, a check, a branch or a loop."""
    graph = frozen.graph
    followers = defaultdict(list)
    pending = []
    for node in graph.nodes.values():
        for edge in node.input:
            followers[node_of(edge)].append(node.name)
        definition = op_def(node.op)
        if (
            definition is None
            or definition.is_stateful
            or any(argument.is_ref for argument in definition.input_arg)
            or node.op in _CHECKS
            or _STEERING.fullmatch(node.op)
        ):
            pending.append(node.name)
    matters = set(pending)
    while pending:
        new = set(followers[pending.pop()]) - matters
        matters |= new
        pending.extend(new)
    for node in graph.nodes.values():
        if waits := control_inputs(node):
            node.input[:] = data_inputs(node) + sorted({w for w in waits if w[1:] in matters})
    frozen.prune()


def use_fewer_ops(graph: Graph) -> None:
    """Where two ops do one job, keep to one, so that one kernel is compiled."""
    for node in graph.nodes.values():
        if node.op in _IDENTITIES:
            rewrite(node, "Identity", data_inputs(node), T=type_of(node, "T"))
        elif node.op in _SUCCESSORS and type_of(node, "T") in (tf.float32, tf.int32, tf.int64):
            node.op = _SUCCESSORS[node.op]
        elif node.op == "Assert" and graph.constant(node.input[0]):
            rewrite(node, "NoOp", [f"^{node_of(node.input[0])}"])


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
