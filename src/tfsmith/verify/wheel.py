"""A wheel is proved by installing it in a fresh environment, and running an op there."""

import tempfile
from dataclasses import replace
from pathlib import Path

from packaging.version import Version

from tfsmith.base.errors import DownloadError, TfsmithError
from tfsmith.bundle.manifest import Check, Manifest
from tfsmith.environments.create import create_environment
from tfsmith.environments.recipe import make_recipe
from tfsmith.environments.source import find_source
from tfsmith.provision.conda import NoSuchPackage
from tfsmith.provision.context import Context
from tfsmith.verify.lean import check_chosen, check_training
from tfsmith.verify.native import why_not_here


def check_wheel(context: Context, bundle_dir: Path, manifest: Manifest) -> list[Check]:
    """`wheel`, and for a CUDA build `wheel-cuda-libraries` and `wheel-gpu` too."""
    if reason := why_not_here(manifest.built_for()):
        return [Check(name="wheel", result="not-run", detail=reason)]
    wheels = sorted((bundle_dir / "wheel").glob("*.whl"))
    if len(wheels) != 1:
        return [Check(name="wheel", result="failed", detail=f"wheel/ holds {len(wheels)} wheels")]
    try:
        checks = _try_out(context, wheels[0], manifest)
    except TfsmithError as error:
        unavailable = isinstance(error, NoSuchPackage) or (
            context.offline and isinstance(error, DownloadError)
        )
        detail = "\n".join(filter(None, [error.message, error.hint]))
        return [Check(name="wheel", result="not-run" if unavailable else "failed", detail=detail)]
    return [
        check.model_copy(update={"name": "wheel" if check.name == "op" else f"wheel-{check.name}"})
        for check in checks
    ]


def _try_out(context: Context, wheel: Path, manifest: Manifest) -> tuple[Check, ...]:
    source = find_source(str(wheel))
    if source.version.release != Version(manifest.tensorflow).release:
        raise TfsmithError(f"{wheel.name} is not TensorFlow {manifest.tensorflow}")
    if cuda := manifest.tools.get("cuda"):
        cudnn = manifest.tools.get("cudnn", source.cudnn)
        source = replace(source, cuda=cuda, cudnn=cudnn, needs_cuda=True)
    with tempfile.TemporaryDirectory(
        prefix="wheel-", dir=context.cache.folder("scratch")
    ) as folder:
        environment = create_environment(context, make_recipe(source), Path(folder, "environment"))
        if manifest.route != "lean":
            return environment.record.checks
        python = environment.prefix / "bin/python"
        if manifest.ops:
            return (*environment.record.checks, *check_chosen(python, wheel.parents[1], manifest))
        return (*environment.record.checks, check_training(context, python))
