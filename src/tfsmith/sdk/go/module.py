"""Writing `go/` into a bundle whose C library and headers are in place."""

import os
import shutil
from pathlib import Path

from tfsmith.base.digests import file_digest
from tfsmith.base.errors import UsageError
from tfsmith.base.templates import render
from tfsmith.bundle.manifest import Manifest, SourceEntry
from tfsmith.models.official import releases
from tfsmith.provision.context import Context
from tfsmith.provision.sources import pinned_sources, tensorflow_source
from tfsmith.provision.wheels import fetch_wheel
from tfsmith.releases.wheels import Wheel, choose_wheel
from tfsmith.sdk.go.bindings import PACKAGE, TEMPLATES, bindings
from tfsmith.sdk.go.native_files import FOLDER, carry
from tfsmith.sdk.go.wrappers import op_wrappers
from tfsmith.sdk.linkage import SYSTEM_LIBRARIES, Libraries
from tfsmith.targets.host import host_target

# Upstream's tests and generator need the whole of TensorFlow.
_NOT_WHEN_TRIMMED = ("*_test.go", "testdata", "genop")
# Their protos are linked into every program, whether or not it loads a SavedModel.
_FOR_SAVED_MODELS = ("saved_model.go", "signature.go")
_ALWAYS_THERE = ("Identity", "NoOp", "Placeholder")


def add_go_module(
    context: Context, staging: Path, manifest: Manifest, source: Path | None = None
) -> Manifest:
    """`source` is the tree that the libraries were built from, if that is not the pinned one."""
    libraries = Libraries.of(staging)
    linked = libraries.static or libraries.shared
    if linked is None:
        raise UsageError("`go` needs the C library", hint="Add `c` or `static` to --want.")
    pin, identity = pinned_sources()["tensorflow"], None
    if source is None:
        source, identity = tensorflow_source(context), pin.sha256
        if all(entry.sha256 != pin.sha256 for entry in manifest.sources):
            entry = SourceEntry(name="tensorflow", version=pin.version, sha256=pin.sha256)
            manifest = manifest.model_copy(update={"sources": (*manifest.sources, entry)})
    module = bindings(context, source, identity)
    wrappers = _wrappers(context, staging, manifest, module, source, staging / "lib" / linked)

    loader = () if "savedmodel" in manifest.want else _FOR_SAVED_MODELS
    left_out = (*_NOT_WHEN_TRIMMED, *loader) if manifest.route == "trimmed" else ()
    shutil.copytree(module, staging / "go", ignore=shutil.ignore_patterns(*left_out))
    package = staging / "go" / PACKAGE
    shutil.copyfile(wrappers, package / "op/wrappers.go")
    carried = carry(staging, package)
    for folder in filter(Path.is_dir, (package, package / "genop/internal")):
        render(
            TEMPLATES / "lib.go.j2",
            folder / "lib.go",
            package="tensorflow" if folder == package else folder.name,
            bundle=f"${{SRCDIR}}/{os.path.relpath(package / FOLDER, folder)}",
            linked=carried,
            system_libraries=SYSTEM_LIBRARIES,
            stamp=file_digest(staging / "lib" / linked)
            if libraries.static
            else manifest.tensorflow,
        )
    return manifest


def _wrappers(
    context: Context, staging: Path, manifest: Manifest, module: Path, source: Path, linked: Path
) -> Path:
    def own() -> tuple[Path, Path]:
        return staging / "lib", staging / "include"

    def official() -> tuple[Path, Path]:
        interpreter = releases().runtime.interpreter(context)
        folder = next(interpreter.parent.parent.glob("lib/python*/site-packages/tensorflow"))
        return folder, folder / "include"

    if manifest.route == "lean":  # It has the same ops, and its archive cannot be loaded.
        return op_wrappers(context, module, source, official, manifest.tensorflow, None)
    if manifest.route == "full":
        return op_wrappers(context, module, source, own, file_digest(linked), None)
    if manifest.route == "trimmed":
        # The generator calls TF_NewApiDefMap, which a trimmed library lacks.
        ops = [*_ALWAYS_THERE, *(manifest.ops or ())]
        return op_wrappers(context, module, source, official, manifest.tensorflow, ops)

    wheel = _runnable_wheel(manifest)

    def from_wheel() -> tuple[Path, Path]:
        unpacked = fetch_wheel(context, wheel)
        return unpacked / "lib", unpacked / "include"

    return op_wrappers(context, module, source, from_wheel, wheel.sha256, None)


def _runnable_wheel(manifest: Manifest) -> Wheel:
    """The bundle's own wheel or, as the generator has to run here, this machine's like of it."""
    host = host_target()
    cuda = "cuda" in manifest.tools and host.platform == manifest.built_for().platform
    try:
        return choose_wheel(manifest.tensorflow, host, ["go"], cuda=cuda)
    except UsageError:
        series = manifest.tensorflow.rpartition(".")[0]
        return choose_wheel(series, host, ["go"], cuda=cuda)
