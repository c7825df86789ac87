"""Translation units: the small generated files that include TensorFlow's sources."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal

from tfsmith import native
from tfsmith.base.digests import cache_key
from tfsmith.base.templates import filled
from tfsmith.releases.engine import Group
from tfsmith.routes.engine.dtypes import DATA_TYPES
from tfsmith.targets.target import Target

Profile = Literal["cold", "hot", "kernel", "library", "c-library"]
"""A set of flags and a precompiled header, as `flags.compiler` defines them."""

_X86_LEVELS = ("x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4")


@dataclass(frozen=True)
class Selection:
    """What a unit keeps of the registrations in its files. All is text from TensorFlow's tree."""

    registrations: tuple[str, ...]
    """C++ string literals, as the index found them."""
    types: frozenset[int]
    selector: str
    """The header that acts on this."""


@dataclass(frozen=True)
class Unit:
    label: str
    """What the size report calls it."""
    files: tuple[str, ...]
    profile: Profile
    flags: tuple[str, ...] = ()
    rename: tuple[str, ...] = ()
    selection: Selection | None = None
    lazy: bool = False
    """Linked only if something refers to it, as an archive's member is."""
    reads: tuple[str, ...] = ()
    """What it needs of the workspace beyond its files and the tree's headers."""

    @property
    def is_ours(self) -> bool:
        return self.files[0].startswith("native/")

    @cached_property
    def text(self) -> str:
        return unit_text(self.files, self.rename, self.selection)

    @cached_property
    def name(self) -> str:
        """Unique to the contents, so that the objects of many models live side by side."""
        stem = Path(self.files[0]).stem if len(self.files) == 1 else self.label.rpartition(" ")[2]
        return f"{stem}-{cache_key(self.text, self.profile, self.flags)[:8]}"


def unit_text(
    files: Sequence[str], rename: Sequence[str], selection: Selection | None = None
) -> str:
    template = Path(__file__).with_name("unit.cc.j2")
    return filled(template, files=files, rename=rename, selection=selection, data_types=DATA_TYPES)


def fused_kernel_units() -> list[Unit]:
    """Our own float32 kernels, the pass that puts them in, and the sessions' defaults.

    They choose their instructions when they run, so every CPU level shares them.
    """
    together = {
        "-O2": native.sources("kernels/*.cc", "threads/*.cc"),
        "-Os": native.sources("fusion/*.cc", "recurrent/*.cc", "session/*.cc", "stock/*.cc"),
    }
    return [
        *(Unit("kernel fused", tuple(files), "hot", (level,)) for level, files in together.items()),
        *(
            Unit("kernel fused", (file,), "hot", ("-ffp-contract=fast",))
            for file in native.sources("forms/*.cc")
        ),
    ]


def program_units(target: Target) -> list[Unit]:
    level = _X86_LEVELS.index(target.cpu) + 1 if target.cpu in _X86_LEVELS else 0
    return [
        Unit("tf-run", (file,), "c-library", ("-std=c11", f"-DTFSMITH_CPU_LEVEL={level}"))
        for file in native.sources("tf_run/*.c")
    ]


def group_units(name: str, group: Group) -> list[Unit]:
    third_party = group.root.startswith("third_party/")
    label = f"{'third party' if third_party else 'runtime'} {name}"
    batches = [group.paths] if group.together else [(path,) for path in group.paths]
    return [
        Unit(label, files, group.kind, group.flags, group.rename, lazy=third_party)
        for files in batches
    ]
