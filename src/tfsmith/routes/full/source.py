"""The private copy of the source that a full build patches, configures and compiles."""

import os
import shutil
import tempfile
from pathlib import Path

from tfsmith.bundle.manifest import SourceEntry
from tfsmith.cache import remove_tree
from tfsmith.context import Context
from tfsmith.digests import cache_key, file_digest, tree_digest
from tfsmith.errors import UsageError
from tfsmith.planning.full.records import FullPlan
from tfsmith.provision.archives import unpack
from tfsmith.provision.download import download_locked
from tfsmith.provision.sources import pinned_sources, tensorflow_source
from tfsmith.spec import Spec
from tfsmith.text import encoding_of

# What an earlier build by hand leaves at the top of a checkout.
_LEFTOVERS = (".git", ".tf_configure.bazelrc")


def copy_source(context: Context, spec: Spec, plan: FullPlan, copy: Path) -> SourceEntry:
    """A fresh copy each time. Bazel goes by contents, so what has not changed is not rebuilt."""
    origin = spec.source or _fetch(context, plan)
    with context.reporter.task("Copying the source"):
        remove_tree(copy)
        if origin.is_dir():
            _copy_folder(
                origin, copy, skip={context.cache.root, spec.out.resolve()}, lock=spec.lock
            )
        else:
            _unpack(origin, copy)
        digest = tree_digest(copy) if origin.is_dir() else file_digest(origin)
    context.pins.confirm("the source", digest)
    return SourceEntry(name="tensorflow", version=plan.tensorflow, sha256=digest)


def patch_bytes(patch: Path) -> bytes:
    """Without a byte-order mark, and as UTF-8 if PowerShell saved it as UTF-16."""
    data = patch.read_bytes()
    encoding = encoding_of(data)
    if encoding == "utf-8-sig":
        return data.removeprefix(b"\xef\xbb\xbf")
    try:
        return data.decode(encoding).encode()
    except UnicodeDecodeError as error:
        raise UsageError(f"--patch: {patch} is not text", hint="Save it as UTF-8.") from error


def _fetch(context: Context, plan: FullPlan) -> Path:
    if plan.tensorflow == pinned_sources()["tensorflow"].version:
        return tensorflow_source(context)
    url, name = str(plan.source_url), f"tensorflow-{plan.tensorflow}.tar.gz"
    folder = context.cache.entry(
        "downloads",
        f"tensorflow-{plan.tensorflow}-{cache_key(url)}",
        lambda folder: download_locked(context, url, folder / name),
    )
    return folder / name


def _copy_folder(origin: Path, copy: Path, *, skip: set[Path], lock: Path | None) -> None:
    """Links that lead out of the tree are replaced by what they lead to, so none is written to."""
    root = origin.resolve()
    skipped = skip | {root / name for name in _LEFTOVERS} | ({lock.resolve()} if lock else set())
    skipped |= {path for path in root.glob("bazel-*") if path.is_symlink()}

    def copy_entry(path: Path, to: Path, above: tuple[Path, ...]) -> None:
        real = Path(os.path.realpath(path))
        if path in skipped or real in above:
            return
        if path.is_symlink() and real.is_relative_to(root):
            to.symlink_to(os.path.relpath(copy / real.relative_to(root), to.parent))
        elif real.is_dir():
            to.mkdir(parents=True)
            for entry in real.iterdir():
                copy_entry(entry, to / entry.name, (*above, real))
        elif real.is_file():
            shutil.copy2(real, to)
            to.chmod(to.stat().st_mode | 0o200)

    copy_entry(root, copy, ())


def _unpack(archive: Path, copy: Path) -> None:
    with tempfile.TemporaryDirectory(dir=copy.parent) as scratch:
        top = Path(scratch, "top")
        unpack(archive, top, strip_top=False)
        script = next(top.glob("configure.py"), None) or next(top.glob("*/configure.py"), None)
        if script is None:
            raise UsageError(
                f"{archive} has no configure.py", hint="Check the archive, or the GitHub mirror."
            )
        script.parent.rename(copy)
