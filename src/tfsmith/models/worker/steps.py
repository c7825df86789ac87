"""The worker's two steps. Any release can open a model. Only the runtime's can finish it."""

import gc
import traceback
from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import tensorflow as tf

from tfsmith.errors import TfsmithError, UsageError
from tfsmith.models import job as files
from tfsmith.models.compare import Array
from tfsmith.models.job import Job
from tfsmith.models.seeded import match_samples
from tfsmith.models.worker import fit, grappler, tidy, weights
from tfsmith.models.worker.freeze import freeze
from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph_file import open_graph
from tfsmith.models.worker.keras_file import open_keras
from tfsmith.models.worker.original import Original, new_session, run_session
from tfsmith.models.worker.reference import Reference, disagreement, summary, take_reference
from tfsmith.models.worker.saved_model import open_saved_model

_OPENED = "opened.json"


def main(goal: str, folders: Sequence[Path]) -> None:
    tf.get_logger().setLevel("ERROR")
    for folder in folders:
        (folder / files.STARTED).touch()
        try:
            job = Job.read(folder)
            if not (folder / files.FROZEN).exists():
                _open(job, folder)
            if goal == "finish":
                _finish(job, folder)
        except Exception as error:
            files.write_json(folder / files.FAILURE, _describe(error))
        (folder / files.STARTED).unlink()
        gc.collect()


def _describe(error: Exception) -> dict[str, Any]:
    if isinstance(error, TfsmithError):
        known = error
    else:
        known = UsageError(
            f"TensorFlow {tf.__version__} cannot use it: {summary(error)}",
            hint="If the model is whole and loads in Python, run with --debug and report this.",
        )
    return {
        "status": known.exit_status,
        "message": known.message,
        "hint": known.hint,
        "wants_newer": isinstance(error, fit.TooNewError),
        "traceback": "".join(traceback.format_exception(error)),
    }


def _load(job: Job, folder: Path) -> Original:
    if job.kind == "saved-model":
        return open_saved_model(Path(job.path), job)
    if job.kind in ("keras", "h5"):
        return open_keras(Path(job.path), job, folder)
    return open_graph(Path(job.path), job)


def _open(job: Job, folder: Path) -> None:
    original = _load(job, folder)
    samples = match_samples(job.samples, original.inputs, alone=job.alone)
    inputs = {port.name: port.tensor for port in original.inputs}
    outputs = {port.name: port.tensor for port in original.outputs}
    session = original.start()
    frozen = freeze(original, session)

    def run(feeds: Mapping[str, Array]) -> dict[str, Array]:
        # tf-run starts afresh each time, so a model that has state must too.
        return run_session(original.start() if frozen.init else session, inputs, outputs, feeds)

    reference = take_reference(
        original.run or run, original.inputs, samples, frozen.graph, job.tolerance
    )
    session.close()
    reference.write(folder / files.CHECKS)
    given = [name for name in job.samples if name in samples or (not name and len(inputs) == 1)]
    opened = {
        "inputs": [asdict(port) for port in original.inputs],
        "outputs": [asdict(port) for port in original.outputs],
        "used_options": [*original.used_options, *(f"--sample {name}" for name in given)],
    }
    files.write_json(folder / _OPENED, opened)
    frozen.write(folder / files.FROZEN)


def _finish(job: Job, folder: Path) -> None:
    reference = Reference.read(folder / files.CHECKS)
    frozen, warnings = _best_that_agrees(folder / files.FROZEN, reference, job.tolerance)
    uses = fit.uses(frozen.graph)
    frozen.write(folder / files.GRAPH)
    result = files.read_json(folder / _OPENED)
    for side, tensors in (("inputs", frozen.inputs), ("outputs", frozen.outputs)):
        for port in result[side]:
            port["tensor"] = tensors[port["name"]]
    result |= {
        "init": frozen.init,
        "uses": uses,
        "dtypes": fit.data_types(uses),
        "warnings": warnings + _warnings(reference, job.tolerance),
    }
    files.write_json(folder / files.RESULT, result)


def _simplify(frozen: Frozen) -> None:
    for _ in range(2):  # Folded constants show which assertions hold, and those hold up others.
        tidy.use_fewer_ops(frozen.graph)
        tidy.drop_needless_waits(frozen)
        grappler.simplify(frozen)
    tidy.use_fewer_ops(frozen.graph)
    tidy.drop_needless_waits(frozen)
    fit.add_defaults(frozen.graph)


def _fold(frozen: Frozen) -> None:
    _simplify(frozen)
    weights.expand_batch_norms(frozen)
    weights.fold_scales(frozen)
    weights.fold_padding(frozen)
    grappler.simplify(frozen)
    tidy.drop_needless_waits(frozen)


_LEVELS: tuple[tuple[Callable[[Frozen], None], str | None], ...] = (
    (_fold, None),
    (_simplify, "its batch norms and scales are not folded"),
    (Frozen.prune, "its graph is not optimised"),
)


def _best_that_agrees(
    path: Path, reference: Reference, tolerance: float
) -> tuple[Frozen, list[str]]:
    """Optimise as far as the results allow, and find out now what the bundle's check would."""
    problems: list[str] = []
    for optimise, loss in _LEVELS:
        frozen = Frozen.read(path)
        frozen.graph.producer = min(frozen.graph.producer, tf.version.GRAPH_DEF_VERSION)
        fit.refuse_unknown(frozen.graph, opening=False)
        fit.add_defaults(frozen.graph)
        try:
            optimise(frozen)
            tidy.strip_annotations(frozen.graph)
            fit.add_defaults(frozen.graph)
            tidy.canonicalise(frozen)
            problem = _problem_with(frozen, reference, tolerance)
        except (tf.errors.OpError, ValueError) as error:
            problem = summary(error)
        if problem is None:
            return frozen, [f"{loss}, because otherwise: {problems[-1]}"] if loss else []
        problems.append(problem)
    fit.uses(frozen.graph)  # A missing kernel is the likelier cause, and has a better message.
    raise UsageError(
        f"in TensorFlow {tf.__version__}, the runtime's release, it does not do what it does in "
        f"{reference.tensorflow} before freezing: {problems[-1]}",
        hint="If the difference is only rounding, raise --tolerance.",
    )


def _problem_with(frozen: Frozen, reference: Reference, tolerance: float) -> str | None:
    with tf.Graph().as_default() as graph:
        tf.import_graph_def(frozen.graph.to_proto(), name="")

    def run(feeds: Mapping[str, Array]) -> dict[str, Array]:
        with new_session(graph, optimise=False) as session:
            session.run([frozen.init] if frozen.init else [])
            return run_session(session, frozen.inputs, frozen.outputs, feeds)

    return disagreement(run, reference, tolerance)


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
    return []
