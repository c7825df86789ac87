"""Choosing the inputs of the reference: the model must accept them, answer, and hold steady."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import tensorflow as tf

from tfsmith.base.errors import UsageError
from tfsmith.models.compare import Array, compare, tolerance_for
from tfsmith.models.job import Port
from tfsmith.models.journal import Journal, Step
from tfsmith.models.seeded import FLOAT_RANGES, STYLES, Style, nudged, seeded_input, seeded_mask
from tfsmith.models.worker.examples import features_of, seeded_examples
from tfsmith.models.worker.frozen import Frozen
from tfsmith.models.worker.graph import Graph, node_of, tensor_of, type_of
from tfsmith.models.worker.images import decodes, seeded_images
from tfsmith.models.worker.original import Run
from tfsmith.models.worker.reference import Reference, Tensors
from tfsmith.models.worker.summary import summary

_REJECTIONS = (tf.errors.OpError, ValueError)
_RANDOM = re.compile(r"Random(?!Dataset).*|.*TruncatedNormal|Multinomial")
_MOVES = re.compile("Identity|Reshape|Transpose|Enter|Switch")
_RESHAPES = re.compile("Identity|Reshape|ExpandDims|Squeeze|StridedSlice|Cast|Tile")
_VOCABULARY_SIZE = 8


class Trials:
    """Runs of the original model. Its frozen graph tells what it computes in, and what it reads."""

    def __init__(
        self,
        run: Run,
        inputs: Sequence[Port],
        samples: Tensors,
        frozen: Frozen,
        tolerance: float,
        journal: Journal,
    ) -> None:
        self._run, self._inputs, self._samples, self._journal = run, inputs, samples, journal
        self._graph = graph = frozen.graph
        self._precision = _half_precision(graph)
        self._tolerance = tolerance_for(self._precision, tolerance)
        self._vocabulary = _vocabulary(graph)
        self._features = {
            port.name: features_of(graph, frozen.inputs[port.name])
            for port in inputs
            if port.dtype == "string"
        }
        self._seeded = [port for port in inputs if port.name not in samples]
        self._images = [
            port
            for port in self._seeded
            if port.dtype == "string" and decodes(graph, frozen.inputs[port.name])
        ]
        self._masks = [
            port
            for port in self._seeded
            if port.dtype != "string" and _is_mask(graph, port, frozen.inputs[port.name])
        ]
        self._origin = "sample" if samples else "seeded"

    def reference(self) -> Reference:
        best: Reference | None = None
        reasons = []
        for number, (style, formats) in enumerate(self._styles(), 1):
            try:
                reference = self._try(style, f"of kind {number}")
            except _REJECTIONS as error:
                reasons.append(error)
                if isinstance(error, tf.errors.DeadlineExceededError):
                    break
                continue
            if reference.is_telling(self._tolerance):
                reference, style = self._steadiest(reference, style)
                for kind, images in enumerate(formats, 2):
                    other = replace(style, batch=1, images=images)
                    with suppress(*_REJECTIONS):  # It need not take every format.
                        self._add_case(reference, other, f"of kind {number}, in format {kind}")
                return reference
            best = best or reference
        if best is None:
            return _rejected(reasons, self._origin, self._inputs)
        return best

    def _styles(self) -> Iterator[tuple[Style, list[tuple[bytes, ...]]]]:
        """Each guess, with its images in the other formats."""
        for first, *others in seeded_images(self._graph) if self._images else ():
            for style in (Style(), Style(batch=1, size=1, rank=0, integers=(1, 9))):
                yield replace(style, images=first), others
        yield from ((style, []) for style in (STYLES if self._seeded else STYLES[:1]))

    def _steadiest(self, best: Reference, style: Style) -> tuple[Reference, Style]:
        """Values unlike those that a model was trained on can saturate it, or magnify rounding."""
        tolerance = self._tolerance

        def faults(reference: Reference) -> tuple[bool, float]:
            return reference.is_saturated(tolerance), reference.movement

        has_floats = any(port.dtype.startswith(("float", "complex")) for port in self._seeded)
        for floats in (each for each in FLOAT_RANGES if has_floats and each != style.floats):
            if best.is_steady(tolerance) and not best.is_saturated(tolerance):
                break
            with suppress(*_REJECTIONS):
                other = self._try(replace(style, floats=floats), f"in {floats}")
                if other.is_telling(tolerance) and faults(other) < faults(best):
                    best, style = other, replace(style, floats=floats)
        return best, style

    def _try(self, style: Style, label: str) -> Reference:
        reference = Reference(tf.__version__, self._origin, precision=self._precision)
        self._add_case(reference, style, label)
        # Another batch size shows that freezing fixed none. Text gets other words.
        has_batch = any(port.shape and port.shape[0] is None for port in self._inputs)
        if not self._samples and (has_batch or self._features):
            second = replace(style, batch=1 if style.batch > 1 else 2, first_word=1)
            with suppress(*_REJECTIONS):  # It may take only some sizes, whatever it declares.
                self._add_case(reference, second, f"{label}, in a second case")
        return reference

    def _add_case(self, reference: Reference, style: Style, label: str) -> None:
        step = f"running it on seeded inputs {label}" if self._seeded else Step.SAMPLE
        if step in self._journal.deaths:  # Some kernels abort on inputs that they do not expect.
            raise ValueError(f"it {self._journal.cause(step)}")
        fed = self._feeds(style)
        with self._journal.step(step):
            outputs = self._run(fed)
            if not reference.cases:
                reference.unstable = self._unrepeatable(fed, outputs)
            reference.cases.append((fed, outputs))
            for name, moved in self._movements(fed, outputs).items():
                if moved > reference.rounding.get(name, 0) and name not in reference.unstable:
                    reference.rounding[name] = moved

    def _feeds(self, style: Style) -> Tensors:
        batches = [len(value) for value in self._samples.values() if value.ndim]
        style = replace(style, batch=batches[0]) if batches else style

        def seeded(port: Port) -> Array:
            own = replace(style, strings=style.images) if port in self._images else style
            value = seeded_input(port, own, self._vocabulary)
            if features := self._features.get(port.name):
                return seeded_examples(value.shape, features, own, self._vocabulary)
            return seeded_mask(value) if port in self._masks else value

        return {
            port.name: self._samples[port.name] if port.name in self._samples else seeded(port)
            for port in self._inputs
        }

    def _unrepeatable(self, fed: Tensors, first: Tensors) -> list[str]:
        # A random choice between few values can come out the same twice.
        is_random = any(_RANDOM.fullmatch(node.op) for node in self._graph.all_nodes())
        repeats = [self._run(fed) for _ in range(16 if is_random else 1)]
        return [
            name
            for name, value in first.items()
            if any(compare(value, again[name], self._tolerance).problem for again in repeats)
        ]

    def _movements(self, fed: Tensors, outputs: Tensors) -> dict[str, float]:
        """How far each output moves when the inputs move by a rounding step."""
        moved = {name: nudged(value) for name, value in fed.items()}
        # Half precision has limits of its own, which allow for its rounding.
        if self._precision or all(moved[name] is fed[name] for name in fed):
            return {}
        try:
            after = self._run(moved)
        except _REJECTIONS:
            return {}
        return {
            name: compare(value, after[name], 0).error
            for name, value in outputs.items()
            if value.dtype != np.float16
        }


def _rejected(reasons: list[Any], origin: str, inputs: Sequence[Port]) -> Reference:
    official = f"official TensorFlow {tf.__version__}"
    cause = summary(reasons[0])
    if origin == "sample":
        raise UsageError(
            f"{official} rejects the sample: {cause}",
            hint="Give a --sample that the model accepts, for each of: "
            + ", ".join(port.name for port in inputs),
        )
    whatever_the_input = (tf.errors.UnimplementedError, tf.errors.FailedPreconditionError)
    is_hopeless = isinstance(reasons[0], whatever_the_input) and "Cast" not in cause
    if not inputs or is_hopeless or re.search("No OpKernel|only supports? .*NHWC", cause):
        raise UsageError(
            f"{official} cannot run it on a CPU: {cause}",
            hint="Export the model for a CPU, with channels last and its state initialised.",
        )
    return Reference(tf.__version__, origin, rejected=cause)


def _is_mask(graph: Graph, port: Port, tensor: str) -> bool:
    """Attention multiplies `1 - mask` by a huge number, and other values drown its scores."""
    if re.search(r"(?i)masks?[_\d]*$", port.name):
        return True
    readers = graph.readers() if "int" in port.dtype or len(port.shape or ()) == 2 else {}
    pending = [tensor_of(tensor)]
    for edge in pending:  # It grows as we go.
        for node, position in readers.get(edge, ()):
            if _RESHAPES.fullmatch(node.op) and position == 0:
                pending.append(node.name)
            elif node.op == "Sub" and position == 1:
                first = graph.constant(node_of(node.input[0]))
                if first is not None and first.size == 1 and first.item() == 1:
                    return True
    return False


def _half_precision(graph: Graph) -> str | None:
    """Weights that are only stored in such a type, and cast or gathered from it, do not count."""
    types = {
        type_of(node, "T").name
        for node in graph.all_nodes()
        if "T" in node.attr and node.attr["T"].type and not _MOVES.fullmatch(node.op)
    }
    return next((name for name in ("bfloat16", "float16") if name in types), None)


def _vocabulary(graph: Graph) -> list[bytes]:
    """Some keys of the model's tables: unknown words alone would never test a lookup."""
    words: list[bytes] = []
    for node in graph.with_op("LookupTableImport", "LookupTableImportV2"):
        keys = graph.constant(node.input[1])
        if keys is not None and keys.dtype == object:
            step = max(keys.size // _VOCABULARY_SIZE, 1)
            words += [key for key in keys.flat[::-step] if key]
    return words
