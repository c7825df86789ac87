"""The worker's two steps. Any release can open a model. Only the runtime's can finish it."""

import gc
import traceback
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfsmith.base.errors import UsageError
from tfsmith.models import job as files
from tfsmith.models.compare import Array, tolerance_for
from tfsmith.models.job import Job
from tfsmith.models.journal import Journal, Step
from tfsmith.models.problems import Problem, Refused
from tfsmith.models.seeded import match_samples
from tfsmith.models.worker import fit, store
from tfsmith.models.worker.freeze import freeze
from tfsmith.models.worker.graph_file import open_graph
from tfsmith.models.worker.keras_file import open_keras
from tfsmith.models.worker.obstacles import left_out
from tfsmith.models.worker.optimise import best_that_agrees
from tfsmith.models.worker.original import Original, run_session
from tfsmith.models.worker.reference import Reference
from tfsmith.models.worker.saved_model import open_saved_model
from tfsmith.models.worker.summary import summary
from tfsmith.models.worker.trials import Trials

_OPENED = "opened.json"


def main(goal: str, folders: Sequence[Path]) -> None:
    tf.get_logger().setLevel("ERROR")
    # As `new_session` does, for Keras and for the functions that it exports.
    tf.config.optimizer.set_experimental_options({"disable_meta_optimizer": True})
    for folder in folders:
        journal = Journal(folder)
        with journal.step(Step.OPEN):
            try:
                job = Job.read(folder)
                store.begin(Path(job.path), folder / "weights")
                if not (folder / files.FROZEN).exists():
                    _open(job, folder, journal)
                    gc.collect()
                if goal == "finish":
                    with journal.step(Step.CHECK):
                        _finish(job, folder, journal)
            except Exception as error:
                files.write_json(folder / files.FAILURE, _describe(error, folder, journal))
        gc.collect()


def _describe(error: Exception, folder: Path, journal: Journal) -> dict[str, Any]:
    if isinstance(error, Refused):
        problems = error.problems
    elif isinstance(error, UsageError):
        problems = [Problem(error.message, error.hint or "")]
    else:
        problems = [
            Problem(
                f"TensorFlow {tf.__version__} cannot use it: {summary(error)}",
                "If the model is whole and loads in Python, run with --debug and report this.",
            )
        ]
    outline = journal.notes
    problems += [Problem(**each) for each in outline.pop("obstacles", {}).values()]
    return {
        "status": UsageError.exit_status,
        "problems": [
            {"detail": each.detail.replace(f"{folder}/original/", ""), "fix": each.fix}
            for each in problems
        ],
        "outline": outline,
        "wants_newer": isinstance(error, fit.TooNewError),
        "traceback": "".join(traceback.format_exception(error)),
    }


def _load(job: Job, folder: Path, journal: Journal) -> Original:
    # Keras goes by the extension, in lower case, and checkpoint readers take `[` for a pattern.
    path = Path(job.path)
    link = folder / ("original" if path.is_dir() else f"original.{job.kind}")
    link.unlink(missing_ok=True)
    link.symlink_to(path)
    if job.kind == "saved-model":
        return open_saved_model(link, job, journal)
    if job.kind in ("keras", "h5"):
        return open_keras(link, job, folder, journal)
    return open_graph(path, job, journal)


def _open(job: Job, folder: Path, journal: Journal) -> None:
    original = _load(job, folder, journal)
    samples = match_samples(job.samples, original.inputs, alone=job.alone)
    inputs = {port.name: port.tensor for port in original.inputs}
    outputs = {port.name: port.tensor for port in original.outputs}
    session = original.start()
    frozen = freeze(original, session, folder, journal)
    is_reused = not (original.run or frozen.init)
    if not is_reused:
        session.close()

    def run(feeds: Mapping[str, Array]) -> dict[str, Array]:
        # tf-run starts afresh each time, so a model that has state must too.
        with nullcontext(session) if is_reused else closing(original.start()) as current:
            return run_session(current, inputs, outputs, feeds)

    trials = Trials(original.run or run, original.inputs, samples, frozen, job.tolerance, journal)
    reference = trials.reference()
    reference.write(folder / files.CHECKS)
    given = [name for name in job.samples if name in samples or (not name and len(inputs) == 1)]
    used = [*original.used_options, *(f"--sample {name}" for name in given)]
    files.write_json(folder / _OPENED, {"used_options": used})
    frozen.write(folder / files.FROZEN, with_weights=False)


def _finish(job: Job, folder: Path, journal: Journal) -> None:
    reference = Reference.read(folder / files.CHECKS)
    tolerance = tolerance_for(reference.precision, job.tolerance)
    frozen, warnings = best_that_agrees(folder / files.FROZEN, reference, tolerance, journal)
    reference.write(folder / files.CHECKS)  # It may have learnt more of the model's rounding.
    if Step.INLINE in journal.deaths:
        warnings.append(
            f"it keeps its function calls, and is slower: TensorFlow {journal.cause(Step.INLINE)}"
        )
    if tolerance > job.tolerance:
        warnings.append(
            f"it computes in {reference.precision}, so it is verified to {tolerance:g} of its "
            "outputs' scale. On a CPU, the same model in float32 is more exact and usually faster."
        )
    uses = fit.uses(frozen.graph)
    result = {"signatures": [], **journal.notes, **files.read_json(folder / _OPENED)}
    outputs = [files.Port(**port) for port in result["outputs"]]
    frozen.write(folder / files.GRAPH, with_weights=True, outputs=outputs)
    # Optimising removes some, such as an op on constants. The notes have the ways past the rest.
    remaining = {each.op: asdict(each.problem) for each in left_out(frozen.graph)}
    for side, tensors in (("inputs", frozen.inputs), ("outputs", frozen.outputs)):
        for port in result[side]:
            port["tensor"] = tensors[port["name"]]
    result |= {
        "obstacles": [result["obstacles"].get(op, each) for op, each in remaining.items()],
        "init": frozen.init,
        "uses": uses,
        "dtypes": fit.data_types(uses),
        "warnings": warnings + _warnings(reference, tolerance),
    }
    files.write_json(folder / files.RESULT, result)


def _warnings(reference: Reference, tolerance: float) -> list[str]:
    official = f"official TensorFlow {reference.tensorflow}"
    advice = "Its check will be recorded as not-run unless you give --sample NAME=FILE.npy."
    if reference.rejected:
        return [f"{official} rejects seeded inputs: {reference.rejected}\n{advice}"]
    if reference.unstable:
        return [
            f"{official} gives another {', '.join(reference.unstable)} on each run, so its check "
            "will be recorded as not-run. --outputs can leave random outputs out."
        ]
    if not reference.is_telling(tolerance):
        return [f"on {reference.inputs} inputs every output is zero or flat.\n{advice}"]
    if not reference.is_steady(tolerance):
        return [
            f"on {reference.inputs} inputs, one rounding step moves an output by "
            f"{reference.movement:.1e} of its scale, so a right result may miss the limit of "
            f"{tolerance:g}.\nIf it misses by no more than rounding explains, its check will be "
            "recorded as not-run. Give --sample NAME=FILE.npy, with inputs like its training data."
        ]
    return []
