"""Per-release facts for the lean route: all of TensorFlow for a CPU, without its compilers."""

from functools import cache
from pathlib import Path
from typing import Literal

from packaging.version import Version

from tfsmith.base import datafiles
from tfsmith.base.datafiles import Record
from tfsmith.releases.engine import Edit, Sources, load_release

_RELEASES = Path(__file__).with_suffix("")


class Profile(Record):
    """How a kind of file is compiled."""

    flags: tuple[str, ...]
    language: Literal["c", "c++"] = "c++"
    precompiled: str | None = None
    """A header that is parsed once for all such files."""
    cpu_level: bool = False
    """Built for `--cpu`. All else is built for the architecture's baseline, and so is shared."""
    headers: Literal["python", "jni"] | None = None
    """Those of the interpreter that the files are bindings for."""


class Batch(Record):
    """Files that are compiled as one, because parsing headers is most of a small file's time."""

    files: str
    """Below the part's root, with spaces between. A name with no ending of its own gets `.cc`."""
    rename: str = ""
    """File-local names that several of the files define, and that each gets a copy of."""
    onednn: bool = False
    """Some of the files have code for oneDNN, which its flags switch on."""


class Part(Record):
    root: str
    profile: str
    batches: tuple[Batch, ...]
    flags: tuple[str, ...] = ()
    lazy: bool = False
    """Linked only if something refers to it, as an archive's member is."""
    only: Literal["wheel", "libraries", "generator", "java", "java-generator"] | None = None
    reads: tuple[str, ...] = ()
    """Files of the workspace that no `#include` names."""
    onednn: bool = False
    """Built only where oneDNN is, and with its flags."""
    kernels: bool = False
    """`--model` and `--ops` choose among its files."""
    selective: bool = False
    """Built only with those options."""

    def goes_into(self, product: str) -> bool:
        return self.only in (None, product) or (self.only, product) == ("libraries", "java")

    def paths(self, batch: Batch) -> tuple[str, ...]:
        return tuple(
            f"{self.root}/{name}{'' if name.endswith(('.c', '.cpp')) else '.cc'}"
            for name in batch.files.split()
        )


class OneDnn(Record):
    arch: str
    """The one that has it."""
    flags: tuple[str, ...]


class Parts(Record):
    onednn: OneDnn
    profiles: dict[str, Profile]
    parts: dict[str, Part]
    """In the order of linking, which decides whose copy of an inline function is kept."""


class Absent(Record):
    feature: str
    """What the error calls it."""
    names: tuple[str, ...] = ()
    """What `import *` must find."""
    false: tuple[str, ...] = ()
    """Functions that ask whether the feature is there."""


class Wheel(Record):
    requires: tuple[str, ...]
    extras: dict[str, str]
    scripts: dict[str, str]
    headers: tuple[str, ...]
    """Globs for those that custom ops include."""
    generated: tuple[str, ...]
    """Python files that upstream's build writes over one of the source's."""
    not_shipped: str
    native_modules: tuple[str, ...]
    """Below `tensorflow`. After `=` stands the module's name in C++, if that is another."""
    left_out: dict[str, Absent]
    edits: tuple[Edit, ...]
    """Made to the package, once it is laid out."""


class Lean(Sources):
    """The lean route's setting of the engine."""

    c_exports: tuple[str, ...]
    cxx_exports: tuple[str, ...]
    """Patterns for mangled names."""
    need_cc_ops: tuple[str, ...]
    """C functions that need the generated C++ classes. Python calls none, so the wheel has none."""
    cc_ops: dict[str, tuple[str, ...]]
    """Each generated header, with the files that declare its ops."""
    always: tuple[str, ...]
    built_in: tuple[str, ...]
    fused: dict[str, str]
    icu_data: str
    trimmed_edits: tuple[str, ...]
    """Files that get the trimmed route's edits too."""


@cache
def load_lean(version: str) -> Lean:
    lean = datafiles.load(Lean, _RELEASES / f"{version}.toml")
    shared = [edit for edit in load_release(version).edits if edit.file in lean.trimmed_edits]
    return lean.model_copy(update={"edits": (*lean.edits, *shared)})


@cache
def load_wheel(version: str) -> Wheel:
    return datafiles.load(Wheel, _RELEASES / "wheel" / f"{version}.toml")


@cache
def load_parts(version: str) -> Parts:
    return datafiles.load(Parts, _RELEASES / "parts" / f"{version}.toml")


@cache
def lean_releases() -> list[str]:
    return sorted((path.stem for path in _RELEASES.glob("*.toml")), key=Version)
