"""Object files and archives of them, linked just enough to follow calls from one to another."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Protocol

from tfsmith.binaries.binary import Binary, Kind, Symbols
from tfsmith.binaries.blob import Blob
from tfsmith.binaries.code import Addresses, Code, Destination, Fixup, Memory, Region, addresses

Resolve = Callable[[bytes], Destination]


class ObjectFile(Protocol):
    """Each lives at addresses of its own, from `base` on."""

    base: int
    summary: Binary
    defined: dict[bytes, int]
    has_ifuncs: bool

    def regions(self, *, executable: bool) -> Iterator[Region]: ...
    def functions(self, *, public: bool) -> Addresses: ...
    def fixups(self, start: int, end: int, resolve: Resolve) -> list[Fixup]: ...
    def pointers(self, resolve: Resolve, *, initializers: bool) -> Iterator[Destination]: ...


def combine(objects: Sequence[ObjectFile], kind: Kind) -> Binary:
    """One binary of objects that share an architecture."""
    parts = [member.summary for member in objects]
    defined = {name: at for member in reversed(objects) for name, at in member.defined.items()}
    imported = {name for part in parts for name in part.symbols.imported} - defined.keys()
    sections: list[tuple[str, Blob]] = [section for part in parts for section in part.sections]
    versions = [part.macos for part in parts if part.macos]
    return Binary(
        format=parts[0].format,
        os=parts[0].os,
        arch=parts[0].arch,
        kind=kind,
        symbols=Symbols(
            sorted(imported),
            [name for part in parts for name in part.symbols.strong],
            [name for part in parts for name in part.symbols.weak],
        ),
        macos=max(versions, key=lambda text: list(map(int, text.split("."))), default=None),
        trimmed=all(part.trimmed for part in parts),
        sections=sections,
        code=partial(_link, objects, defined),
    )


def _link(objects: Sequence[ObjectFile], defined: dict[bytes, int]) -> Code:
    bases = [member.base for member in objects]

    def resolve(name: bytes) -> Destination:
        return defined.get(name, name)

    def pointers(*, initializers: bool) -> list[int]:
        found = (at for one in objects for at in one.pointers(resolve, initializers=initializers))
        return [at for at in found if isinstance(at, int)]

    def memory(*, executable: bool) -> Memory:
        return Memory(part for one in objects for part in one.regions(executable=executable))

    def fixups(start: int, end: int) -> list[Fixup]:
        return objects[bisect_right(bases, start) - 1].fixups(start, end, resolve)

    return Code(
        arch=objects[0].summary.arch,
        text=memory(executable=True),
        data=memory(executable=False),
        starts=addresses(*(member.functions(public=False) for member in objects)),
        exports=addresses(*(member.functions(public=True) for member in objects)),
        stored=lambda: addresses(pointers(initializers=False)),
        find=defined.get,
        initializers=pointers(initializers=True),
        has_ifuncs=any(member.has_ifuncs for member in objects),
        fixups=fixups,
    )
