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
    *("open_usual", "fixed_usual", "open_stack", "timed_activations", "open_dropout"),
    *("fixed_dropout", "timed_states", "open_tokens", "fixed_stateful", "timed_convolutional"),
)
EXPORTED_CASE = """
@case("{loops_left}", seeds=3)
def {entry.name}(m):
    return exported(m, {path!r}, {inputs!r}, {outputs!r}, {entry.init!r})
"""


def judged_with(context, plugin, folder, models, rounds=1):
    """The seeded cases, and one for each model."""
    text = CASES.read_text()
    for model in prepare_models(context, Spec(models=tuple(models))):
        text += EXPORTED_CASE.format(
            loops_left="LoopCond" * model.entry.name.endswith("convolutional"),
            entry=model.entry,
            path=str(model.graph),
            inputs={port.tensor: (port.shape, port.dtype) for port in model.entry.inputs},
            outputs=[port.tensor for port in model.entry.outputs],
        )
    (folder / CASES.name).write_text(text)
    return judged(context, plugin, folder / CASES.name, rounds)


def exported_by(context, release, *names):
    return list(written_by(context, release, "recurrent.py", *names).values())


def assert_sound_loop(seeds):
    assert_sound(seeds)
    assert all(verdict["error"] or "LoopCond" in verdict["plain_ops"] for verdict in seeds)


@pytest.fixture(scope="module")
def verdicts(context, plugin, tmp_path_factory):
    models = [
        zoo_models(context)["recurrent"],
        *exported_by(context, releases().newest, EXPORTS[0]),
    ]
    return judged_with(context, plugin, tmp_path_factory.mktemp("cases"), models)


@pytest.mark.parametrize("name", [*case_names(CASES), "recurrent", f"keras3_{EXPORTS[0]}"])
def test_the_kernel_changes_nothing(verdicts, name):
    assert_sound_loop(verdicts[name])


@pytest.fixture(scope="module")
def more_verdicts(context, plugin, tmp_path_factory):
    models = exported_by(context, releases().runtime, *EXPORTS)
    models += exported_by(context, releases().newest, *EXPORTS)
    return judged_with(context, plugin, tmp_path_factory.mktemp("cases"), models, rounds=3)


@pytest.mark.long
@pytest.mark.parametrize(
    "name", [*case_names(CASES), *(f"keras{major}_{name}" for major in "23" for name in EXPORTS)]
)
def test_every_kind_of_layer_and_more_seeds(more_verdicts, name):
    assert_sound_loop(more_verdicts[name])
