"""Recurrent layers as one kernel, as a plug-in of official TensorFlow, against its own loops."""

from pathlib import Path

import pytest
from support.fusion import assert_sound, case_names, judged
from support.zoo import written_by, zoo_models

from tfsmith.models.official import releases
from tfsmith.models.prepare import prepare_models
from tfsmith.spec.model import Spec

CASES = Path(__file__).with_name("recurrent_cases.py")
EXPORTS = (
    *("open_usual_2", "fixed_usual_2", "timed_activations_4", "open_dropout_3", "fixed_dropout_3"),
    *("timed_states_3", "open_tokens_2", "fixed_stateful_1"),
)
EXPORTED_CASE = """
@case("{expected}", seeds=3)
def {name}(m):
    return exported(m, {path!r}, {inputs!r}, {outputs!r}, {init!r})
"""


def judged_with(context, plugin, folder, kernels, rounds=1):
    """The seeded cases, and one for each model. `kernels` has how many run each one's loops."""
    text = CASES.read_text()
    prepared = prepare_models(context, Spec(models=tuple(kernels)))
    for model, count in zip(prepared, kernels.values(), strict=True):
        text += EXPORTED_CASE.format(
            expected="_Recurrent " * count,
            name=model.entry.name,
            path=str(model.graph),
            inputs={port.tensor: (port.shape, port.dtype) for port in model.entry.inputs},
            outputs=[port.tensor for port in model.entry.outputs],
            init=model.entry.init,
        )
    (folder / CASES.name).write_text(text)
    return judged(context, plugin, folder / CASES.name, rounds)


def exported_by(context, release, *names):
    models = written_by(context, release, "recurrent.py", *names)
    return {path: int(name[-1]) for name, path in models.items()}


@pytest.fixture(scope="module")
def verdicts(context, plugin, tmp_path_factory):
    kernels = {zoo_models(context)["recurrent"]: 1}
    kernels |= exported_by(context, releases().newest, EXPORTS[0])
    return judged_with(context, plugin, tmp_path_factory.mktemp("cases"), kernels)


@pytest.mark.parametrize("name", [*case_names(CASES), "recurrent", f"keras3_{EXPORTS[0]}"])
def test_the_kernel_changes_nothing(verdicts, name):
    assert_sound(verdicts[name])


@pytest.fixture(scope="module")
def more_verdicts(context, plugin, tmp_path_factory):
    kernels = exported_by(context, releases().runtime, *EXPORTS)
    kernels |= exported_by(context, releases().newest, *EXPORTS)
    return judged_with(context, plugin, tmp_path_factory.mktemp("cases"), kernels, rounds=3)


@pytest.mark.long
@pytest.mark.parametrize(
    "name", [*case_names(CASES), *(f"keras{major}_{name}" for major in "23" for name in EXPORTS)]
)
def test_every_kind_of_layer_and_more_seeds(more_verdicts, name):
    assert_sound(more_verdicts[name])
