"""Our private copy of the sources: the files that builds use, edited, with generated protos."""

import re
import shutil
from collections.abc import Iterable
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.digests import cache_key
from tfsmith.base.errors import UsageError
from tfsmith.provision.context import Context
from tfsmith.provision.sources import pinned_sources, source
from tfsmith.provision.toolchain import grpc_plugin, protoc
from tfsmith.releases.engine import Edit, Sources, expand_braces
from tfsmith.routes.engine.origin import Origin

BUILD_FILE = "BUILD.upstream"
"""The copy's name for BUILD, which would split it into packages that our globs cannot see into."""

_PROTO_IMPORT = re.compile(r'^import (?:public )?"(.+)";', re.MULTILINE)


def tree_key(release: Sources, origin: Origin) -> str:
    pins = [pinned_sources()[name].sha256 for name in release.third_party]
    edits = [edit.model_dump(exclude={"why"}) for edit in release.edits]
    return cache_key(
        origin.sha256,
        pins,
        edits,
        release.hot_protos,
        release.protoc,
        release.grpc,
        release.not_copied,
    )


def prepare_tree(context: Context, release: Sources, origin: Origin) -> Path:
    def fill(tree: Path) -> None:
        tensorflow = origin.folder(context)
        others = {name: source(context, name) for name in release.third_party}
        compiler = protoc(context, release.protoc)
        plugin = grpc_plugin(context, release.grpc.plugin) if release.grpc else None
        with context.reporter.task("Preparing the source"):
            copy_source(release.tensorflow, tensorflow, tree, release.not_copied)
            for name, folder in others.items():
                copy_source(name, folder, tree / "third_party" / name, release.not_copied)
            for edit in release.edits:
                apply_edit(tree, edit)
            _generate_protos(compiler, plugin, tree, release)

    return context.cache.entry("trees", tree_key(release, origin), fill)


def copy_source(name: str, root: Path, destination: Path, not_copied: str) -> None:
    for path in pinned_sources()[name].used_files(root):
        relative = path.relative_to(root).as_posix()
        if re.match(not_copied, relative):
            continue
        copy = (destination / relative).with_name(BUILD_FILE if path.name == "BUILD" else path.name)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(path, copy)


def apply_edit(tree: Path, edit: Edit) -> None:
    for file in expand_braces(edit.file):
        path = tree / file
        text = path.read_text(encoding="utf-8") if path.exists() else ""
        edited, count = re.subn(edit.find, edit.replace, text)
        if not count:
            raise UsageError(
                f"{file} differs from the release's where tfsmith has to edit it. {edit.why}",
                hint="Undo your change to that part of the file, or leave out --source.",
            )
        (tree / (edit.to or file)).write_text(edited, encoding="utf-8")


def _generate_protos(compiler: Path, plugin: Path | None, tree: Path, release: Sources) -> None:
    protos = _self_contained_protos(tree)
    fast = _named(release.hot_protos)
    command: list[str | Path] = [compiler, "-I.", "-Ithird_party/protobuf/src"]
    for mode, files in (("speed", fast), ("code_size", protos - fast)):
        process.run([*command, f"--cpp_out={mode}:.", *sorted(files)], cwd=tree)
    for options, services in (release.grpc.services if release.grpc else {}).items():
        stubs = (f"--plugin=protoc-gen-grpc={plugin}", f"--grpc_out={options}:.")
        process.run([*command, *stubs, *sorted(_named(services))], cwd=tree)


def _named(patterns: Iterable[str]) -> set[str]:
    return {f"{name}.proto" for pattern in patterns for name in expand_braces(pattern)}


def _self_contained_protos(tree: Path) -> set[str]:
    """Those that import nothing from the parts of TensorFlow that we leave out, such as XLA."""
    imports = {
        path.relative_to(tree).as_posix(): {
            name
            for name in _PROTO_IMPORT.findall(path.read_text(encoding="utf-8"))
            if not name.startswith("google/protobuf/")
        }
        for path in (tree / "tensorflow").rglob("*.proto")
    }
    usable = set(imports)
    while broken := {name for name in usable if not imports[name] <= usable}:
        usable -= broken
    return usable
