"""The wheel of `--want python`, unpacked and run on each model's stored inputs."""

import sys
import tempfile
import zipfile
from pathlib import Path

from tfsmith.bundle.manifest import Check, Manifest
from tfsmith.provision.context import Context
from tfsmith.sdk.workbench import Unavailable
from tfsmith.verify.models import check_models, summarised
from tfsmith.verify.native import why_not_here


def check_python(context: Context, bundle: Path, manifest: Manifest) -> Check:
    if reason := why_not_here(manifest.built_for()):
        raise Unavailable(reason)
    (wheel,) = (bundle / name for name in manifest.files if name.startswith("python/"))
    scratch = context.cache.folder("scratch")
    with tempfile.TemporaryDirectory(prefix="python-", dir=scratch) as folder:
        try:
            with zipfile.ZipFile(wheel) as archive:
                archive.extractall(folder)
        except zipfile.BadZipFile as error:
            return Check(name="python", result="failed", detail=f"{wheel.name}: {error}")
        trial = [sys.executable, "-P", str(Path(__file__).with_name("python_trial.py")), folder]
        checks = check_models(bundle, manifest, trial)
    return summarised("python", checks, "the wheel")
