"""ELF's tables, for either word size and byte order."""

from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from tfsmith.binaries.blob import Blob, Unreadable, c_string, text
from tfsmith.binaries.code import Memory, Region

MAGIC = b"\x7fELF"
ET_REL, ET_EXEC, ET_DYN = 1, 2, 3
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE = 1, 2, 3, 4
PT_GNU_EH_FRAME, PT_GNU_RELRO = 0x6474E550, 0x6474E552
SHT_SYMTAB, SHT_RELA, SHT_NOBITS, SHT_DYNSYM, SHT_SYMTAB_SHNDX = 2, 4, 8, 11, 18
SHT_INIT_ARRAY, SHT_PREINIT_ARRAY, SHT_GROUP = 14, 16, 17
SHF_ALLOC, SHF_EXECINSTR, SHF_GROUP = 2, 4, 0x200
SHN_LORESERVE, SHN_ABS, SHN_COMMON, SHN_XINDEX = 0xFF00, 0xFFF1, 0xFFF2, 0xFFFF
STB_LOCAL, STB_GLOBAL, STB_WEAK = 0, 1, 2
STT_FUNC, STT_GNU_IFUNC = 2, 10
DT_NEEDED, DT_PLTRELSZ, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ, DT_STRSZ = 1, 2, 5, 6, 7, 8, 10
DT_INIT, DT_SONAME, DT_RPATH, DT_JMPREL, DT_RUNPATH = 12, 14, 15, 23, 29
DT_INIT_ARRAY, DT_INIT_ARRAYSZ, DT_HASH, DT_GNU_HASH = 25, 27, 4, 0x6FFFFEF5
DT_VERSYM, DT_FLAGS_1, DT_VERDEF, DT_VERNEED = 0x6FFFFFF0, 0x6FFFFFFB, 0x6FFFFFFC, 0x6FFFFFFE

OPTIONAL_FORMS = ("tfsmith_avx2", "tfsmith_avx512")
"""The sections of the kernels that a trimmed runtime chooses by the CPU."""

_MACHINES = {
    3: "i386",
    8: "mips",
    20: "ppc",
    21: "ppc64",
    22: "s390x",
    40: "arm",
    62: "x86_64",
    183: "aarch64",
    190: "cuda",
    224: "amdgpu",
    243: "riscv",
    258: "loongarch64",
}
# "W" is a word of the file's own size.
_SECTION = "name:4 type:4 flags:W address:W offset:W size:W link:4 info:4 align:W entry:W"
_LAYOUTS = {
    "segment": (
        "type:4 offset:W address:W physical:W size:W memory:W flags:4 align:W",
        "type:4 flags:4 offset:W address:W physical:W size:W memory:W align:W",
    ),
    "symbol": (
        "name:4 value:W size:W info:1 other:1 section:2",
        "name:4 info:1 other:1 section:2 value:W size:W",
    ),
    "section": (_SECTION, _SECTION),
    "dynamic": ("tag:W value:W",) * 2,
}
RELA = np.dtype([("offset", "<i8"), ("type", "<u4"), ("symbol", "<u4"), ("addend", "<i8")])


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    size: int
    align: int


class Section(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int
    info: int


@dataclass(frozen=True)
class SymbolTable:
    rows: NDArray[Any]
    strings: bytes

    def name(self, index: int) -> bytes:
        return c_string(self.strings, int(self.rows["name"][index]))

    def names(self, chosen: NDArray[Any]) -> list[bytes]:
        return [c_string(self.strings, offset) for offset in self.rows["name"][chosen].tolist()]

    def value_of(self, name: bytes) -> int | None:
        rows, offset = self.rows, -1
        # Linkers store a name as the tail of a longer one, so each occurrence is a candidate.
        while (offset := self.strings.find(name + b"\0", offset + 1)) >= 0:
            found = rows["value"][(rows["name"] == offset) & (rows["section"] != 0)]
            if len(found):
                return int(found[0])
        return None


@cache
def _row(table: str, order: str, wide: bool) -> np.dtype[Any]:
    fields = _LAYOUTS[table][wide].replace("W", "8" if wide else "4").split()
    return np.dtype([(field[:-2], f"{order}u{field[-1]}") for field in fields])


class ElfFile:
    def __init__(self, blob: Blob) -> None:
        self.blob = blob
        width, order, _, self.os_abi, self.abi_version = blob.unpack("5B", 4)
        if width not in (1, 2) or order not in (1, 2):
            raise Unreadable("is damaged: its ELF header names no word size or byte order")
        self.wide, self.order = width == 2, "<" if order == 1 else ">"
        header = blob.unpack(self.order + ("HHIQQQI6H" if self.wide else "HHIIIII6H"), 16)
        self.type, self._machine, _, self.entry, segments_at, sections_at, self.flags = header[:7]
        segment_count, _, section_count, names_index = header[9:]
        rows = self._table("segment", segments_at, segment_count)[list(Segment._fields)]
        self.segments = [Segment(*row) for row in rows.tolist()]
        self.memory = Memory(
            Region(segment.address, self.content(segment)) for segment in self.of_type(PT_LOAD)
        )
        self.sections = self._sections(sections_at, section_count, names_index)

    @property
    def arch(self) -> str:
        name = _MACHINES.get(self._machine, f"machine-{self._machine}")
        match name, self.wide, self.order:
            case "ppc64", _, "<":
                return "ppc64le"
            case "riscv", wide, _:
                return "riscv64" if wide else "riscv32"
            case "x86_64" | "aarch64", False, _:
                return f"{name}-ilp32"
            case "x86_64" | "aarch64", _, ">":
                return f"{name}_be"
        return name

    def of_type(self, kind: int) -> list[Segment]:
        return [segment for segment in self.segments if segment.type == kind]

    def content(self, piece: Segment | Section) -> Blob:
        if not piece.size or (isinstance(piece, Section) and piece.type == SHT_NOBITS):
            return self.blob.part(0, 0)
        return self.blob.part(piece.offset, piece.size)

    def at(self, address: int, size: int | None = None) -> Blob:
        rest = self.memory.rest(address)
        if rest is None:
            raise Unreadable(f"is damaged: it refers to address {address:#x}, which it lacks")
        return rest if size is None else rest.part(0, size)

    @cached_property
    def dynamic(self) -> list[tuple[int, int]]:
        for segment in self.of_type(PT_DYNAMIC):
            entries = self.content(segment).table(self._row("dynamic"))[:4096].tolist()
            tags = [tag for tag, _ in entries]
            return list(entries[: tags.index(0)] if 0 in tags else entries)
        return []

    @cached_property
    def tags(self) -> dict[int, int]:
        return dict(self.dynamic)

    @cached_property
    def dynamic_symbols(self) -> SymbolTable:
        """Found as the loader finds them, since section headers can be stripped."""
        tags, row = self.tags, self._row("symbol")
        if not {DT_STRTAB, DT_STRSZ, DT_SYMTAB} <= tags.keys():
            return SymbolTable(np.empty(0, row), b"")
        sizes = [section.size for section in self.sections if section.type == SHT_DYNSYM]
        following = (DT_STRTAB, DT_VERSYM, DT_HASH, DT_GNU_HASH, DT_VERDEF, DT_VERNEED, DT_RELA)
        gaps = [tags.get(tag, 0) - tags[DT_SYMTAB] for tag in following]
        size = min(sizes or [gap for gap in gaps if gap > 0] or [0])
        return SymbolTable(
            self.at(tags[DT_SYMTAB], size).table(row),
            self.at(tags[DT_STRTAB], tags[DT_STRSZ]).read(),
        )

    def static_symbols(self) -> SymbolTable:
        for section in self.sections:
            if section.type == SHT_SYMTAB:
                strings = self.content(self.sections[section.link]).read()
                return SymbolTable(self.content(section).table(self._row("symbol")), strings)
        return SymbolTable(np.empty(0, self._row("symbol")), b"")

    def data_sections(self) -> list[tuple[str, Blob]]:
        if not self.sections:
            return [(".rodata", region.content) for region in self.memory.regions]
        return [
            (section.name, self.content(section))
            for section in self.sections
            if section.flags & (SHF_ALLOC | SHF_EXECINSTR) == SHF_ALLOC
        ]

    def _row(self, table: str) -> np.dtype[Any]:
        return _row(table, self.order, self.wide)

    def _table(self, table: str, offset: int, count: int) -> NDArray[Any]:
        row = self._row(table)
        return self.blob.part(offset if count else 0, count * row.itemsize).table(row)

    def _sections(self, offset: int, count: int, names_index: int) -> list[Section]:
        if not offset:
            return []
        # Numbers too large for the header stand in the first section.
        first = self._table("section", offset, 1)[0]
        rows = self._table("section", offset, count or int(first["size"]))
        names = rows[first["link"] if names_index == SHN_XINDEX else names_index]
        strings = self.blob.part(int(names["offset"]), int(names["size"])).read()
        return [Section(text(c_string(strings, row[0])), *row[1:8]) for row in rows.tolist()]
