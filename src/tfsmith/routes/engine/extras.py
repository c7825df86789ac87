"""Image codecs and ICU, which a trimmed build fetches and compiles only for ops that use them.

The lean route always has them, so its data says which files to edit and compile.
"""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from tfsmith.base.digests import cache_key
from tfsmith.provision.context import Context
from tfsmith.provision.sources import pinned_sources, source
from tfsmith.releases.engine import EXTRAS, Extra
from tfsmith.releases.engine.lean import Parts, load_lean, load_parts
from tfsmith.routes.engine import icu
from tfsmith.routes.engine.tree import apply_edit, copy_source
from tfsmith.routes.engine.units import Unit
from tfsmith.routes.engine.workspace import GENERATED, Workspace


class Extras:
    def __init__(self, context: Context, version: str, chosen: Collection[Extra]) -> None:
        self._version = version
        self._chosen = sorted(chosen, key=lambda extra: extra.name)
        self.folders = {
            library: _prepared(context, version, library)
            for extra in self._chosen
            for library in extra.libraries
        }

    def add_to(self, workspace: Workspace) -> None:
        for library, folder in self.folders.items():
            workspace.link(f"{EXTRAS}/{library}", folder)
        if endings := [ending for extra in self._chosen for ending in extra.icu_items]:
            package = workspace.root / _moved(load_lean(self._version).icu_data)
            workspace.write(f"{GENERATED}/icu.dat", icu.items_of(package.read_bytes(), endings))

    def units(self) -> list[Unit]:
        return [unit for extra in self._chosen for unit in _units(extra, load_parts(self._version))]

    def install_licences(self, folder: Path) -> None:
        for library, root in self.folders.items():
            if licence := pinned_sources()[library].licence:
                shutil.copyfile(root / licence, folder / f"{library}.txt")


def _units(extra: Extra, data: Parts) -> Iterator[Unit]:
    flags, reads = tuple(extra.flags), tuple(extra.labels)
    for shim in extra.shims:  # First, so that the linker prefers them to a library's own files.
        yield Unit(f"runtime {extra.name}", (shim,), "hot", flags, lazy=True, reads=reads)
    for name in extra.parts:
        part = data.parts[name]
        profile = data.profiles[part.profile]
        for batch in part.batches:
            yield Unit(
                f"third party {name}",
                tuple(map(_moved, part.paths(batch))),
                "c-library" if profile.language == "c" else "library",
                (*profile.flags, *part.flags, *flags),
                lazy=True,
                reads=(*part.reads, *reads),
            )


def _moved(path: str) -> str:
    return path.replace("third_party/", f"{EXTRAS}/", 1)


def _prepared(context: Context, version: str, library: str) -> Path:
    lean, place = load_lean(version), f"third_party/{library}"
    edits = [edit for edit in lean.edits if edit.file.startswith(f"{place}/")]

    def fill(tree: Path) -> None:
        copy_source(library, source(context, library), tree / place, lean.not_copied)
        for edit in edits:
            apply_edit(tree, edit)

    key = cache_key(pinned_sources()[library].sha256, edits, lean.not_copied)
    return context.cache.entry("trees", f"{library}-{key}", fill) / place
