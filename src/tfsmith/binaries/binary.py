"""What the readers make of a file, whatever its format."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from tfsmith.binaries.blob import Blob
from tfsmith.binaries.code import Code

Kind = Literal["program", "library", "object", "archive"]


@dataclass
class Symbols:
    """Linkable names, without Mach-O's leading underscore."""

    imported: list[bytes] = field(default_factory=list)
    strong: list[bytes] = field(default_factory=list)
    """With `@version` where the definition has one."""
    weak: list[bytes] = field(default_factory=list)


@dataclass(frozen=True)
class VersionNeed:
    library: str
    version: str
    """Such as `GLIBC_2.34`."""
    symbols: tuple[str, ...]


@dataclass
class Binary:
    format: Literal["elf", "mach-o", "fatbin"]
    os: str | None
    arch: str
    kind: Kind
    symbols: Symbols = field(default_factory=Symbols)
    needs: tuple[str, ...] = ()
    optional: tuple[str, ...] = ()
    """Those of `needs` that may be absent."""
    soname: str | None = None
    interpreter: str | None = None
    run_paths: tuple[str, ...] = ()
    run_paths_inherited: bool = False
    """The libraries that it loads search its run paths too."""
    version_needs: tuple[VersionNeed, ...] = ()
    macos: str | None = None
    alignment: int | None = None
    """The largest page that its segments can be mapped with."""
    stated_level: int = 0
    """The x86-64 level that it declares to the loader: 2 for x86-64-v2."""
    trimmed: bool = False
    """All of it comes from a trimmed build."""
    sections: list[tuple[str, Blob]] = field(default_factory=list)
    """Those that hold data."""
    code: Callable[[], Code] | None = None
    gpu_arch: str | None = None
    """If the file is itself a GPU program."""
