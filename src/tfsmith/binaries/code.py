"""A binary's machine code as the loader would lay it out, and the steps that it decodes to."""

from bisect import bisect_right
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field
from enum import Enum, auto
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfsmith.binaries.blob import Blob

Addresses = NDArray[np.int64]
Destination = int | bytes
"""An address in this binary, or the name of an import."""


def addresses(*groups: NDArray[Any] | Iterable[int]) -> Addresses:
    """The groups' distinct values, sorted."""
    arrays = [
        group.astype(np.int64)
        if isinstance(group, np.ndarray)
        else np.array([value for value in group if 0 <= value < 1 << 62], np.int64)
        for group in groups
    ]
    ordered = np.sort(np.concatenate([np.empty(0, np.int64), *arrays]))
    distinct: Addresses = ordered[np.diff(ordered, prepend=-1) != 0]
    return distinct


def among(values: NDArray[Any], known: Addresses) -> NDArray[np.bool_]:
    """`np.isin` for a sorted `known`, without sorting it again."""
    if not len(known):
        return np.zeros(len(values), np.bool_)
    found: NDArray[np.bool_] = known[np.searchsorted(known, values) % len(known)] == values
    return found


class Region(NamedTuple):
    address: int
    content: Blob
    optional: bool = False
    """Its section's name says that it runs only on a CPU that has been asked."""


class Memory:
    def __init__(self, regions: Iterable[Region]) -> None:
        self.regions = sorted(
            (region for region in regions if region.content.size and region.address < 1 << 62),
            key=lambda region: region.address,
        )
        self._addresses = [region.address for region in self.regions]

    def rest(self, address: int) -> Blob | None:
        """From `address` to the end of its region."""
        index = bisect_right(self._addresses, address) - 1
        if index < 0:
            return None
        start, content, _ = self.regions[index]
        offset = address - start
        return content.part(offset, content.size - offset) if offset < content.size else None

    def peek(self, address: int, size: int) -> bytes:
        rest = self.rest(address)
        return rest.peek(0, size) if rest else b""


class Fixup(NamedTuple):
    """A field of an object file that the linker has yet to fill."""

    address: int
    destination: Destination
    from_field: bool = False
    """x86 counts from the instruction's end, so the distance to there must be added."""


@dataclass
class Code:
    arch: str
    text: Memory
    data: Memory
    starts: Addresses
    """Where functions start, as far as unwind tables and symbols tell."""
    exports: Addresses
    stored: Callable[[], Addresses]
    """The functions whose addresses stand in data."""
    find: Callable[[bytes], int | None]
    """A symbol's address."""
    initializers: list[int] = field(default_factory=list)
    entry: int | None = None
    self_contained: bool = False
    """A program with the C library inside."""
    has_ifuncs: bool = False
    resolvers: list[int] = field(default_factory=list)
    """The functions that the loader calls to choose among variants, other than the C library's."""
    fixed: range = range(0)
    """The addresses of a program that cannot be moved, and so names them by plain numbers."""
    slot: Callable[[int], Destination | None] = lambda address: None
    """What the loader puts for good at an address."""
    fixups: Callable[[int, int], list[Fixup]] = lambda start, end: []

    @cached_property
    def bounds(self) -> Addresses:
        return addresses(self.starts, (region.address for region in self.text.regions))

    def function_at(self, address: int) -> int:
        return int(self.bounds[max(int(self.bounds.searchsorted(address, "right")) - 1, 0)])

    def is_optional(self, address: int) -> bool:
        return any(0 <= address - start < content.size for start, content, _ in self.optional)

    @cached_property
    def optional(self) -> list[Region]:
        return [region for region in self.text.regions if region.optional]

    def is_start(self, address: int) -> bool:
        return self.text.rest(address) is not None and self.function_at(address) == address

    def span(self, address: int) -> int:
        """The bytes from `address` to the next function."""
        rest = self.text.rest(address)
        if rest is None:
            return 0
        index = int(self.bounds.searchsorted(address, "right"))
        following = int(self.bounds[index]) if index < len(self.bounds) else address + rest.size
        return min(following - address, rest.size)


class Do(Enum):
    USE = auto()  # An instruction beyond the baseline; the value is a mask of features.
    ASK = auto()  # An instruction that asks the CPU what it has.
    CALL = auto()
    CALL_THROUGH = auto()  # The value is the address of a pointer.
    JUMP = auto()
    JUMP_THROUGH = auto()
    BRANCH = auto()
    SWITCH = auto()  # A jump to a computed address.
    RETURN = auto()
    TRAP = auto()
    LOAD = auto()
    STORE = auto()
    TAKE = auto()  # An address put in a register.
    CONSTANT = auto()  # A number put in a register, which may be an address.


Step = tuple[int, int, Do, int]
"""An instruction that matters: its address, its end, what it does, and to what."""
