"""What one linked file on disk loads and exports. TensorFlow's has 450,000 symbols."""

import struct
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from tfsmith.binaries import elf, elf_file, macho
from tfsmith.binaries.blob import Blob, Unreadable, text
from tfsmith.binaries.detect import describe
from tfsmith.binaries.elf_file import ElfFile
from tfsmith.binaries.macho import MachFile


@contextmanager
def linked(path: Path) -> Iterator[ElfFile | MachFile]:
    """A program or a shared library. If it is damaged, `ValueError` names it."""
    with path.open("rb") as stream:
        blob = Blob(stream.fileno(), 0, path.stat().st_size)
        head = blob.peek(0, 32)
        try:
            if head.startswith(elf_file.MAGIC):
                yield ElfFile(blob)
            elif head[:4] in macho.MAGICS:
                yield MachFile(blob)
            else:
                raise Unreadable(f"is not a program or a shared library: it is {describe(head)}")
        except Unreadable as error:
            raise ValueError(f"{path.name} {error}") from error
        except (struct.error, IndexError) as error:
            raise ValueError(f"{path.name} is damaged: its tables disagree") from error


def needed(path: Path) -> tuple[str, ...]:
    with linked(path) as file:
        return (elf.read_linked(file) if isinstance(file, ElfFile) else file.summary()).needs


def soname(path: Path) -> str | None:
    with linked(path) as file:
        return (elf.read_linked(file) if isinstance(file, ElfFile) else file.summary()).soname


def exported(library: Path, prefixes: Iterable[str]) -> set[str]:
    """The symbols that `library` exports and that start with one of `prefixes`, as C names them."""
    with linked(library) as file:
        if isinstance(file, ElfFile):
            table = file.dynamic_symbols
            names = table.names(table.rows["section"] != 0)
        else:
            names = file.names(file.defined(public=True))
    starts = tuple(prefix.encode() for prefix in prefixes)
    return {text(name) for name in names if name.startswith(starts)}


def has_unversioned_export(library: Path) -> bool:
    """Whether a global symbol has the version of a local one, as in the 2.12 wheel.

    GNU ld and the loader accept such a library. lld calls it corrupt.
    """
    with linked(library) as file:
        if not isinstance(file, ElfFile) or elf_file.DT_VERSYM not in file.tags:
            return False
        rows = file.dynamic_symbols.rows
        public = (rows["section"] != 0) & (rows["info"] >> 4 != elf_file.STB_LOCAL)
        return bool((public & (elf.symbol_versions(file) == 0)).any())
