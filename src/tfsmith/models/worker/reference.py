"""Official TensorFlow's outputs on the original model, which the bundle must later match."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from tfsmith.models import job
from tfsmith.models.compare import ROUNDING_MARGIN, Array, Comparison, compare, is_blank
from tfsmith.models.worker.original import Run

Tensors = dict[str, Array]


@dataclass
class Reference:
    tensorflow: str
    inputs: str
    """`seeded` or `sample`."""
    cases: list[tuple[Tensors, Tensors]] = field(default_factory=list)
    unstable: list[str] = field(default_factory=list)
    """Outputs that differ between two runs on the same inputs."""
    rejected: str | None = None
    precision: str | None = None
    """`float16` or `bfloat16`, if the model computes in it."""
    rounding: dict[str, float] = field(default_factory=dict)
    """For each output that moves when the inputs move by a rounding step, how far."""

    @property
    def movement(self) -> float:
        return max(self.rounding.values(), default=0)

    def is_steady(self, tolerance: float) -> bool:
        """Whether rounding alone keeps a right result within `tolerance`, or equal."""
        _, outputs = self.cases[0]
        return all(
            outputs[name].dtype.kind in "fc" and moved * ROUNDING_MARGIN <= tolerance
            for name, moved in self.rounding.items()
        )

    def is_telling(self, tolerance: float) -> bool:
        values = (value for _, outputs in self.cases for value in outputs.values())
        return not all(is_blank(value, tolerance) for value in values)

    def is_saturated(self, tolerance: float) -> bool:
        """A softmax, sigmoid or tanh at its limits holds steady, and hides every small error."""
        values = (value for _, outputs in self.cases for value in outputs.values())
        sizes = [abs(value) for value in values if value.dtype.kind == "f"]
        return bool(sizes) and all(
            np.all(np.minimum(size, abs(size - 1)) <= tolerance) for size in sizes
        )

    def write(self, folder: Path) -> None:
        def save(prefix: str, tensors: Tensors) -> dict[str, str]:
            files = {name: f"{prefix}-{index}.npy" for index, name in enumerate(tensors)}
            for name, file in files.items():
                np.save(folder / file, tensors[name], allow_pickle=False)
            return files

        folder.mkdir(exist_ok=True)
        cases = [
            {"inputs": save(f"{n}-input", inputs), "outputs": save(f"{n}-output", outputs)}
            for n, (inputs, outputs) in enumerate(self.cases)
        ]
        document = {"format": job.REFERENCE_FORMAT, **vars(self), "cases": cases}
        job.write_json(folder / job.REFERENCE, document)

    @classmethod
    def read(cls, folder: Path) -> "Reference":
        def load(files: dict[str, str]) -> Tensors:
            return {name: np.load(folder / file) for name, file in files.items()}

        document = job.read_json(folder / job.REFERENCE)
        del document["format"]
        cases = [(load(case["inputs"]), load(case["outputs"])) for case in document["cases"]]
        return cls(**document | {"cases": cases})


def worst_comparison(run: Run, reference: Reference, tolerance: float) -> Comparison:
    """A difference that the model's own rounding explains is no problem."""
    worst = Comparison()
    for inputs, expected in reference.cases:
        actual = run(inputs)
        for name in (name for name in expected if name not in reference.unstable):
            comparison = compare(expected[name], actual[name], tolerance)
            if comparison.problem and not comparison.may_be_rounding(reference.rounding.get(name)):
                return Comparison(f"output {name} {comparison.problem}")
            if expected[name].dtype != np.float16:  # Its limit is not the tolerance.
                worst = Comparison(error=max(worst.error, comparison.error))
    return worst
