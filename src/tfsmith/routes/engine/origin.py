"""Where TensorFlow's own source comes from: our pin, or the user's checkout or archive."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

from tfsmith.base.archives import unpack
from tfsmith.base.digests import file_digest, tree_digest
from tfsmith.base.errors import UsageError
from tfsmith.bundle.manifest import SourceEntry
from tfsmith.provision.context import Context
from tfsmith.provision.sources import pinned_sources, source
from tfsmith.releases.engine import Sources

_VERSION_HEADER = "tensorflow/core/public/version.h"
_VERSION_PART = re.compile(r"^#define TF_(?:MAJOR|MINOR|PATCH)_VERSION (\d+)", re.MULTILINE)


@dataclass(frozen=True)
class Origin:
    name: str
    sha256: str
    own: Path | None = None
    """The user's tree, which is only ever read."""

    def folder(self, context: Context) -> Path:
        return self.own or source(context, self.name)


def find_origin(context: Context, name: str, given: Path | None) -> Origin:
    pin = pinned_sources()[name]
    if given is None:
        return Origin(name, pin.sha256)
    root = given if given.is_dir() else _unpacked(context, given)
    if not (root / _VERSION_HEADER).is_file():
        raise UsageError(
            f"{given} is not TensorFlow's source: it has no {_VERSION_HEADER}",
            hint="Give --source the top folder of a checkout, or a release archive.",
        )
    header = (root / _VERSION_HEADER).read_text(encoding="utf-8", errors="replace")
    version = ".".join(_VERSION_PART.findall(header))
    if version != pin.version:
        raise UsageError(
            f"{given} is TensorFlow {version or 'of a later release'}, "
            f"and this route needs {pin.version}",
            hint=f"Check out v{pin.version} there, or leave out --source.",
        )
    return Origin(name, tree_digest(root, pin.used_files(root)), root)


def source_entries(
    context: Context, release: Sources, origin: Origin, extras: Iterable[str] = ()
) -> tuple[SourceEntry, ...]:
    """What the manifest and the lock file record of the sources."""
    pins = pinned_sources()
    digests = {origin.name: origin.sha256} | {
        name: pins[name].sha256 for name in (*release.third_party, *extras)
    }
    for name, sha256 in digests.items():
        context.pins.confirm(f"source {name}", sha256)
    return tuple(
        SourceEntry(name=name, version=pins[name].version, sha256=sha256)
        for name, sha256 in digests.items()
    )


def _unpacked(context: Context, archive: Path) -> Path:
    if not archive.is_file():
        raise UsageError(f"--source {archive} does not exist", hint="Check the path.")
    folder = context.cache.entry(
        "own-sources",
        file_digest(archive)[:12],
        lambda folder: unpack(archive, folder, strip_top=False),
    )
    children = list(folder.iterdir())
    wrapped = len(children) == 1 and not (folder / _VERSION_HEADER).exists()
    return children[0] if wrapped else folder
