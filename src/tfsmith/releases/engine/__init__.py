"""Per-release facts for the trimmed route: source edits, defines and the runtime's files."""

import re
import tomllib
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import Literal

from packaging.version import Version

from tfsmith.base import datafiles
from tfsmith.base.datafiles import Record

EXTRAS = "extras"
"""The workspace's folder for the libraries of each `Extra`."""

_RELEASES = Path(__file__).parent
_INNERMOST_BRACES = re.compile(r"\{([^{}]*)\}")


class Edit(Record):
    """A regular-expression replacement in our private copy of one source file."""

    why: str
    file: str
    """`{a,b}` lists several."""
    find: str
    replace: str
    to: str | None = None
    """Write the result here and not over the file."""


class Group(Record):
    root: str
    files: tuple[str, ...]
    """Below `root`. A name that does not end in `.c` gets `.cc`."""
    kind: Literal["cold", "hot", "library", "c-library"] = "cold"
    """TensorFlow's code, built for size or for speed; or a third party's, linked only if used."""
    together: bool = True
    flags: tuple[str, ...] = ()
    rename: tuple[str, ...] = ()
    """File-local names that several of the files define, and that each gets a copy of."""
    provides: str | None = None
    """If set, the group is compiled only once an undefined symbol starts with this pattern."""

    @property
    def paths(self) -> tuple[str, ...]:
        names = (name for pattern in self.files for name in expand_braces(pattern))
        return tuple(f"{self.root}/{name}{'' if name.endswith('.c') else '.cc'}" for name in names)


class Runtime(Record):
    groups: dict[str, Group]


class Grpc(Record):
    plugin: str
    """The version of the plug-in with which protoc writes stubs."""
    services: dict[str, tuple[str, ...]]
    """The protos that get stubs, by the plug-in's options for them."""


class Sources(Record):
    """What the engine's private copy of the sources holds, and how all of it is compiled."""

    tensorflow: str
    """The pinned source's name."""
    third_party: dict[str, tuple[str, ...]]
    """Pinned sources, each with its include folders."""
    not_copied: str
    """A pattern for the paths of pinned files that the copy leaves out."""
    defines: tuple[str, ...]
    kernel_defines: dict[str, tuple[str, ...]]
    """More of them for kernels, by architecture."""
    protoc: str
    """The version of protobuf's compiler, which must be that of the pinned library."""
    grpc: Grpc | None = None
    hot_protos: tuple[str, ...]
    """Messages that are copied or parsed often. The others use compact, reflective code."""
    licences: dict[str, str]
    """Those in TensorFlow's own tree. A third party's is named by its pin."""
    headers: dict[str, tuple[str, ...]]
    """Globs for the public headers of `c`, and for what other products add to them."""
    edits: tuple[Edit, ...]

    def public_headers(self, want: Iterable[str]) -> list[str]:
        return [glob for product in {"c", *want} for glob in self.headers.get(product, ())]

    @property
    def include_folders(self) -> list[str]:
        return [
            str(Path("third_party", name, folder))
            for name, folders in self.third_party.items()
            for folder in folders
        ]


class Layout(Record):
    """Where the engine finds things in this release, and the shims that fit its headers."""

    kernels: str
    kernel_headers: tuple[str, ...]
    """Globs for the headers that only kernels include, so that the runtime need not list them."""
    kernel_shims: tuple[str, ...]
    """Headers of ours that edits make kernels include."""
    registration_headers: tuple[str, ...]
    constants_header: str
    """It spells out the names of the ops that functions use."""
    precompiled: str
    runtime_shims: tuple[str, ...]
    """Headers that edits make the runtime include."""
    markers: str
    """Turns each registration into a marker, for the index."""
    selector: str
    """Drops the registrations that a unit does not list."""


class Extra(Record):
    """Libraries, or their data, that a build holds only if one of its ops needs them."""

    name: str
    headers: str | None = None
    """A pattern for the headers by which a file asks for it."""
    ops: tuple[str, ...] = ()
    """These ask for it too, unless their encoding matches `spared_encodings`."""
    spared_encodings: str = ""
    folders: tuple[str, ...] = ()
    """To include from. Each starts with the name of a pinned source."""
    parts: tuple[str, ...] = ()
    """What to compile, as the lean route lists it."""
    shims: tuple[str, ...] = ()
    icu_items: tuple[str, ...] = ()
    """How the names end of the items that it needs of ICU's data."""

    @property
    def libraries(self) -> list[str]:
        return [folder.partition("/")[0] for folder in self.folders]

    @property
    def labels(self) -> list[str]:
        """See BUILD.bazel."""
        return [f":extra-{library}" for library in self.libraries]

    @property
    def flags(self) -> list[str]:
        includes = (f"-isystem{EXTRAS}/{folder}" for folder in self.folders)
        return [f"-DTFSMITH_WITH_{self.name.upper()}", *includes]

    def supplies(self, header: str) -> bool:
        return bool(self.headers and re.fullmatch(self.headers, header))

    def serves(self, op: str, encoding: str | None) -> bool:
        """`None` stands for any encoding."""
        return op in self.ops and (
            encoding is None or not re.fullmatch(self.spared_encodings, encoding)
        )


class Release(Sources):
    """The trimmed route's setting of the engine."""

    layout: Layout
    always: tuple[str, ...]
    """Ops that every build holds."""
    portable_groups: tuple[str, ...]
    """The file groups in which upstream lists its portable kernels."""
    not_indexed: str
    """A pattern for the paths of files that no trimmed build compiles."""
    eager_exports: tuple[str, ...]
    """The part of the eager C API that the Go bindings link."""
    c_api_kernels: dict[str, tuple[str, ...]]
    extras: tuple[Extra, ...] = ()
    lean_edits: tuple[str, ...] = ()
    """Headers of the lean route. Its edits that say "See HEADER." are made here too."""


@cache
def load_release(version: str) -> Release:
    release = datafiles.load(Release, _RELEASES / f"{version}.toml")
    lean = tomllib.loads((_RELEASES / f"lean/{version}.toml").read_text(encoding="utf-8"))
    reasons = [f"See {header}." for header in release.lean_edits]
    shared = (Edit(**edit) for edit in lean["edits"] if edit["why"] in reasons)
    return release.model_copy(update={"edits": (*release.edits, *shared)})


@cache
def load_runtime(version: str) -> Runtime:
    return datafiles.load(Runtime, _RELEASES / "runtime" / f"{version}.toml")


def expand_braces(pattern: str) -> list[str]:
    """`a/{b,c/{d,e}}` gives `a/b`, `a/c/d` and `a/c/e`, as in a shell."""
    match = _INNERMOST_BRACES.search(pattern)
    if not match:
        return [pattern]
    variants = (
        pattern[: match.start()] + part + pattern[match.end() :] for part in match[1].split(",")
    )
    return list(dict.fromkeys(name for variant in variants for name in expand_braces(variant)))


@cache
def supported_releases() -> list[str]:
    return sorted((path.stem for path in _RELEASES.glob("*.toml")), key=Version)
