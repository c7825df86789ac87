"""A relocatable ELF object. Its sections keep their offsets in the file as addresses."""

from bisect import bisect_right
from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfsmith.binaries import elf_file as elf
from tfsmith.binaries.binary import Binary, Symbols
from tfsmith.binaries.code import Addresses, Destination, Fixup, Region, addresses
from tfsmith.binaries.elf_file import OPTIONAL_FORMS, ElfFile, Section
from tfsmith.binaries.objects import Resolve

# R_X86_64_PC32, PLT32, GOTPCREL, GOTPCRELX and REX_GOTPCRELX.
_FROM_FIELD = (2, 4, 9, 41, 42)
_ZEROED = 1 << 48
"""Sections that take no room in the file are laid out from here."""


class ElfObject:
    def __init__(self, file: ElfFile, base: int) -> None:
        self.base = base
        self._file = file
        self._table = table = file.static_symbols()
        self._homes = self._symbol_sections()
        self._where = self._symbol_addresses()
        self._public = table.rows["info"] >> 4 != elf.STB_LOCAL
        self._types = table.rows["info"] & 15
        self.has_ifuncs = bool((self._types == elf.STT_GNU_IFUNC).any())

        section = table.rows["section"]
        defined = self._public & (section != 0)
        # The linker merges the members of COMDAT groups and common symbols, whatever their binding.
        merged = np.array([part.flags & elf.SHF_GROUP != 0 for part in file.sections] or [False])
        strong = defined & (table.rows["info"] >> 4 == elf.STB_GLOBAL)
        strong &= (section != elf.SHN_COMMON) & ~merged[self._homes]
        symbols = Symbols(
            table.names(self._public & ~defined),
            table.names(strong),
            table.names(defined & ~strong),
        )
        linkable = defined & (self._types != elf.STT_GNU_IFUNC)
        self.defined = dict(zip(table.names(linkable), self._where[linkable].tolist(), strict=True))
        self.summary = Binary(
            "elf",
            "linux",
            file.arch,
            "object",
            symbols,
            sections=file.data_sections(),
            trimmed=any(section.name in OPTIONAL_FORMS for section in file.sections),
        )

    def _symbol_sections(self) -> NDArray[Any]:
        short = self._table.rows["section"].astype(np.int64)
        homes = np.where(short < elf.SHN_LORESERVE, short, 0)
        for section in self._file.sections:
            if section.type == elf.SHT_SYMTAB_SHNDX:
                long = self._file.content(section).table(np.dtype(self._file.order + "u4"))
                homes = np.where(short == elf.SHN_XINDEX, long, homes)
        return homes

    def _symbol_addresses(self) -> Addresses:
        starts, free = [], _ZEROED + (self.base << 8)
        for section in self._file.sections:
            zeroed = section.type == elf.SHT_NOBITS
            starts.append(free if zeroed else self.base + section.offset % _ZEROED)
            free += section.size % (1 << 32) + 256 if zeroed else 0
        values = self._table.rows["value"].astype(np.int64)
        where: Addresses = np.array(starts or [0], np.int64)[self._homes] + values
        return where

    @cached_property
    def _relocated(self) -> list[tuple[Section, Section]]:
        """Each loaded section that has relocations, and those."""
        sections = self._file.sections
        pairs = ((sections[part.info], part) for part in sections if part.type == elf.SHT_RELA)
        loaded = (pair for pair in pairs if pair[0].flags & elf.SHF_ALLOC and pair[0].size)
        return sorted(loaded, key=lambda pair: pair[0].offset)

    @cached_property
    def _relocations(self) -> dict[int, NDArray[Any]]:
        return {}

    def regions(self, *, executable: bool) -> Iterator[Region]:
        wanted = elf.SHF_ALLOC | (elf.SHF_EXECINSTR if executable else 0)
        for section in self._file.sections:
            if section.flags & (elf.SHF_ALLOC | elf.SHF_EXECINSTR) == wanted:
                optional = section.name in OPTIONAL_FORMS
                yield Region(self.base + section.offset, self._file.content(section), optional)

    def functions(self, *, public: bool) -> Addresses:
        chosen = (self._types == elf.STT_FUNC) & (self._homes != 0)
        return addresses(self._where[chosen & self._public if public else chosen])

    def fixups(self, start: int, end: int, resolve: Resolve) -> list[Fixup]:
        index = bisect_right(self._relocated, start - self.base, key=lambda pair: pair[0].offset)
        if not index:
            return []
        section, relocations = self._relocated[index - 1]
        if index not in self._relocations:
            self._relocations[index] = self._file.content(relocations).table(elf.RELA)
        rows, origin = self._relocations[index], self.base + section.offset
        rows = rows[(rows["offset"] >= start - origin) & (rows["offset"] < end - origin)]
        x86 = self.summary.arch == "x86_64"
        return [
            Fixup(
                origin + at, self._destination(symbol, addend, resolve), x86 and kind in _FROM_FIELD
            )
            for at, kind, symbol, addend in sorted(rows.tolist())
        ]

    def pointers(self, resolve: Resolve, *, initializers: bool) -> Iterator[Destination]:
        names = (".init_array", ".ctors") if initializers else (".data", ".rodata")
        for section, relocations in self._relocated:
            if section.name.startswith(names):
                for _, _, symbol, addend in (
                    self._file.content(relocations).table(elf.RELA).tolist()
                ):
                    yield self._destination(symbol, addend, resolve)

    def _destination(self, symbol: int, addend: int, resolve: Resolve) -> Destination:
        if self._homes[symbol] and self._types[symbol] != elf.STT_GNU_IFUNC:
            return int(self._where[symbol]) + addend
        found = resolve(self._table.name(symbol))
        return found + addend if isinstance(found, int) else found
