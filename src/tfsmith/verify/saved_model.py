"""The SavedModels of `--want savedmodel`, opened by the bundle's C library.

They hold the graphs of the `.pb` files, whose results the models' own checks compare.
"""

import tempfile
from pathlib import Path

from tfsmith.base import process
from tfsmith.bundle.manifest import Check, Manifest
from tfsmith.sdk.linkage import Libraries
from tfsmith.sdk.workbench import Unavailable, Workbench
from tfsmith.verify.consumers import pkg_config_flags

_TRIAL = Path(__file__).with_name("saved_model_trial.c")
_RUN_SECONDS = 1800


def check_saved_models(bench: Workbench, bundle: Path, manifest: Manifest) -> Check:
    libraries = Libraries.of(bundle)
    if not (libraries.shared or libraries.static):
        raise Unavailable("the bundle has no C library to open them with: add c to --want")
    query = [*([] if libraries.shared else ["--static"]), "--cflags", "--libs", "tensorflow"]
    flags = pkg_config_flags(bench.tool("pkg-config.bin"), bundle, "--define-prefix", *query)
    folders = [(bundle / model.saved_model).parent for model in manifest.models]
    scratch = bench.context.cache.folder("scratch")
    with tempfile.TemporaryDirectory(prefix="savedmodel-", dir=scratch) as temporary:
        program = Path(temporary, "trial")
        process.run([bench.compilers().cc, _TRIAL, "-o", program, *flags])
        process.run([*bench.launcher(), program, *folders], timeout=_RUN_SECONDS)
    names = ", ".join(model.name for model in manifest.models)
    detail = f"TF_LoadSessionFromSavedModel opened {names}"
    return Check(name="savedmodel", result="passed", detail=detail)
