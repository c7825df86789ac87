"""The code of a linked 64-bit ELF file: its functions, and what the loader fills in."""

import struct
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfsmith.binaries import elf_file as elf
from tfsmith.binaries.blob import Blob
from tfsmith.binaries.code import Addresses, Code, Destination, Memory, Region, addresses, among
from tfsmith.binaries.elf_file import OPTIONAL_FORMS, ElfFile

# Relocation types, for x86-64 and for AArch64.
_RELATIVE, _IRELATIVE, _POINTER, _GOT = (8, 1027), (37, 1032), (1, 257), (6, 7, 1025, 1026)
_SEARCH_TABLE = b"\x01\x1b\x03\x3b"
_PF_X = 1
_MAX_SYMBOLS_READ = 32 << 20


def linked_code(file: ElfFile, is_program: bool) -> Code:
    loader = _Loader(file)
    text = Memory(_text_regions(file))
    tables = [file.dynamic_symbols]
    # Unwind tables name nearly every function, so a huge symbol table is not worth reading.
    if all(part.size < _MAX_SYMBOLS_READ for part in file.sections if part.type == elf.SHT_SYMTAB):
        tables.append(file.static_symbols())
    functions = [
        table.rows["value"][(table.rows["info"] & 15 == elf.STT_FUNC) & (table.rows["section"] > 0)]
        for table in tables
    ]
    initializers = loader.initializers()
    starts = addresses(_unwind_starts(file), *functions, initializers, [file.entry])
    return Code(
        arch=file.arch,
        text=text,
        data=file.memory,
        starts=starts,
        exports=addresses(functions[0]),
        stored=lambda: loader.stored(starts),
        find=lambda name: next(filter(None, (table.value_of(name) for table in tables)), None),
        initializers=initializers,
        entry=file.entry if is_program else None,
        self_contained=is_program and elf.DT_NEEDED not in file.tags,
        has_ifuncs=bool(len(loader.resolvers)),
        fixed=range(file.memory.regions[0].address, 1 << 31 if file.type == elf.ET_EXEC else 0),
        resolvers=loader.resolvers.tolist() if elf.DT_NEEDED in file.tags else [],
        slot=loader.slot,
    )


def _text_regions(file: ElfFile) -> Iterator[Region]:
    for section in file.sections:
        if section.flags & elf.SHF_EXECINSTR:
            yield Region(section.address, file.content(section), section.name in OPTIONAL_FORMS)
    for segment in () if file.sections else file.of_type(elf.PT_LOAD):
        if segment.flags & _PF_X:
            yield Region(segment.address, file.content(segment))


def _unwind_starts(file: ElfFile) -> Addresses:
    """Unwind tables survive `strip`. Their index is at hand in all but static programs."""
    for segment in file.of_type(elf.PT_GNU_EH_FRAME):
        index = file.content(segment)
        if index.peek(0, 4) == _SEARCH_TABLE:
            pairs = index.part(12, 8 * index.unpack("<I", 8)[0]).table(np.dtype("<i4"))
            return addresses(pairs[::2].astype(np.int64) + segment.address)
    for section in file.sections:
        if section.name == ".eh_frame":
            return addresses(_frame_starts(file.content(section).read(), section.address))
    return addresses()


def _frame_starts(frames: bytes, address: int) -> Iterator[int]:
    offset = 0
    while offset + 12 <= len(frames):
        length, parent, distance = struct.unpack_from("<IIi", frames, offset)
        if length and parent:
            yield address + offset + 8 + distance
        offset += 4 + length


class _Loader:
    def __init__(self, file: ElfFile) -> None:
        self._file = file
        self._symbols = file.dynamic_symbols
        rows = np.concatenate([np.empty(0, elf.RELA), *(t.table(elf.RELA) for t in self._tables())])
        self._relocations = rows[np.argsort(rows["offset"], kind="stable")]
        self._offsets = np.ascontiguousarray(self._relocations["offset"])
        self._constant = [
            range(part.address, part.address + part.size) for part in file.of_type(elf.PT_GNU_RELRO)
        ]
        if file.arch == "aarch64":  # Its code keeps addresses in pools among the instructions.
            self._constant += (
                range(start, start + content.size) for start, content, _ in _text_regions(file)
            )

    def _tables(self) -> list[Blob]:
        file, tags = self._file, self._file.tags
        if not tags:
            loaded = (section for section in file.sections if section.flags & elf.SHF_ALLOC)
            return [file.content(section) for section in loaded if section.type == elf.SHT_RELA]
        pairs = ((elf.DT_RELA, elf.DT_RELASZ), (elf.DT_JMPREL, elf.DT_PLTRELSZ))
        return [
            file.at(tags[at], tags[size]) for at, size in pairs if at in tags and tags.get(size)
        ]

    def _of_type(self, types: tuple[int, ...]) -> NDArray[Any]:
        chosen: NDArray[Any] = self._relocations[np.isin(self._relocations["type"], types)]
        return chosen

    @cached_property
    def resolvers(self) -> Addresses:
        rows = self._symbols.rows
        defined = (rows["info"] & 15 == elf.STT_GNU_IFUNC) & (rows["section"] != 0)
        return addresses(self._of_type(_IRELATIVE)["addend"], rows["value"][defined])

    def slot(self, address: int) -> Destination | None:
        """A pointer that the program can overwrite says nothing of what gets called."""
        row = self._relocation(address)
        is_got = row is not None and row["type"] in _GOT
        if is_got or any(address in part for part in self._constant):
            return self._pointer(address)
        return None

    def _relocation(self, address: int) -> Any:
        index = int(self._offsets.searchsorted(address))
        found = index < len(self._offsets) and self._offsets[index] == address
        return self._relocations[index] if found else None

    def _pointer(self, address: int) -> Destination | None:
        row = self._relocation(address)
        if row is None:
            return int.from_bytes(self._file.memory.peek(address, 8), "little") or None
        if row["type"] in _RELATIVE:
            return int(row["addend"])
        if row["type"] not in _GOT + _POINTER:
            return None
        symbol = self._symbols.rows[row["symbol"]]
        if not symbol["section"]:
            return self._symbols.name(row["symbol"])
        return None if symbol["info"] & 15 == elf.STT_GNU_IFUNC else int(symbol["value"])

    def initializers(self) -> list[int]:
        tags = self._file.tags
        arrays = {(tags.get(elf.DT_INIT_ARRAY, 0), tags.get(elf.DT_INIT_ARRAYSZ, 0))} | {
            (section.address, section.size)
            for section in self._file.sections
            if section.type in (elf.SHT_INIT_ARRAY, elf.SHT_PREINIT_ARRAY)
            or section.name == ".ctors"
        }
        found = [tags.get(elf.DT_INIT)] + [
            self._pointer(start + offset)
            for start, size in sorted(arrays)
            if size
            for offset in range(0, self._file.at(start, size).size, 8)[: 1 << 16]
        ]
        return [address for address in found if isinstance(address, int) and address < 1 << 62]

    def stored(self, starts: Addresses) -> Addresses:
        named = self._symbols.rows["value"][self._of_type(_POINTER)["symbol"]]
        groups = [self._of_type(_RELATIVE)["addend"], named.astype(np.int64)]
        # Without relocations, or with packed ones, the address stands in the data itself.
        for name, content in self._file.data_sections():
            if name.startswith(".data") or (name == ".rodata" and self._file.type == elf.ET_EXEC):
                for _, chunk in content.chunks():
                    words = np.frombuffer(chunk, "<i8", len(chunk) // 8)
                    groups.append(words[among(words, starts)])
        found = addresses(*groups)
        return found[among(found, starts) & ~among(found, self.resolvers)]
