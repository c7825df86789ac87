"""The trimmed route: TensorFlow's core runtime and just the kernels needed, built from source."""

import json
import shutil
from collections.abc import Sequence
from pathlib import Path

from tfsmith.base.files import remove_tree
from tfsmith.bundle.manifest import Manifest
from tfsmith.models.prepare import PreparedModel, install_models, prepare_models
from tfsmith.planning.plan import Plan
from tfsmith.provision.context import Context
from tfsmith.releases.engine import load_release
from tfsmith.routes.engine.library import FACTS, Contents, build_library, check_disk
from tfsmith.routes.engine.origin import find_origin, source_entries
from tfsmith.routes.engine.selection import PORTABLE_TYPES, Need, parse_ops
from tfsmith.routes.engine.tree import tree_key
from tfsmith.routes.saved_model import write_saved_model
from tfsmith.sdk.linkage import CxxInterface, write_build_files
from tfsmith.sdk.python.wheel import LIBRARY, add_wheel
from tfsmith.spec import Spec

# What a build adds to the cache, rounded up: the first one brings the tools and sources too.
_FIRST_BUILD_BYTES = 5 * 10**9
_LATER_BUILD_BYTES = 10**9


def build(context: Context, spec: Spec, plan: Plan, staging: Path) -> Manifest:
    release = load_release(plan.tensorflow)
    named_ops, named_types = parse_ops(spec.ops)
    origin = find_origin(context, release.tensorflow, spec.source)
    first = not context.cache.has("trees", tree_key(release, origin))
    check_disk(context, _FIRST_BUILD_BYTES if first else _LATER_BUILD_BYTES)
    models = prepare_models(context, spec)
    portable = not (models or named_ops)
    types = named_types.union(*(model.dtypes for model in models))
    contents = Contents(
        release=release,
        origin=origin,
        needs=(*_needs(models), *named_ops),
        types=types | PORTABLE_TYPES if portable else types,
        portable=portable,
    )
    linked = tuple(product for product in plan.want if product != "savedmodel")
    compiled = tuple(dict.fromkeys("c" if product == "python" else product for product in linked))
    library = build_library(context, spec, plan.model_copy(update={"want": compiled}), contents)

    shutil.copytree(library / "bundle", staging, dirs_exist_ok=True)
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
    if "python" in plan.want:
        add_wheel(staging, manifest, plan.target, spec.package)
        if "c" not in plan.want:
            (staging / LIBRARY).unlink()
    if linked == ("python",):
        for folder in ("lib", "include"):
            remove_tree(staging / folder)
    else:
        cxx = CxxInterface(defines=("_GLIBCXX_USE_CXX11_ABI=1", *release.defines))
        write_build_files(staging, plan.tensorflow, cxx if "cc" in plan.want else None)
    return manifest


def _needs(models: Sequence[PreparedModel]) -> list[Need]:
    return [
        Need(use.op, model.entry.name, use.types, use.encoding)
        for model in models
        for use in model.uses
    ]
