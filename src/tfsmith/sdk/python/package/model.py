"""Models, with the TensorFlow that tfsmith built for them. Needs NumPy and Python 3.9 or newer.

model = load()  # or load("name", threads=2)
outputs = model(x=array)  # {"y": array}
"""

# Importing pathlib would delay the first result.
# ruff: noqa: PTH116, PTH118, PTH119, PTH120, PTH122, PTH208

from __future__ import annotations

import os
from typing import Any

import numpy as np

from ._runtime import Array, Error, Session

__all__ = ["Error", "Model", "load", "load_file", "names"]

_MODELS = os.path.join(os.path.dirname(__file__), "models")
_MOST_THREADS = 1024


def names() -> list[str]:
    """The models that `load` can open."""
    return sorted(file[: -len(".pb")] for file in os.listdir(_MODELS) if file.endswith(".pb"))


def load(name: str | None = None, *, threads: int | None = None) -> Model:
    """`name` may be left out if there is one model. By default it uses every core it may."""
    known = names()
    if name is None and len(known) == 1:
        (name,) = known
    if name not in known:
        problem = "name a model" if name is None else f"there is no model {name!r}"
        raise ValueError(f"{problem}. The models are: {', '.join(known)}")
    return load_file(os.path.join(_MODELS, f"{name}.pb"), threads=threads)


def load_file(path: str | os.PathLike[str], *, threads: int | None = None) -> Model:
    """A `.pb` from another bundle whose ops this runtime has, such as a retrained model."""
    if threads is not None and not 1 <= threads <= _MOST_THREADS:
        raise ValueError(f"threads must be from 1 to {_MOST_THREADS}, not {threads!r}")
    os.stat(path)  # For the usual exceptions.
    name = os.path.splitext(os.path.basename(path))[0]
    return Model(name, Session(os.fsencode(path), threads or 0))


class Model:
    """Call it with its inputs by name, from any number of threads at once."""

    def __init__(self, name: str, session: Session) -> None:
        self.name = name
        self.inputs = session.inputs
        """Each with its `dtype` and `shape`, in which `None` is a size that is not fixed."""
        self.outputs = session.outputs
        self._session = session

    def __call__(self, /, *only: Any, **inputs: Any) -> dict[str, Array]:
        """A model's only input needs no name. Strings come back as `bytes`, in object arrays."""
        if len(only) == len(self.inputs) == 1 and not inputs:
            only, inputs = (), dict(zip(self.inputs, only))  # noqa: B905 (new in Python 3.10)
        if only or inputs.keys() != self.inputs.keys():
            given = ", ".join([*("a value with no name" for _ in only), *inputs]) or "nothing"
            wanted = ", ".join(self.inputs) or "nothing"
            raise TypeError(f"{self.name} takes {wanted}, but was given {given}")
        return self._session.run(
            {name: _fitted(name, inputs[name], port["dtype"]) for name, port in self.inputs.items()}
        )


def _fitted(name: str, value: Any, dtype: str | None) -> Array:
    if dtype is None:
        raise TypeError(f"the input {name} takes a type that NumPy lacks")
    # NumPy's own string types would drop the zero bytes at a string's end.
    array = np.asarray(value, dtype=object if dtype == "string" else None)
    if dtype == "string":
        if not all(isinstance(item, (bytes, str)) for item in array.flat):
            raise TypeError(f"the input {name} takes bytes or str")
        return array
    if array.dtype.kind in "biuf" or array.dtype.kind == np.dtype(dtype).kind:
        with np.errstate(all="ignore"):
            converted = array.astype(dtype, order="C", copy=False)
        # Floats may be rounded. Nothing else may change.
        if converted is array or converted.dtype.kind in "fc" or np.array_equal(converted, array):
            return converted
    raise TypeError(f"the input {name} takes {dtype}, which cannot hold these {array.dtype} values")
