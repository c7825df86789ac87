"""A lean wheel must train, save and load, and get the numbers that official TensorFlow gets."""

import json
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from tfsmith.base import process
from tfsmith.bundle.manifest import Check, Manifest
from tfsmith.models.compare import compare
from tfsmith.models.names import output_file
from tfsmith.models.official import releases
from tfsmith.provision.context import Context
from tfsmith.verify.models import check_models

TRIAL = Path(__file__).with_name("lean_trial.py")

_RUNNER = Path(__file__).with_name("lean_run.py")
_LACKING = """
import sys
from tensorflow.python.framework.kernels import get_registered_kernels_for_op as kernels
print(*(op for op in sys.argv[1:] if not kernels(op).kernel))
"""
_NAME = "training"
# Sixteen steps of training add up the rounding of two different matrix libraries.
_TOLERANCE = 1e-3
_SECONDS = 1800

Results = Mapping[str, list[float]]


def check_training(context: Context, python: Path) -> Check:
    """`python` belongs to an environment that has the wheel."""
    variables = {"KERAS_HOME": str(context.cache.folder("keras")), "PYTHONNOUSERSITE": "1"}
    printed = process.run(
        [python, "-I", TRIAL], env=process.child_environment(variables), timeout=_SECONDS
    ).stdout
    expected = releases().runtime.run(context, TRIAL)
    return judge(results_in(printed), results_in(expected))


def check_chosen(python: Path, bundle: Path, manifest: Manifest) -> list[Check]:
    """A wheel of chosen kernels has each of them, and runs its models as the official one does."""
    ops = manifest.ops or []
    if lacking := process.run([python, "-I", "-c", _LACKING, *ops]).stdout.split():
        return [Check(name="kernels", result="failed", detail=f"none for {', '.join(lacking)}")]
    models = {
        Path(model.file).name: {
            "inputs": {each.name: each.tensor for each in model.inputs},
            "outputs": {output_file(each.name): each.tensor for each in model.outputs},
            "init": model.init,
        }
        for model in manifest.models
    }
    runner = [str(python), "-I", str(_RUNNER), json.dumps(models)]
    return [
        Check(name="kernels", result="passed", detail=f"each of {len(ops)} ops has one"),
        *check_models(bundle, manifest, runner, lambda model: [model.file]),
    ]


def results_in(printed: str) -> Results:
    return dict(json.loads(printed.splitlines()[-1]))


def judge(actual: Results, expected: Results) -> Check:
    problems = [
        f"{name}: {problem}"
        for name, values in expected.items()
        if (problem := compare(np.array(values), np.array(actual[name]), _TOLERANCE).problem)
    ]
    first, *_, last = actual["losses"]
    if not last < first:
        problems.append(f"the loss went from {first:.3g} to {last:.3g}")
    if problems:
        return Check(name=_NAME, result="failed", detail="; ".join(problems))
    detail = f"Keras trained, saved and loaded a model, with {len(expected)} results as official's"
    return Check(name=_NAME, result="passed", detail=detail)
