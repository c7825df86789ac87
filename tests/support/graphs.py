"""Tiny serialised GraphDefs, written without TensorFlow."""

# TensorFlow's DataType numbers.
TYPES = {
    **{"float32": 1, "float64": 2, "int32": 3, "uint8": 4, "int16": 5, "int8": 6, "string": 7},
    **{"complex64": 8, "int64": 9, "bool": 10, "qint8": 11, "bfloat16": 14, "uint16": 17},
    **{"complex128": 18, "float16": 19, "uint32": 22, "uint64": 23},
}


def _varint(value):
    value &= (1 << 64) - 1
    return bytes([value]) if value < 128 else bytes([value & 127 | 128]) + _varint(value >> 7)


def _field(number, value):
    if isinstance(value, int):
        return _varint(number << 3) + _varint(value)
    content = value.encode() if isinstance(value, str) else value
    return _varint(number << 3 | 2) + _varint(len(content)) + content


def _repeated(number, values):
    return b"".join(_field(number, value) for value in values)


def node(name, op, *inputs, **attributes):
    """`attributes` are serialised AttrValues."""
    entries = (_field(1, key) + _field(2, value) for key, value in attributes.items())
    return _field(1, _field(1, name) + _field(2, op) + _repeated(3, inputs) + _repeated(5, entries))


def type_attribute(dtype):
    return _field(6, TYPES[dtype])


def _shape(sizes):
    dimensions = _field(3, 1) if sizes is None else _repeated(2, (_field(1, n) for n in sizes))
    return _field(7, dimensions)


def placeholder(name, dtype="float32", shape=None):
    """`shape` has -1 for a free size, and is `None` for a free rank."""
    return node(name, "Placeholder", dtype=type_attribute(dtype), shape=_shape(shape))


def signature(inputs, outputs, *, format=1, init=None, described=()):
    """`inputs` and `outputs` map names to tensors. `described` has each output's type and shape."""
    attributes = {"_format": _field(3, format)} | ({"_init": _field(2, init)} if init else {})
    for side, ports in (("input", inputs), ("output", outputs)):
        attributes[f"_{side}_names"] = _field(1, _repeated(2, ports))
        attributes[f"_{side}_tensors"] = _field(1, _repeated(2, ports.values()))
    if described:
        types, shapes = zip(*described, strict=True)
        attributes["_output_types"] = _field(1, b"".join(map(type_attribute, types)))
        attributes["_output_sizes"] = _field(1, b"".join(map(_shape, shapes)))
    return node("tfsmith_signature", "NoOp", **attributes)


def graph(*nodes):
    return b"".join(nodes) + _field(4, _field(1, 1575))


def message(fields):
    """Any protocol buffer, from its fields by number. A dictionary is a message within it."""
    nested = {
        key: message(each) if isinstance(each, dict) else each for key, each in fields.items()
    }
    return b"".join(_field(number, value) for number, value in nested.items())


def constant(name, array, *controls):
    shape = _repeated(2, (_field(1, size) for size in array.shape))
    value = message({8: {1: TYPES[array.dtype.name], 2: shape, 4: array.tobytes()}})
    return node(name, "Const", *controls, dtype=type_attribute(array.dtype.name), value=value)
