"""The jar and its JNI library, proved by a Java program that runs an op or a model."""

import tempfile
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.errors import DownloadError, TfsmithError
from tfsmith.bundle.manifest import Check, Manifest
from tfsmith.diagnose import explain_failure
from tfsmith.provision.context import Context
from tfsmith.sdk.java.jar import jdk
from tfsmith.sdk.starter.sample import to_raw, verification_sample
from tfsmith.sdk.workbench import Unavailable
from tfsmith.verify.consumers import compare_outputs
from tfsmith.verify.native import why_not_here

_PRODUCT = "[[19.0, 22.0], [43.0, 50.0]]"
_SECONDS = 600


def check_java(context: Context, bundle_dir: Path, manifest: Manifest) -> list[Check]:
    if reason := why_not_here(manifest.built_for()):
        return [Check(name="java", result="not-run", detail=reason)]
    try:
        detail = _try(context, bundle_dir.absolute(), manifest)
    except (DownloadError, Unavailable) as error:
        return [Check(name="java", result="not-run", detail=error.message)]
    except TfsmithError as error:
        return [Check(name="java", result="failed", detail=error.message)]
    return [Check(name="java", result="passed", detail=detail)]


def _try(context: Context, bundle: Path, manifest: Manifest) -> str:
    home = jdk(context, manifest.tools.get("java", "11"))
    scratch = context.cache.folder("scratch")
    with tempfile.TemporaryDirectory(prefix="java-", dir=scratch) as temporary:
        folder = Path(temporary)
        # A class path cannot hold every folder's name.
        (folder / "java").symlink_to(bundle / "java")
        if manifest.route == "trimmed":
            return _run_model(home, folder, bundle, manifest)
        return _run_op(home, folder)


def _run_op(home: Path, folder: Path) -> str:
    printed = _java(home, folder, "MatMulTrial", options=("-Djava.library.path=java",))
    if not printed.endswith(_PRODUCT):
        raise TfsmithError(f"MatMul gave {printed}, not {_PRODUCT}")
    return "a Java program ran MatMul"


def _run_model(home: Path, folder: Path, bundle: Path, manifest: Manifest) -> str:
    sample = verification_sample(bundle, manifest, "java")
    if isinstance(sample.graph, bytes):
        (folder / "model.pb").write_bytes(sample.graph)
    else:
        (folder / "model.pb").symlink_to(sample.graph)
    arguments = ["model.pb"]
    for number, entry in enumerate(sample.model.inputs):
        array = sample.inputs[entry.name]
        (folder / f"input-{number}.bin").write_bytes(to_raw(array, entry.dtype))
        arguments += [entry.name, ",".join(map(str, array.shape))]
    _java(home, folder, "ModelTrial", *arguments)
    compare_outputs(sample, folder, manifest.tolerance)
    if manifest.models and sample.model not in manifest.models:
        raise Unavailable("the jar works, but no model has stored inputs of types that Java has")
    return f"a Java program with only the jar ran {sample.model.name} correctly"


def _java(
    home: Path, folder: Path, program: str, *arguments: str, options: tuple[str, ...] = ()
) -> str:
    source = Path(__file__).with_name(f"{program}.java")
    quick = ("-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC", "-Djava.io.tmpdir=.")
    command = [home / "bin/java", *quick, *options, "-cp", "java/libtensorflow.jar"]
    try:
        done = process.run([*map(str, command), source, *arguments], cwd=folder, timeout=_SECONDS)
    except process.CommandError as error:
        raise explain_failure("the Java program failed", output=error.output) from error
    return done.stdout.strip()
