"""Opening a SavedModel, of TensorFlow 1 or 2, as TensorFlow Serving does: with no Python of its."""

from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import tensorflow as tf
from tensorflow.core.protobuf import saved_model_pb2
from tensorflow.python.saved_model import loader_impl

from tfsmith.errors import UsageError
from tfsmith.models.job import Job, Port
from tfsmith.models.worker import fit, original
from tfsmith.models.worker.graph import Graph, node_of
from tfsmith.models.worker.graph_file import parse
from tfsmith.models.worker.original import Original, Session, listing

_DEFAULT = "serving_default"
_INIT_SIGNATURE = "__saved_model_init_op"
_INIT_COLLECTIONS = ("saved_model_main_op", "legacy_init_op")


class _Loader(loader_impl.SavedModelLoader):  # type: ignore[misc]
    """TensorFlow's loader, given the very message that was checked instead of the file again."""

    def __init__(self, folder: Path, message: Any) -> None:
        self._export_dir = str(folder)
        self._variables_path = str(folder / "variables" / "variables")
        self._saved_model = message


def open_saved_model(folder: Path, job: Job) -> Original:
    binary = folder / "saved_model.pb"
    file = binary if binary.exists() else folder / "saved_model.pbtxt"
    message = parse(file, saved_model_pb2.SavedModel(), text=file != binary)
    meta = _serving_graph(message)
    del message.meta_graphs[:]
    signature_name = _signature_name(meta, job)
    signature = meta.signature_def[signature_name]
    offered = sorted(signature.outputs)
    chosen = original.chosen_outputs(job, offered.__contains__, offered)
    inputs, outputs = original.usable_ports(
        list(_ports(signature.inputs, sorted(signature.inputs))),
        list(_ports(signature.outputs, chosen or offered)),
    )
    if not outputs:
        raise UsageError(
            f"the signature {signature_name} has no outputs", hint="Choose another --signature."
        )

    graph = Graph(tf.compat.v1.GraphDef.FromString(meta.graph_def.SerializeToString()))
    tensors = [port.tensor for port in (*inputs, *outputs)]
    graph.prune([*tensors, *_run_when_loading(meta)])
    original.refuse_code(graph, job)
    fit.refuse_unknown(graph, opening=True)
    _require_variables(folder, graph, meta)
    # Importing a Keras model's unused training functions would take most of the time.
    meta.graph_def.library.ClearField("gradient")
    needed = {function.signature.name for function in Graph(meta.graph_def).functions()}
    functions = meta.graph_def.library.function
    for index in reversed(range(len(functions))):
        if functions[index].signature.name not in needed:
            del functions[index]
    message.meta_graphs.append(meta)

    def start() -> Session:
        session = original.new_session()
        with session.graph.as_default():
            _Loader(folder, message).load(session, meta.meta_info_def.tags, clear_devices=True)
        return session

    used = [f"--signature {signature_name}", *(f"--outputs {name}" for name in chosen)]
    return Original(graph, inputs, outputs, start, used)


def _serving_graph(message: Any) -> Any:
    """A copy of the graph that is tagged for serving, on a CPU if there is a choice."""
    if not message.meta_graphs:
        raise UsageError("the SavedModel holds no graph", hint="Export the model again.")
    best = min(
        message.meta_graphs,
        key=lambda meta: ("serve" not in meta.meta_info_def.tags, len(meta.meta_info_def.tags)),
    )
    copy = type(best)()
    copy.CopyFrom(best)
    return copy


def _signature_name(meta: Any, job: Job) -> str:
    offered: list[str] = sorted(n for n in meta.signature_def if not n.startswith("__saved_model"))
    if not offered:
        raise UsageError(
            "the SavedModel has no signature, so nothing says what to compute",
            hint="Save it with tf.saved_model.save(model, path, signatures=...).",
        )
    if job.signature in offered:
        return job.signature
    if not job.signature or not job.alone:
        if _DEFAULT in offered:
            return _DEFAULT
        if len(offered) == 1:
            return offered[0]
    raise UsageError(
        f"it has no signature {job.signature or _DEFAULT!r}",
        hint=f"--signature can be: {listing(offered)}",
    )


def _ports(infos: Mapping[str, Any], names: list[str]) -> Iterator[Port]:
    """A sparse or ragged tensor becomes the dense tensors that it is made of."""
    for name in names:
        info = infos[name]
        if info.HasField("coo_sparse"):
            sparse = info.coo_sparse
            rank = tf.TensorShape(info.tensor_shape).rank
            for part, dtype, shape in (
                ("indices", tf.int64, [None, rank]),
                ("values", info.dtype, [None]),
                ("dense_shape", tf.int64, [rank]),
            ):
                tensor = getattr(sparse, f"{part}_tensor_name")
                yield original.port(f"{name}_{part}", tensor, dtype, shape)
        elif info.HasField("composite_tensor"):
            parts = {f"{name}_{i}": part for i, part in enumerate(info.composite_tensor.components)}
            yield from _ports(parts, list(parts))
        elif info.dtype:  # An output with no type is an op to run, not a tensor.
            yield original.port(name, info.name, info.dtype, info.tensor_shape)


def _run_when_loading(meta: Any) -> Iterator[str]:
    if meta.saver_def.restore_op_name:
        yield meta.saver_def.restore_op_name
    if _INIT_SIGNATURE in meta.signature_def:
        yield from (info.name for info in meta.signature_def[_INIT_SIGNATURE].outputs.values())
    for key in _INIT_COLLECTIONS:
        if key in meta.collection_def:
            yield from meta.collection_def[key].node_list.value


def _require_variables(folder: Path, graph: Graph, meta: Any) -> None:
    restores = node_of(meta.saver_def.restore_op_name) in graph.nodes
    has_variables = graph.with_op("VarHandleOp", "VariableV2", "Variable")
    if restores and has_variables and not (folder / "variables/variables.index").exists():
        raise UsageError(
            "the SavedModel's weights are missing: there is no variables/variables.index",
            hint="Copy the whole SavedModel folder, not saved_model.pb alone.",
        )
