"""The lean route: all of TensorFlow that runs on a CPU, without XLA, MLIR or LLVM."""

import json
import shutil
from pathlib import Path

from tfsmith.bundle.manifest import Manifest
from tfsmith.models.prepare import install_models, prepare_models
from tfsmith.planning.plan import Plan
from tfsmith.provision.context import Context
from tfsmith.releases.engine.lean import load_lean
from tfsmith.routes.engine.library import FACTS
from tfsmith.routes.engine.origin import find_origin, source_entries
from tfsmith.routes.lean.products import build_products
from tfsmith.routes.lean.selection import wanted_by
from tfsmith.sdk.linkage import CxxInterface, write_build_files
from tfsmith.spec import Spec


def build(context: Context, spec: Spec, plan: Plan, staging: Path) -> Manifest:
    release = load_lean(plan.tensorflow)
    origin = find_origin(context, release.tensorflow, spec.source)
    models = prepare_models(context, spec, trimmed=False)
    products = build_products(context, spec, plan, origin, wanted_by(context, spec, models))
    install_models(models, staging)
    shutil.copytree(products / "bundle", staging, dirs_exist_ok=True)
    if (staging / "lib").is_dir():
        cxx = CxxInterface(defines=("_GLIBCXX_USE_CXX11_ABI=1", *release.defines))
        write_build_files(staging, plan.tensorflow, cxx if "cc" in plan.want else None)
    return Manifest(
        tensorflow=plan.tensorflow,
        route="lean",
        sources=source_entries(context, release, origin),
        models=tuple(model.entry for model in models),
        **json.loads((products / FACTS).read_text(encoding="utf-8")),
    )
