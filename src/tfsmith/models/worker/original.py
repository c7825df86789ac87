"""A model as its author saved it, loaded by official TensorFlow."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import tensorflow as tf

from tfsmith.errors import UsageError
from tfsmith.models import names, safety
from tfsmith.models.compare import Array, storable
from tfsmith.models.job import Job, Port
from tfsmith.models.seeded import NPY_TYPES
from tfsmith.models.worker.graph import Graph

Session = Any
Run = Callable[[Mapping[str, Array]], dict[str, Array]]


@dataclass(frozen=True)
class Original:
    graph: Graph
    inputs: list[Port]
    outputs: list[Port]
    start: Callable[[], Session]
    """A new session, with the variables restored and the tables filled."""
    used_options: list[str]
    run: Run | None = None
    """The model's own way to run, where that is not a session."""


def new_session(graph: Any = None, *, optimise: bool = True) -> Session:
    """Without `optimise` it runs a graph as the runtime will, which has no Grappler."""
    config = tf.compat.v1.ConfigProto(allow_soft_placement=True)
    config.graph_options.rewrite_options.disable_meta_optimizer = not optimise
    config.graph_options.place_pruned_graph = True
    return tf.compat.v1.Session(graph=graph or tf.Graph(), config=config)


def run_session(
    session: Session,
    inputs: Mapping[str, str],
    outputs: Mapping[str, str],
    feeds: Mapping[str, Array],
) -> dict[str, Array]:
    def tensor(name: str) -> str:
        return name if ":" in name else f"{name}:0"

    results = session.run(
        {name: tensor(edge) for name, edge in outputs.items()},
        {tensor(inputs[name]): value for name, value in feeds.items()},
    )
    return {name: storable(value) for name, value in results.items()}


def port(name: str, tensor: str, dtype: Any, shape: Any) -> Port:
    shape = tf.TensorShape(shape)
    sizes = None if shape.rank is None else tuple(shape.as_list())
    return Port(name, tensor, tf.as_dtype(dtype).base_dtype.name, sizes)


def usable_ports(inputs: Sequence[Port], outputs: Sequence[Port]) -> tuple[list[Port], list[Port]]:
    """The ports under names that `tf-run` can take, if `.npy` files can hold their types."""
    for side, ports in (("input", inputs), ("output", outputs)):
        for found in ports:
            if found.dtype not in NPY_TYPES:
                raise UsageError(
                    f"the {side} {found.name} is {found.dtype}, which a .npy file cannot hold, "
                    "so the model could be neither run by tf-run nor verified",
                    hint="Cast at the model's edge (bfloat16 to float32, say), or choose other "
                    "--outputs. Inside the model the type is fine.",
                )

    def renamed(ports: Sequence[Port], rule: Callable[[Iterable[str]], list[str]]) -> list[Port]:
        chosen = rule(found.name for found in ports)
        return [replace(found, name=name) for found, name in zip(ports, chosen, strict=True)]

    return renamed(inputs, names.input_names), renamed(outputs, names.output_names)


def chosen_outputs(job: Job, has: Callable[[str], bool], offered: Sequence[str]) -> list[str]:
    """Those of `--outputs` that this model has."""
    for name in job.outputs:
        if job.alone and not has(name):
            raise UsageError(
                f"it has no output {name!r}", hint=f"--outputs can be: {listing(offered)}"
            )
    return [name for name in dict.fromkeys(job.outputs) if has(name)]


def refuse_code(graph: Graph, job: Job) -> None:
    """Call this on all that a session will run, before it runs any of it."""
    for node in graph.all_nodes():
        if node.op in safety.PYTHON_OPS:
            raise UsageError(
                f"the op {node.op} (node {node.name}) calls Python code, which a saved model "
                "does not hold and a bundle cannot run",
                hint="Replace tf.py_function or tf.numpy_function with TensorFlow ops.",
            )
        if node.op == "XlaCallModule":
            raise UsageError(
                f"the op XlaCallModule (node {node.name}) needs the XLA compiler, "
                "which the runtime leaves out",
                hint="Export the model from Keras's TensorFlow backend, or give its .keras file.",
            )
        stream = node.attr["output_stream"].s if "output_stream" in node.attr else b""
        if safety.reaches_outside(node.op, stream) and not job.allow_model_code:
            raise safety.refusal(
                f"the op {node.op} (node {node.name}), which can write files or use the network"
            )


def listing(items: Sequence[str], limit: int = 20) -> str:
    more = f", and {len(items) - limit} more" if len(items) > limit else ""
    return ", ".join(items[:limit]) + more
