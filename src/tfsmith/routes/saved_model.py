"""A frozen model as a SavedModel. Field numbers are those of TensorFlow's meta_graph.proto."""

import shutil
from collections.abc import Iterable
from pathlib import Path

from tfsmith.base.errors import UsageError
from tfsmith.base.wire import varint
from tfsmith.bundle.manifest import ModelEntry, TensorEntry
from tfsmith.models.job import MAX_GRAPH_BYTES
from tfsmith.routes.engine.dtypes import BY_NAME

_INIT = "__saved_model_init_op"


def write_saved_model(bundle: Path, model: ModelEntry, tensorflow: str) -> None:
    """The graph comes last and is copied as it is, so that its weights are never in memory."""
    graph = bundle / model.file
    size = graph.stat().st_size
    serving = _tensors(1, model.inputs) + _tensors(2, model.outputs)
    meta_graph = _field(1, _field(4, "serve") + _field(5, tensorflow))
    meta_graph += _entry(5, "serving_default", serving + _field(3, "tensorflow/serving/predict"))
    if model.init:
        meta_graph += _entry(5, _INIT, _entry(2, _INIT, _field(1, model.init)))
    meta_graph += _opening(2, size)
    start = _integer(1, 1) + _opening(2, len(meta_graph) + size) + meta_graph
    if len(start) + size > MAX_GRAPH_BYTES:
        raise UsageError(
            f"with its signature, {model.name} is over 2 GB, the limit of a SavedModel's graph",
            hint="Leave savedmodel out of --want, and load the .pb.",
        )
    file = bundle / model.saved_model
    file.parent.mkdir()
    with file.open("wb") as stream, graph.open("rb") as nodes:
        stream.write(start)
        shutil.copyfileobj(nodes, stream)


def _tensors(number: int, tensors: Iterable[TensorEntry]) -> bytes:
    return b"".join(_entry(number, tensor.name, _tensor(tensor)) for tensor in tensors)


def _tensor(tensor: TensorEntry) -> bytes:
    sizes = (-1 if size is None else size for size in tensor.shape or ())
    shape = b"".join(_field(2, _integer(1, size)) for size in sizes)
    return (
        _field(1, tensor.tensor)
        + _integer(2, BY_NAME[tensor.dtype].number)
        + _field(3, _integer(3, True) if tensor.shape is None else shape)
    )


def _entry(number: int, key: str, value: bytes) -> bytes:
    return _field(number, _field(1, key) + _field(2, value))


def _field(number: int, value: str | bytes) -> bytes:
    data = value.encode() if isinstance(value, str) else value
    return _opening(number, len(data)) + data


def _opening(number: int, size: int) -> bytes:
    return varint(number << 3 | 2) + varint(size)


def _integer(number: int, value: int) -> bytes:
    return varint(number << 3) + varint(value % (1 << 64))
