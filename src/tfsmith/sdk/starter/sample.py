"""What a starter project runs: a graph, inputs for it, and the right outputs."""

import struct
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfsmith.bundle.manifest import Manifest, ModelEntry, TensorEntry
from tfsmith.models.stored import stored_arrays, stored_reference

Array = NDArray[Any]

DATA_TYPES = {
    **{"float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int16": 5, "int8": 6, "string": 7},
    **{"complex64": 8, "int64": 9, "bool": 10, "uint16": 17, "complex128": 18, "float16": 19},
    **{"uint32": 22, "uint64": 23},
}
"""TensorFlow's numbers for the types that NumPy has too."""
_READABLE = {  # By upstream's bindings.
    "go": DATA_TYPES.keys() - {"float16", "uint32", "uint64"},
    "java": {"float32", "float64", "int32", "int64", "uint8", "bool", "string"},
}


@dataclass(frozen=True)
class Sample:
    model: ModelEntry
    graph: Path | bytes
    inputs: dict[str, Array]
    expected: dict[str, Array] | None
    precision: str | None = None
    rounding: dict[str, float] = field(default_factory=dict)


def model_sample(bundle: Path, model: ModelEntry, language: str) -> Sample | None:
    """`model` with the inputs it was verified on, if it has some that `language` can hold."""
    types = _READABLE.get(language, set(DATA_TYPES))
    if any(tensor.dtype not in types for tensor in model.inputs + model.outputs):
        return None
    inputs, expected = stored_arrays(bundle, model)
    if inputs is None:
        return None
    stored = stored_reference(bundle, model)
    return Sample(model, bundle / model.file, inputs, expected, stored.precision, stored.rounding)


def verification_sample(bundle: Path, manifest: Manifest, language: str) -> Sample:
    samples = (model_sample(bundle, model, language) for model in manifest.models)
    return next((each for each in samples if each and each.expected), None) or identity_sample()


def identity_sample() -> Sample:
    """y = x, in ops that even the smallest trimmed library has."""
    float32 = b"\x30\x01"  # AttrValue.type
    graph = _node("x", "Placeholder", dtype=float32) + _node("y", "Identity", "x", T=float32)
    graph += _node(
        "tfsmith_signature",
        "NoOp",
        _format=b"\x18\x01",  # AttrValue.i
        _input_names=_one_string("x"),
        _input_tensors=_one_string("x:0"),
        _output_names=_one_string("y"),
        _output_tensors=_one_string("y:0"),
    )
    x, y = (TensorEntry(name=n, tensor=f"{n}:0", dtype="float32", shape=(2,)) for n in "xy")
    model = ModelEntry(name="identity", file="identity.pb", ops=(), inputs=(x,), outputs=(y,))
    values = np.array([19, -3], np.float32)
    return Sample(model, graph, {"x": values}, {"y": values})


def to_raw(array: Array, dtype: str) -> bytes:
    """Elements in row-major order. A string is its length in four bytes, then itself."""
    if dtype != "string":
        return array.astype(dtype).tobytes()
    items = (item.encode() if isinstance(item, str) else bytes(item) for item in array.flat)
    return b"".join(struct.pack("<I", len(item)) + item for item in items)


def from_raw(data: bytes, dtype: str) -> Array:
    if dtype != "string":
        return np.frombuffer(data, dtype)
    items, position = [], 0
    while position < len(data):
        start = position + 4
        position = start + int.from_bytes(data[position:start], "little")
        items.append(data[start:position])
    return np.array(items, np.bytes_)


def _node(name: str, op: str, *inputs: str, **attributes: bytes) -> bytes:
    """One GraphDef.node in protobuf's wire format, as tfsmith never imports TensorFlow."""
    fields = [_field(1, name.encode()), _field(2, op.encode())]
    fields += [_field(3, source.encode()) for source in inputs]
    for key, value in attributes.items():
        fields.append(_field(5, _field(1, key.encode()) + _field(2, value)))
    return _field(1, b"".join(fields))


def _one_string(text: str) -> bytes:
    return _field(1, _field(2, text.encode()))  # AttrValue.list.s


def _field(number: int, payload: bytes) -> bytes:
    high, low = divmod(len(payload), 128)
    return bytes([number << 3 | 2, *([low | 128, high] if high else [low])]) + payload
