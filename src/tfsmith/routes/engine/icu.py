"""The part of ICU's data that a build needs."""

import struct
from collections.abc import Iterable

_ALIGNMENT = 16


def converters_of(package: bytes) -> bytes:
    """For converting between encodings, a sixth of the package."""
    return items_of(package, (".cnv", "/cnvalias.icu"))


def items_of(package: bytes, endings: Iterable[str]) -> bytes:
    """A package is a header, a count, a name's and an item's offset for each, and then those."""
    wanted = tuple(ending.encode() for ending in endings)
    (start,) = struct.unpack_from("<H", package)
    header, body = package[:start], package[start:]
    (count,) = struct.unpack_from("<I", body)
    entries = list(struct.iter_unpack("<II", body[4 : 4 + 8 * count]))
    ends = [offset for _, offset in entries[1:]] + [len(body)]
    items = {
        name + b"\0": body[offset:end]
        for (at, offset), end in zip(entries, ends, strict=True)
        if (name := body[at : body.index(b"\0", at)]).endswith(wanted)
    }
    name_at = 4 + 8 * len(items)
    names = b"".join(items)
    names += bytes(-(name_at + len(names)) % _ALIGNMENT)
    item_at, table = name_at + len(names), b""
    for name, item in items.items():
        table += struct.pack("<II", name_at, item_at)
        name_at, item_at = name_at + len(name), item_at + len(item)
    return b"".join([header, struct.pack("<I", len(items)), table, names, *items.values()])
