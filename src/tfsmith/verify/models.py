"""Each model in a bundle, run by the bundle's own `tf-run`, against official TensorFlow."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.errors import TfsmithError, UsageError
from tfsmith.bundle.manifest import Check, Manifest, ModelEntry
from tfsmith.models import job
from tfsmith.models.compare import compare, is_blank, tolerance_for
from tfsmith.models.names import output_file
from tfsmith.models.stored import read_array, read_reference

_TIMEOUT_SECONDS = 1800  # Generous, for a large model under emulation.


def check_models(
    bundle_dir: Path,
    manifest: Manifest,
    launcher: Sequence[str],
    files: Callable[[ModelEntry], list[str]] = lambda model: ["bin/tf-run", model.file],
) -> list[Check]:
    """`launcher` is what runs the target's programs here, and is empty when they run natively.

    `files`, of the bundle, are the start of the command.
    """
    bundle, checks = bundle_dir.absolute(), []
    for model in manifest.models:
        start = [*launcher, *(str(bundle / name) for name in files(model))]
        try:
            checks.append(_check(bundle, model, start, manifest.tolerance))
        except UsageError:
            raise
        except TfsmithError as error:
            checks.append(Check(name=check_name(model), result="failed", detail=error.message))
    return checks


def summarised(name: str, checks: Sequence[Check], runner: str) -> Check:
    """One check for all models. One that cannot be verified says so in its own check."""
    for result in ("failed", "passed", "not-run"):
        if found := [check for check in checks if check.result == result]:
            break
    names = ", ".join(check.name.removeprefix("model-") for check in found)
    passed = result == "passed"
    detail = f"{runner} ran {names} correctly" if passed else f"{names}: {found[0].detail}"
    return found[0].model_copy(update={"name": name, "detail": detail})


def check_name(model: ModelEntry) -> str:
    return f"model-{model.name}"


def _check(bundle: Path, model: ModelEntry, start: Sequence[str], tolerance: float) -> Check:
    def not_run(detail: str) -> Check:
        return Check(name=check_name(model), result="not-run", detail=detail)

    folder = bundle / job.CHECKS / model.name
    reference = read_reference(folder / job.REFERENCE)
    official = f"official TensorFlow {reference.tensorflow}"
    if not reference.cases:
        return not_run(
            f"{official} rejects seeded inputs, so build with --sample: {reference.rejected}"
        )
    tolerance = tolerance_for(reference.precision, tolerance)
    worst, telling, doubt = 0.0, False, None
    for case in reference.cases:
        with tempfile.TemporaryDirectory(prefix="tfsmith-") as out:
            command: list[str] = [*start]
            for name, file in case.inputs.items():
                command += ["--input", f"{name}={folder / file}"]
            process.run([*command, "--out", out], timeout=_TIMEOUT_SECONDS)
            for name, file in case.outputs.items():
                actual = read_array(Path(out, output_file(name)), f"tf-run's output {name}")
                if name in reference.unstable:
                    continue
                expected = read_array(folder / file, f"the expected output {name}")
                comparison = compare(expected, actual, tolerance)
                if comparison.problem:
                    doubt = f"against {official}, output {name} {comparison.problem}"
                    if not comparison.may_be_rounding(reference.rounding.get(name)):
                        raise TfsmithError(doubt)
                worst = max(worst, comparison.error)
                telling = telling or not is_blank(expected, tolerance)
    if doubt:
        return not_run(
            f"it runs, and {doubt}, but on {reference.inputs} inputs the model magnifies rounding "
            "that much: build with a --sample like its training data"
        )
    if reference.unstable:
        return not_run(
            f"it runs, but {official} disagrees with itself on {', '.join(reference.unstable)}, "
            "so only the other outputs, if any, were compared"
        )
    if not telling:
        return not_run(
            f"it runs and agrees, but on {reference.inputs} inputs every output is zero or flat, "
            "which proves little: build with a --sample that the model responds to"
        )
    closeness = f"within {worst:.1e} of the output's scale" if worst else "exactly"
    detail = f"agrees with {official} on {reference.inputs} inputs, {closeness}"
    if reference.precision:
        detail += f" (it computes in {reference.precision}, so the limit is {tolerance:g})"
    return Check(name=check_name(model), result="passed", detail=detail)
