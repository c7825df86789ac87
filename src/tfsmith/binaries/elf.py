"""ELF programs and shared libraries: what they ask of the loader."""

import struct
from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from tfsmith.binaries import elf_file as elf
from tfsmith.binaries.binary import Binary, Symbols, VersionNeed
from tfsmith.binaries.blob import Blob, Foreign, Unreadable, c_string, text
from tfsmith.binaries.elf_code import linked_code
from tfsmith.binaries.elf_file import ElfFile

_DF_1_PIE = 0x08000000
_VER_FLG_WEAK = 2
_NT_GNU_PROPERTY, _X86_ISA_NEEDED = 5, 0xC0008002
_SYSTEMS = {2: "netbsd", 6: "solaris", 9: "freebsd", 12: "openbsd"}
_MAX_VERSIONS = 4096
_OUR_PACKAGE = b'{"name":"tfsmith"}'  # The note that a trimmed build's links add.


def read_linked(file: ElfFile) -> Binary:
    if file.type not in (elf.ET_EXEC, elf.ET_DYN):
        what = "a core dump" if file.type == 4 else f"an ELF file of unknown type {file.type}"
        raise Foreign(f"is {what}, not a program or library")
    if not file.memory.regions:
        raise Unreadable("is damaged: it has nothing to load")

    def named(wanted: int) -> list[str]:
        strings = file.dynamic_symbols.strings
        return [text(c_string(strings, value)) for tag, value in file.dynamic if tag == wanted]

    loaders = [c_string(file.content(part).read(), 0) for part in file.of_type(elf.PT_INTERP)]
    interpreter = text(loaders[0]) if loaders else None
    soname = next(iter(named(elf.DT_SONAME)), None)
    # libc.so.6 has an interpreter too, so that it can print its version.
    is_program = bool(
        file.type == elf.ET_EXEC
        or file.tags.get(elf.DT_FLAGS_1, 0) & _DF_1_PIE
        or (interpreter and not soname)
    )
    run_paths = named(elf.DT_RUNPATH) or named(elf.DT_RPATH)
    notes = list(_notes(file))
    android = any(owner == b"Android" for owner, _, _ in notes)
    versions = symbol_versions(file)
    return Binary(
        format="elf",
        os="android" if android else _SYSTEMS.get(file.os_abi, "linux"),
        arch=file.arch,
        kind="program" if is_program else "library",
        symbols=_symbols(file, versions),
        needs=tuple(named(elf.DT_NEEDED)),
        soname=soname,
        interpreter=interpreter,
        run_paths=tuple(path for paths in run_paths for path in paths.split(":") if path),
        run_paths_inherited=elf.DT_RUNPATH not in file.tags,
        version_needs=tuple(_version_needs(file, versions)),
        alignment=_alignment(file),
        stated_level=_stated_level(notes) if file.arch == "x86_64" else 0,
        trimmed=any(owner == b"FDO" and data.startswith(_OUR_PACKAGE) for owner, _, data in notes),
        sections=file.data_sections(),
        code=partial(linked_code, file, is_program),
    )


def read_cubin(file: ElfFile) -> Binary:
    number = (file.flags >> 8 if file.abi_version >= 8 else file.flags) & 0xFF
    return Binary(format="elf", os=None, arch="cuda", kind="object", gpu_arch=f"sm_{number}")


def symbol_versions(file: ElfFile) -> NDArray[Any]:
    count = len(file.dynamic_symbols.rows)
    if elf.DT_VERSYM not in file.tags:
        return np.zeros(count, np.uint16)
    table = file.at(file.tags[elf.DT_VERSYM], 2 * count).table(np.dtype(file.order + "u2"))
    return np.asarray(table & 0x7FFF)  # The top bit marks a version that is not the default.


def _chain(table: Blob, layout: str, offset: int = 0) -> Iterator[tuple[int, tuple[Any, ...]]]:
    """Records whose last field is the distance to the next one."""
    for _ in range(_MAX_VERSIONS):
        record = table.unpack(layout, offset)
        yield offset, record
        if not record[-1]:
            return
        offset += record[-1]
    raise Unreadable("is damaged: its list of symbol versions has no end")


def _version_needs(file: ElfFile, versions: NDArray[Any]) -> Iterator[VersionNeed]:
    if elf.DT_VERNEED not in file.tags:
        return
    table, symbols = file.at(file.tags[elf.DT_VERNEED]), file.dynamic_symbols
    seen: set[int] = set()
    for offset, (_, _, library, first, _) in _chain(table, file.order + "HHIII"):
        for _, (_, flags, index, name, _) in _chain(table, file.order + "IHHII", offset + first):
            if index in seen:
                raise Unreadable("is damaged: two symbol versions have one number")
            seen.add(index)
            if not flags & _VER_FLG_WEAK:
                yield VersionNeed(
                    text(c_string(symbols.strings, library)),
                    text(c_string(symbols.strings, name)),
                    tuple(map(text, symbols.names(versions == index))),
                )


def _symbols(file: ElfFile, versions: NDArray[Any]) -> Symbols:
    table = file.dynamic_symbols
    section, binding = table.rows["section"], table.rows["info"] >> 4
    defined = (section != 0) & (section != elf.SHN_ABS) & (binding != elf.STB_LOCAL)
    strong = defined & (binding == elf.STB_GLOBAL)
    # A definition with any other version is a program's copy of a library's variable.
    names = table.names(strong & (versions <= 1))
    if elf.DT_VERDEF in file.tags:
        definitions = file.at(file.tags[elf.DT_VERDEF])
        for offset, (_, _, index, _, _, first, _) in _chain(definitions, file.order + "4H3I"):
            version = c_string(table.strings, *definitions.unpack(file.order + "I", offset + first))
            chosen = strong & (versions == index) & (index > 1)
            names += [name + b"@" + version for name in table.names(chosen)]
    imported = table.names((section == 0) & (binding != elf.STB_LOCAL))
    return Symbols(imported, names, table.names(defined & ~strong))


def _alignment(file: ElfFile) -> int:
    """What matters is that address and offset agree within a page, not what is declared."""
    shifts = [abs(load.address - load.offset) for load in file.of_type(elf.PT_LOAD)]
    declared = max(load.align for load in file.of_type(elf.PT_LOAD))
    return min([declared, *(shift & -shift for shift in shifts if shift)])


def _notes(file: ElfFile) -> Iterator[tuple[bytes, int, bytes]]:
    for segment in file.of_type(elf.PT_NOTE)[:16]:
        data, offset = file.content(segment).peek(0, 1 << 16), 0
        unit = 8 if segment.align == 8 else 4
        while offset + 12 <= len(data):
            name_size, size, kind = struct.unpack_from(file.order + "III", data, offset)
            start = -(-(offset + 12 + name_size) // unit) * unit
            yield c_string(data, offset + 12), kind, data[start : start + size]
            offset = -(-(start + size) // unit) * unit


def _stated_level(notes: list[tuple[bytes, int, bytes]]) -> int:
    for owner, kind, data in notes:
        offset = 0
        while (owner, kind) == (b"GNU", _NT_GNU_PROPERTY) and offset + 12 <= len(data):
            name, size, value = struct.unpack_from("<III", data, offset)
            if name == _X86_ISA_NEEDED:
                return int(value & 0xF).bit_length()
            offset += 8 + -(-size // 8) * 8
    return 0
