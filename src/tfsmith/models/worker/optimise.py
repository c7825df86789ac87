"""Optimising a frozen graph as far as its results allow, in the runtime's own release."""

from collections.abc import Mapping
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
import tensorflow as tf

from tfsmith.base.errors import UsageError
from tfsmith.models.compare import ROUNDING_MARGIN, Array, Comparison, compare
from tfsmith.models.journal import Journal, Step
from tfsmith.models.seeded import nudged
from tfsmith.models.worker import fit, grappler, layer_norms, loops, masks, products, tidy, weights
from tfsmith.models.worker.canonical import canonicalise
from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import make_constant
from tfsmith.models.worker.original import Run, new_session, run_session
from tfsmith.models.worker.reference import Reference, worst_comparison
from tfsmith.models.worker.summary import summary


def _simplify(frozen: Frozen) -> None:
    tidy.use_fewer_ops(frozen.graph)
    for _ in range(2):  # Folding shows which assertions hold, and without those more can fold.
        grappler.simplify(frozen)
        tidy.use_fewer_ops(frozen.graph)
        tidy.drop_needless_waits(frozen)
    fit.add_defaults(frozen.graph)


def _fold(frozen: Frozen) -> None:
    products.unflatten_products(frozen)
    layer_norms.expand_layer_norms(frozen)
    masks.drop_full_masks(frozen)
    fit.add_defaults(frozen.graph)
    weights.expand_batch_norms(frozen)
    weights.fold_scales(frozen)
    weights.fold_padding(frozen)
    tidy.drop_identities(frozen)


_USUAL_ERROR = 3e-6
_PASSES = {Step.SIMPLIFY: _simplify, Step.FOLD: _fold}
# From the most to the least, each with what the user loses by it.
_LEVELS: tuple[tuple[tuple[Step, ...], str | None], ...] = (
    ((Step.SIMPLIFY, Step.FOLD), None),
    ((Step.SIMPLIFY,), "its batch norms and scales are not folded"),
    ((), "its graph is not optimised"),
)


def best_that_agrees(
    path: Path, reference: Reference, tolerance: float, journal: Journal
) -> tuple[Frozen, list[str]]:
    """The graph and warnings. What would fail the bundle's check fails here, before compiling."""
    problems: list[str] = []
    has_weighed = bool(reference.precision)  # Half precision's limits allow for its rounding.
    for steps, loss in _LEVELS:
        if fatal := [step for step in steps if step in journal.deaths]:
            problems.append(f"TensorFlow {journal.cause(fatal[0])}")
            continue
        frozen = _unoptimised(path)
        try:
            for step in steps:
                with journal.step(step):
                    _PASSES[step](frozen)
            # If the result kills TensorFlow when it runs, the last pass is the first suspect.
            with journal.step(steps[-1] if steps else Step.CHECK):
                _tidy(frozen)
                outcome = _compare(frozen, reference, tolerance)
                if (outcome.problem or outcome.error > tolerance / 4) and not has_weighed:
                    has_weighed = True
                    with suppress(tf.errors.OpError):
                        _weigh_inner_rounding(_unoptimised(path), reference)
                    outcome = _compare(frozen, reference, tolerance)
        except OSError:
            raise  # A full disk must not leave a worse graph in the cache.
        except Exception as error:  # Whatever a pass trips over, the model can do without it.
            outcome = Comparison(summary(error))
        if outcome.problem:
            problems.append(outcome.problem)
            continue
        warnings = [f"{loss}, because otherwise: {problems[-1]}"] if loss else []
        if outcome.error > tolerance / 2 and reference.is_steady(tolerance):
            warnings.append(
                f"rounding alone moves its outputs by {outcome.error:.1e} of their scale, so the "
                f"bundle may miss the limit of {tolerance:g}. If it does, give a --sample like "
                "the model's training data, or raise --tolerance."
            )
        _spare_rounding(frozen, reference, tolerance, outcome.error)
        return frozen, warnings
    fit.uses(frozen.graph)  # A missing kernel is the likelier cause, and has a better message.
    raise UsageError(
        f"frozen and run in TensorFlow {tf.__version__}, the runtime's release, it does not match "
        f"the original in {reference.tensorflow}: {problems[-1]}",
        hint="If the difference is only rounding, give a --sample like the model's training data, "
        "or raise --tolerance. If it is large, Keras may have traced a layer wrongly: give "
        "keras.Input fixed sizes, bar the batch.",
    )


def _spare_rounding(frozen: Frozen, reference: Reference, tolerance: float, error: float) -> None:
    """Winograd's convolution rounds more. Forbid it where that could fail the check."""
    limit = max(tolerance, ROUNDING_MARGIN * reference.movement)
    if 3 * max(error, _USUAL_ERROR) > limit:
        for node in frozen.graph.with_op("Conv2D"):
            node.attr["_tfsmith_exact"].b = True


def _unoptimised(path: Path) -> Frozen:
    frozen = Frozen.read(path)
    frozen.graph.producer = min(frozen.graph.producer, tf.version.GRAPH_DEF_VERSION)
    fit.refuse_unknown(frozen.graph)
    fit.replace_xla_ops(frozen.graph)
    fit.add_defaults(frozen.graph)
    return frozen


def _weigh_inner_rounding(frozen: Frozen, reference: Reference) -> None:
    """Add to `reference.rounding` how far the outputs move when biases and scales move by a step.

    A step in the inputs shows nothing if they are integers, or if `x / 127.5 - 1` rounds it away.
    """
    before = _runner(frozen)
    for node in frozen.graph.with_op("Const"):
        value = frozen.graph.constant(node.name)
        if value is not None and value.dtype == np.float32 and value.squeeze().ndim == 1:
            make_constant(node, nudged(value.ravel()).reshape(value.shape))
    after = _runner(frozen)
    for inputs, _ in reference.cases:
        still, moved = before(inputs), after(inputs)
        for name in still.keys() - reference.unstable:
            error = compare(still[name], moved[name], 0).error
            if error > reference.rounding.get(name, 0):
                reference.rounding[name] = error


def _tidy(frozen: Frozen) -> None:
    frozen.prune()
    loops.drop_copies(frozen)
    tidy.strip_annotations(frozen.graph)
    fit.add_defaults(frozen.graph)
    canonicalise(frozen)


def _compare(frozen: Frozen, reference: Reference, tolerance: float) -> Comparison:
    return worst_comparison(_runner(frozen), reference, tolerance)


def _runner(frozen: Frozen) -> Run:
    imported = frozen.graph.imported()

    def run(feeds: Mapping[str, Array]) -> dict[str, Array]:
        with closing(new_session(imported)) as session:
            session.run([frozen.init] if frozen.init else [])
            return run_session(session, frozen.inputs, frozen.outputs, feeds)

    return run
