"""The trimmed route: TensorFlow's core runtime and just the kernels needed, built from source."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfsmith.base.digests import cache_key, code_digest
from tfsmith.bundle.manifest import Manifest
from tfsmith.models.prepare import PreparedModel, install_models, prepare_models
from tfsmith.planning.plan import Plan
from tfsmith.provision.context import Context
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.releases.engine import load_release
from tfsmith.routes.engine.library import FACTS, Contents, build_library, check_disk
from tfsmith.routes.engine.origin import Origin, find_origin, source_entries
from tfsmith.routes.engine.selection import PORTABLE_TYPES, Need, parse_ops
from tfsmith.routes.engine.tree import tree_key
from tfsmith.routes.saved_model import write_saved_model
from tfsmith.sdk.embedding import embed, refuse_clashes
from tfsmith.sdk.java.jar import jdk
from tfsmith.sdk.java.trimmed import write_java
from tfsmith.sdk.linkage import MODEL_HEADER, CxxInterface, write_build_files
from tfsmith.sdk.python.wheel import add_wheel, write_library
from tfsmith.spec import Product, Spec

# What a build adds to the cache, rounded up: the first one brings the tools and sources too.
_FIRST_BUILD_BYTES = 5 * 10**9
_LATER_BUILD_BYTES = 10**9

_LIBRARIES = ("static", "c", "cc", "go")
_ARCHIVE: tuple[Product, ...] = ("static",)


def build(context: Context, spec: Spec, plan: Plan, staging: Path) -> Manifest:
    release = load_release(plan.tensorflow)
    named_ops, named_types = parse_ops(spec.ops)
    origin = find_origin(context, release.tensorflow, spec.source)
    first = not context.cache.has("trees", tree_key(release, origin))
    check_disk(context, _FIRST_BUILD_BYTES if first else _LATER_BUILD_BYTES)
    models = prepare_models(context, spec)
    if spec.embed:
        refuse_clashes([model.entry.name for model in models])
    portable = not (models or named_ops)
    types = named_types.union(*(model.dtypes for model in models))
    contents = Contents(
        release=release,
        origin=origin,
        needs=(*_needs(models), *named_ops),
        types=types | PORTABLE_TYPES if portable else types,
        portable=portable,
    )
    libraries = tuple(product for product in plan.want if product in _LIBRARIES)
    is_glued = bool({"python", "java"} & set(plan.want))
    compiled = tuple(dict.fromkeys((*libraries, *(_ARCHIVE if is_glued else ()))))
    library = build_library(context, spec, plan.model_copy(update={"want": compiled}), contents)

    _lay_out(library / "bundle", staging, libraries)
    install_models(models, staging)
    facts = json.loads((library / FACTS).read_text(encoding="utf-8"))
    manifest = Manifest(
        tensorflow=plan.tensorflow,
        route="trimmed",
        sources=source_entries(context, release, origin, facts.pop("extras")),
        models=tuple(model.entry for model in models),
        **facts,
    )
    for model in manifest.models if "savedmodel" in plan.want else ():
        write_saved_model(staging, model, plan.tensorflow)
    if libraries:
        cxx = CxxInterface(defines=("_GLIBCXX_USE_CXX11_ABI=1", *release.defines))
        write_build_files(staging, plan.tensorflow, cxx if "cc" in plan.want else None)
    if "python" in plan.want:
        folder = _python_library(context, plan, library)
        add_wheel(staging, manifest, plan.target, spec.package, folder)
    if "java" in plan.want:
        shutil.copytree(_java(context, plan, library, origin), staging / "java")
    if spec.embed:
        toolchain, parts = clang_toolchain(context, plan.target), library / "bundle/embed"
        has_c_api = (staging / "include" / MODEL_HEADER).exists()
        with context.reporter.task("Embedding the models"):
            embed(toolchain, parts, staging, manifest.models, objects=has_c_api)
    return manifest


def _lay_out(built: Path, staging: Path, libraries: Sequence[Product]) -> None:
    """Without what was only built for other products to be made of."""
    unwanted = {built / "embed"}
    if not libraries:
        unwanted |= {built / "lib", built / "include"}
    if not {"static", "go"} & set(libraries):
        unwanted.add(built / "lib/libtensorflow.a")

    def left_out(folder: str, names: list[str]) -> list[str]:
        return [name for name in names if Path(folder, name) in unwanted]

    shutil.copytree(built, staging, ignore=left_out, dirs_exist_ok=True)


def _python_library(context: Context, plan: Plan, library: Path) -> Path:
    def fill(folder: Path) -> None:
        toolchain = clang_toolchain(context, plan.target)
        with context.reporter.task("Linking the wheel's library"):
            write_library(toolchain, library / "bundle", folder)

    key = cache_key(library.name, code_digest(write_library.__module__))
    return context.cache.entry("libraries", f"python-{key}", fill)


def _java(context: Context, plan: Plan, library: Path, origin: Origin) -> Path:
    def fill(folder: Path) -> None:
        toolchain, home = clang_toolchain(context, plan.target), jdk(context, plan.tools["java"])
        source = origin.folder(context)
        with context.reporter.task("Compiling the Java bindings"):
            write_java(toolchain, home, source, library / "bundle", plan.tensorflow, folder)

    key = cache_key(library.name, plan.tools["java"], code_digest(write_java.__module__))
    return context.cache.entry("libraries", f"java-{key}", fill)


def _needs(models: Sequence[PreparedModel]) -> list[Need]:
    return [
        Need(use.op, model.entry.name, use.types, use.encoding)
        for model in models
        for use in model.uses
    ]
