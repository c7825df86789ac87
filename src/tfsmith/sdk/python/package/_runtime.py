"""The functions of tfsmith/model.h, on NumPy arrays."""

# Importing pathlib would delay the first result.
# ruff: noqa: PTH118, PTH120

from __future__ import annotations

import ctypes
import os
import weakref
from ctypes import POINTER, c_bool, c_char_p, c_int, c_int64, c_size_t, c_void_p
from typing import TYPE_CHECKING, Any

import numpy as np

if TYPE_CHECKING:
    Array = np.ndarray[Any, Any]
else:
    Array = np.ndarray

_TYPES = {
    **{"float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int16": 5, "int8": 6, "string": 7},
    **{"complex64": 8, "int64": 9, "bool": 10, "uint16": 17, "complex128": 18, "float16": 19},
    **{"uint32": 22, "uint64": 23},
}
_TYPE_NAMES = {number: name for name, number in _TYPES.items()}
_STRING_BYTES = 24  # Of a TF_TString.
_INVALID_ARGUMENT = 3


class _Port(ctypes.Structure):
    _fields_ = (
        *(("name", c_char_p), ("tensor", c_char_p)),
        *(("type", c_int), ("rank", c_int), ("shape", POINTER(c_int64))),
    )


# Each function's result, then its arguments. ctypes lets other threads run during a call.
_FUNCTIONS: dict[str, tuple[Any, ...]] = {
    "tfsmith_open": (c_void_p, c_char_p, c_int),
    "tfsmith_input_port": (POINTER(_Port), c_void_p, c_int),
    "tfsmith_output_port": (POINTER(_Port), c_void_p, c_int),
    "tfsmith_close": (None, c_void_p),
    "tfsmith_begin": (c_void_p, c_void_p),
    "tfsmith_input": (c_bool, c_void_p, c_char_p, c_int, c_void_p, c_void_p, c_int),
    "tfsmith_input_strings": (c_bool, c_void_p, c_char_p, c_void_p, c_void_p, c_void_p, c_int),
    "tfsmith_run": (c_bool, c_void_p),
    "tfsmith_output": (c_void_p, c_void_p, c_char_p),
    "tfsmith_error": (c_char_p, c_void_p),
    "tfsmith_code": (c_int, c_void_p),
    "tfsmith_end": (None, c_void_p),
    "TF_TensorData": (c_void_p, c_void_p),
    "TF_TensorType": (c_int, c_void_p),
    "TF_NumDims": (c_int, c_void_p),
    "TF_Dim": (c_int64, c_void_p, c_int),
    "TF_StringGetDataPointer": (c_void_p, c_void_p),
    "TF_StringGetSize": (c_size_t, c_void_p),
}
_lib = ctypes.CDLL(os.path.join(os.path.dirname(__file__), "libtensorflow.so"))
for _name, (_result, *_arguments) in _FUNCTIONS.items():
    getattr(_lib, _name).restype = _result
    getattr(_lib, _name).argtypes = _arguments


class Error(RuntimeError):
    """TensorFlow refused or failed. `code` is its status code: 3 is an invalid argument."""

    code = 2  # Unknown.


class Session:
    def __init__(self, path: bytes, threads: int) -> None:
        self._model = _lib.tfsmith_open(path, threads)
        # Not at exit, when a daemon thread may still be running it.
        weakref.finalize(self, _lib.tfsmith_close, self._model).atexit = False
        call = _lib.tfsmith_begin(self._model)  # It takes over the model's error.
        try:
            if _lib.tfsmith_error(call):
                raise _error(call)
        finally:
            _lib.tfsmith_end(call)
        self.inputs = self._ports(_lib.tfsmith_input_port)
        self.outputs = self._ports(_lib.tfsmith_output_port)

    def _ports(self, port_at: Any) -> dict[str, dict[str, Any]]:
        ports: list[dict[str, Any]] = []
        while pointer := port_at(self._model, len(ports)):
            port = pointer.contents
            sizes = [None if size < 0 else size for size in port.shape[: max(port.rank, 0)]]
            ports.append(
                {
                    "name": port.name.decode(),
                    "tensor": port.tensor.decode(),
                    "dtype": _TYPE_NAMES.get(port.type),
                    "shape": None if port.rank < 0 else sizes,
                }
            )
        return {port["name"]: port for port in ports}

    def run(self, inputs: dict[str, Array]) -> dict[str, Array]:
        """Each array has its input's type, and C's order."""
        call = _lib.tfsmith_begin(self._model)
        try:
            if not all(_give(call, name.encode(), array) for name, array in inputs.items()):
                error = _error(call)
                raise ValueError(*error.args) if error.code == _INVALID_ARGUMENT else error
            if not _lib.tfsmith_run(call):
                raise _error(call)
            return {name: _array(_lib.tfsmith_output(call, name.encode())) for name in self.outputs}
        finally:
            _lib.tfsmith_end(call)


def _error(call: Any) -> Error:
    error = Error(_lib.tfsmith_error(call).decode(errors="replace"))
    error.code = _lib.tfsmith_code(call)
    return error


def _give(call: Any, name: bytes, array: Array) -> Any:
    shape = (c_int64 * array.ndim)(*array.shape)
    if array.dtype != object:
        number = _TYPES[array.dtype.name]
        return _lib.tfsmith_input(call, name, number, array.ctypes.data, shape, array.ndim)
    items = [item.encode() if isinstance(item, str) else bytes(item) for item in array.flat]
    strings, sizes = (c_char_p * len(items))(*items), (c_size_t * len(items))(*map(len, items))
    return _lib.tfsmith_input_strings(call, name, strings, sizes, shape, array.ndim)


def _array(tensor: Any) -> Array:
    shape = [_lib.TF_Dim(tensor, axis) for axis in range(_lib.TF_NumDims(tensor))]
    number = _lib.TF_TensorType(tensor)
    if number not in _TYPE_NAMES:
        raise Error(f"an output has TensorFlow's type {number}, which NumPy lacks")
    array = np.empty(shape, object if number == _TYPES["string"] else _TYPE_NAMES[number])
    data = _lib.TF_TensorData(tensor)
    if array.dtype != object:
        ctypes.memmove(array.ctypes.data, data, array.nbytes)
        return array
    for index in range(array.size):
        place = data + index * _STRING_BYTES
        size = _lib.TF_StringGetSize(place)
        array.flat[index] = ctypes.string_at(_lib.TF_StringGetDataPointer(place), size)
    return array
