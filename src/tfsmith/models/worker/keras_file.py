"""Opening `.keras` and `.h5` files, with the Keras that comes with this TensorFlow."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfsmith.errors import UsageError
from tfsmith.models import names, safety
from tfsmith.models.compare import Array, storable
from tfsmith.models.job import Job
from tfsmith.models.worker.original import Original
from tfsmith.models.worker.reference import summary
from tfsmith.models.worker.saved_model import open_saved_model

_MAX_CONFIG_BYTES = 64 << 20
_EXPORT = "Export it as a SavedModel where its code is at hand: model.export('folder')."


def open_keras(path: Path, job: Job, scratch: Path) -> Original:
    """The graph comes from an export of the model. The reference comes from Keras itself."""
    if not job.allow_model_code and (code := _code_in(path, job)):
        raise safety.refusal(code)
    model = _load(path, job, scratch)
    specs, structure = _input_specs(model)

    def call(inputs: Mapping[str, Any]) -> dict[str, Any]:
        arguments = tf.nest.pack_sequence_as(structure, [inputs[name] for name in specs])
        return _named_outputs(model, model(arguments, training=False))

    function = tf.function(call, autograph=False).get_concrete_function(specs)
    exported = tf.Module()
    exported.state = [*function.variables, *_tables(model)]
    tf.saved_model.save(
        exported,
        str(scratch / "export"),
        signatures=function,
        options=tf.saved_model.SaveOptions(experimental_custom_gradients=False),
    )
    opened = open_saved_model(scratch / "export", job)
    first_state = [(variable, variable.numpy()) for variable in function.variables]

    def run(feeds: Mapping[str, Array]) -> dict[str, Array]:
        for variable, value in first_state:  # A stateful layer remembers the run before.
            variable.assign(value)
        results = call({name: tf.constant(value) for name, value in feeds.items()})
        return {port.name: storable(results[port.name].numpy()) for port in opened.outputs}

    return replace(opened, run=run)


def _code_in(path: Path, job: Job) -> str | None:
    if job.kind == "h5":
        import h5py

        with h5py.File(path, "r") as file:
            text, members = file.attrs.get("model_config", "{}"), []
    elif path.is_dir():
        text, members = (path / "config.json").read_bytes(), [p.name for p in path.iterdir()]
    else:
        with zipfile.ZipFile(path) as archive, archive.open("config.json") as stream:
            text, members = stream.read(_MAX_CONFIG_BYTES + 1), archive.namelist()
    if len(text) > _MAX_CONFIG_BYTES:
        raise UsageError("its configuration is over the limit of 64 MB", hint=_EXPORT)
    if "model.weights.npz" in members:
        return "its weights are pickled, in model.weights.npz"
    return next(safety.code_in_keras_config(json.loads(text)), None)


def _load(path: Path, job: Job, scratch: Path) -> Any:
    import keras

    # Keras goes by the extension, and only in lower case.
    link = scratch / ("model" if path.is_dir() else f"model.{job.kind}")
    link.unlink(missing_ok=True)
    link.symlink_to(path)
    keras.backend.clear_session()
    try:
        return keras.models.load_model(str(link), compile=False, safe_mode=not job.allow_model_code)
    except Exception as error:  # Keras raises every kind.
        cause: BaseException = error
        while cause.__context__:  # The outer ones repeat the whole configuration.
            cause = cause.__context__
        raise UsageError(
            f"Keras {keras.__version__} cannot load it: {summary(cause)}", hint=_EXPORT
        ) from error


def _input_specs(model: Any) -> tuple[dict[str, Any], Any]:
    """The inputs by name, and the list, dictionary or single tensor that the model takes."""
    inputs = getattr(model, "inputs", None)
    if not inputs:
        raise UsageError("the Keras model does not record the shape of its inputs", hint=_EXPORT)
    nested = (getattr(model, name, None) for name in ("_inputs_struct", "_nested_inputs"))
    structure = next((found for found in nested if found is not None), inputs[0])
    tensors = tf.nest.flatten(structure)
    wanted = list(structure) if _is_flat_dict(structure) else [_layer_name(t) for t in tensors]
    chosen = names.input_names(sorted(wanted) if _is_flat_dict(structure) else wanted)
    specs = {
        name: tf.TensorSpec(tensor.shape, tensor.dtype, name=name)
        for name, tensor in zip(chosen, tensors, strict=True)
    }
    return specs, structure


def _named_outputs(model: Any, results: Any) -> dict[str, Any]:
    tensors = tf.nest.flatten(results)
    if _is_flat_dict(results):
        wanted = sorted(results)
    elif hasattr(model, "layers") and type(model).__name__ == "Sequential":
        wanted = [model.layers[-1].name] * len(tensors)
    else:
        wanted = [_layer_name(tensor) for tensor in model.outputs]
    return dict(zip(names.output_names(wanted), tensors, strict=True))


def _is_flat_dict(structure: Any) -> bool:
    return isinstance(structure, Mapping) and len(structure) == len(tf.nest.flatten(structure))


def _layer_name(tensor: Any) -> str:
    return str(tensor._keras_history[0].name)


def _tables(model: Any) -> list[Any]:
    found = tf.train.TrackableView(model).descendants()
    return [
        item for item in found if isinstance(item, tf.saved_model.experimental.TrackableResource)
    ]
