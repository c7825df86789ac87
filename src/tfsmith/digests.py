"""SHA-256 of files, trees and cache keys."""

import hashlib
import json
import os
from collections.abc import Iterable
from pathlib import Path


def file_digest(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def tree_digest(root: Path, files: Iterable[Path] | None = None) -> str:
    """One digest of the names and contents of `files` below `root`, by default all of them.

    It is the digest of a `sha256sum` listing sorted by name. Modes and dates do not count.
    """
    paths = (path for path in root.rglob("*") if path.is_file()) if files is None else files
    listing = hashlib.sha256()
    for name in sorted(os.fsencode(path.relative_to(root)) for path in paths):
        listing.update(file_digest(root / os.fsdecode(name)).encode() + b"  " + name + b"\n")
    return listing.hexdigest()


def cache_key(*parts: object) -> str:
    """A short name for whatever `parts` determine."""
    encoded = json.dumps(parts, sort_keys=True, default=str).encode()
    return hashlib.sha256(encoded).hexdigest()[:12]
