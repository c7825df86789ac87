"""Making a graph from any release fit the runtime's, or saying what does not."""

from collections.abc import Iterator
from typing import Any

import tensorflow as tf
from tensorflow.python.framework import kernels

from tfsmith.models.problems import Problem, Refused
from tfsmith.models.worker.graph import Graph, Node, data_inputs, op_def, rewrite, type_of

_FIRST_REFERENCE_TYPE = 100
# Newer attributes that change no result on a CPU: they are for gradients, XLA and debuggers.
_HINTS = ("grad_a", "grad_b", "grad_x", "grad_y", "sparse_gradient", "debug_name")
_ENCODINGS = ("encoding", "input_encoding")

REPLACED = ("BatchFunction", "XlaDynamicUpdateSlice")
"""Ops that the runtime lacks, and for which the graph gets others."""


class TooNewError(Refused):
    """A newer release may be able to open what this one cannot."""


def unknown_parts(graph: Graph) -> list[tuple[Node, str]]:
    """Each op and attribute that this release lacks, with the first node that has it.

    TensorFlow itself would ignore an attribute that it does not know, and compute wrongly.
    """
    unknown: dict[str, Node] = {}
    for node, definition in _defined(graph):
        if definition is None:
            unknown.setdefault(f"op {node.op}", node)
            continue
        known = {attribute.name for attribute in definition.attr}
        for name in sorted(node.attr):
            if name not in known and name[:1] != "_":
                unknown.setdefault(f"attribute {name} of the op {node.op}", node)
    return [(node, what) for what, node in unknown.items()]


def may_be_newer(graph: Graph) -> bool:
    """A graph that gives its age and still has an unknown op has a custom one."""
    unknown = [op_def(node.op) is None for node, _ in unknown_parts(graph)]
    return bool(unknown) and not (any(unknown) and graph.producer)


def lacking(node: Node, what: str, release: str = "") -> Problem:
    return Problem(
        f"TensorFlow {tf.__version__}{release} has no {what} (node {node.name})",
        "Custom ops and newer features cannot be built. Export the model without them, or cut "
        "them off with --inputs or --outputs.",
    )


def refuse_unknown(graph: Graph) -> None:
    if unknown := unknown_parts(graph):
        raise Refused(lacking(node, what, ", the runtime's release,") for node, what in unknown)


def strip_defaults(graph: Graph) -> None:
    """An attribute that is newer than the runtime does no harm as a hint, or at its default."""
    for node, definition in _defined(graph):
        for attribute in definition.attr:
            name = attribute.name
            if not (attribute.HasField("default_value") and name in node.attr):
                continue
            if name in _HINTS or node.attr[name] == attribute.default_value:
                del node.attr[name]


def add_defaults(graph: Graph) -> None:
    for node, definition in _defined(graph):
        for attribute in definition.attr:
            if attribute.HasField("default_value") and attribute.name not in node.attr:
                node.attr[attribute.name].CopyFrom(attribute.default_value)


def replace_xla_ops(graph: Graph) -> None:
    """Text generators keep their caches with an op whose only kernel is XLA's."""
    for node in graph.with_op("XlaDynamicUpdateSlice"):
        _update_slice_without_xla(graph, node)


def _update_slice_without_xla(graph: Graph, node: Node) -> None:
    whole, part, corner = data_inputs(node)
    dtype, index = type_of(node, "T"), type_of(node, "Tindices")

    def step(op: str, *inputs: str, **types: Any) -> str:
        return str(graph.add(f"{node.name}/{op}", op, inputs, **(types or {"T": index})).name)

    sizes, part_sizes = (step("Shape", each, T=dtype, out_type=index) for each in (whole, part))
    # XLA moves the corner so that the part fits.
    start = step("Minimum", corner, step("Sub", sizes, part_sizes))
    start = step("Maximum", start, step("ZerosLike", corner))
    inputs = [whole, start, step("AddV2", start, part_sizes), step("OnesLike", corner), part]
    rewrite(node, "TensorStridedSliceUpdate", inputs, T=dtype, Index=index)


def uses(graph: Graph) -> list[dict[str, Any]]:
    """Each distinct op with its type attributes, if official TensorFlow has a kernel for it."""
    # The signature's node is a NoOp.
    found: dict[tuple[str, ...], dict[str, Any]] = {("NoOp", "{}", ""): {"op": "NoOp", "types": {}}}
    problems: list[Problem] = []
    for node, definition in _defined(graph):
        types = {}
        for attribute in definition.attr:
            if attribute.type == "type":
                types[attribute.name] = [node.attr[attribute.name].type]
            elif attribute.type == "list(type)":
                types[attribute.name] = list(node.attr[attribute.name].list.type)
        named = (node.attr[name].s for name in _ENCODINGS if name in node.attr)
        encoding = next(named, b"").decode(errors="replace")
        if (key := (node.op, str(types), encoding)) not in found:
            problems += _missing_kernel(node, types)
            found[key] = {"op": node.op, "types": types, "encoding": encoding}
    if problems:
        raise Refused(problems)
    return [found[key] for key in sorted(found)]


def data_types(used: list[dict[str, Any]]) -> list[int]:
    types = set()
    for use in used:
        definition = op_def(use["op"])
        types |= {argument.type for argument in (*definition.input_arg, *definition.output_arg)}
        types |= {number for numbers in use["types"].values() for number in numbers}
    return sorted({number % _FIRST_REFERENCE_TYPE for number in types} - {0})


def _missing_kernel(node: Node, types: dict[str, list[int]]) -> Iterator[Problem]:
    for kernel in kernels.get_registered_kernels_for_op(node.op).kernel:
        if kernel.device_type in ("CPU", "DEFAULT") and all(
            set(types.get(constraint.name, ())) <= set(constraint.allowed_values.list.type)
            for constraint in kernel.constraint
        ):
            return
    names = sorted({tf.as_dtype(number).name for numbers in types.values() for number in numbers})
    yield Problem(
        f"TensorFlow {tf.__version__} has no CPU kernel for the op {node.op} "
        f"{'on ' + ', '.join(names) + ' ' if names else ''}(node {node.name})",
        "Export the model for a CPU, or with another type there.",
    )


def _defined(graph: Graph) -> Iterator[tuple[Node, Any]]:
    """Each node with its op's definition, except those that call a function by its name."""
    functions = {function.signature.name for function in graph.library.function}
    return ((node, op_def(node.op)) for node in graph.all_nodes() if node.op not in functions)
