"""What in a graph stops a build, found before any of it runs."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from tfsmith.models import safety
from tfsmith.models.job import Job, Port
from tfsmith.models.problems import Problem
from tfsmith.models.runtime_ops import FULL_LIBRARY, why_left_out
from tfsmith.models.seeded import NPY_TYPES
from tfsmith.models.worker import fit
from tfsmith.models.worker.detours import detours
from tfsmith.models.worker.ends import Ends
from tfsmith.models.worker.graph import Graph, Node

UNKNOWN_TYPE = "unknown"
"""Of a custom op's result."""

_NEVER_BUILT = {
    **dict.fromkeys(
        safety.PYTHON_OPS,
        (
            "calls Python code, which a saved model does not hold and a bundle cannot run",
            "Replace tf.py_function or tf.numpy_function with TensorFlow ops.",
        ),
    ),
    **{
        f"QueueDequeue{amount}{version}": (
            "waits for a training input queue, which nothing would fill",
            "Export the model with placeholders as its inputs.",
        )
        for amount in ("", "Many", "UpTo")
        for version in ("", "V2")
    },
    "XlaCallModule": (
        "needs the XLA compiler, which the runtime leaves out",
        "Give the .keras file, or export the model from Keras's TensorFlow backend.",
    ),
}


@dataclass(frozen=True)
class Obstacle:
    op: str
    problem: Problem
    is_fatal: bool = True
    """If not, official TensorFlow can run the op, and optimising may yet remove it."""


def obstacles(ends: Ends, job: Job) -> list[Obstacle]:
    """One for each op. Its fix starts with the options that get past all of them, if any do."""
    found: dict[str, Obstacle] = {}
    serving = ends.graph.part(ends.outputs.values())
    for obstacle in (*_fatal(ends.graph, job), *left_out(serving)):
        found.setdefault(obstacle.op, obstacle)
    # No cut gets past an op that loading the model needs, unless tables and all are cut away.
    setup = (node for name, node in ends.graph.nodes.items() if name not in serving.nodes)
    loading = {node.op for node in ends.graph.ops_run_by(*setup)}
    if not found or any(each.is_fatal and op in loading for op, each in found.items()):
        return list(found.values())
    ways = detours(ends, set(found), job.inputs)
    return [
        replace(each, problem=replace(each.problem, fix="\n".join([*ways, each.problem.fix])))
        for each in found.values()
    ]


def _fatal(graph: Graph, job: Job) -> Iterator[Obstacle]:
    for node in graph.all_nodes():
        stream = node.attr["output_stream"].s if "output_stream" in node.attr else b""
        if node.op in _NEVER_BUILT:
            why, fix = _NEVER_BUILT[node.op]
            yield Obstacle(node.op, Problem(f"{_where(node)} {why}", fix))
        elif safety.reaches_outside(node.op, stream) and not job.allow_model_code:
            why = "which can write files or use the network"
            detail = f"checking it means running {_where(node)}, {why}"
            yield Obstacle(node.op, Problem(detail, safety.OPT_IN))
    for node, what in fit.unknown_parts(graph):
        yield Obstacle(node.op, fit.lacking(node, what))


def left_out(graph: Graph) -> Iterator[Obstacle]:
    for node in graph.ops_run_by(*graph.nodes.values()):
        if node.op not in fit.REPLACED and (reason := why_left_out(node.op)):
            fix = f"That step can be done outside the model. {FULL_LIBRARY}"
            yield Obstacle(node.op, Problem(f"{_where(node)} {reason}", fix), is_fatal=False)


def unusable_ports(inputs: Sequence[Port], outputs: Sequence[Port]) -> list[Problem]:
    return [
        Problem(
            f"the {side} {port.name} is {port.dtype}, which a .npy file cannot hold, "
            "so the model could be neither run by tf-run nor verified",
            "Cast at the model's edge (bfloat16 to float32, say), or name other tensors with "
            f"--{side}s. Inside the model the type is fine.",
        )
        for side, ports in (("input", inputs), ("output", outputs))
        for port in ports
        if port.dtype not in (*NPY_TYPES, UNKNOWN_TYPE)
    ]


def _where(node: Node) -> str:
    return f"the op {node.op} (node {node.name})"
