"""`--inputs` and `--outputs`, the refusals that name them, and `inspect`."""

import json
import re
import shlex

import numpy as np
import pytest
from support.cli import tfsmith
from support.indexes import buildable_ops, index_and_release
from support.zoo import written_by

from tfsmith import api
from tfsmith.base.errors import UsageError
from tfsmith.models import runtime_ops
from tfsmith.models.official import releases
from tfsmith.models.prepare import PreparedModel, prepare_each, prepare_models
from tfsmith.spec import Spec

STUCK = ("jpegs", "summarised", "custom")


@pytest.fixture(scope="module")
def files(context):
    return written_by(context, releases().runtime, "cuts.py")


@pytest.fixture(scope="module")
def outcomes(context, files):
    return dict(zip(files, prepare_each(context, Spec(models=tuple(files.values()))), strict=True))


def problems(outcome):
    return outcome.obstacles if isinstance(outcome, PreparedModel) else outcome.problems


def ports(tensors):
    return {tensor.name: (tensor.dtype, tensor.shape) for tensor in tensors}


@pytest.fixture(scope="module")
def cut(context, files, outcomes):
    """Each stuck model, with the first option that its refusal offers."""
    options = {"--inputs": [], "--outputs": []}
    for name in STUCK:
        flag, value = shlex.split(re.match("`(.*?)`", problems(outcomes[name])[0].fix)[1])
        options[flag] += [f"{name}:{each}" for each in value.split(",")]
    spec = Spec(
        models=tuple(files[name] for name in STUCK),
        inputs=options["--inputs"],
        outputs=options["--outputs"],
    )
    return dict(zip(STUCK, prepare_models(context, spec), strict=True))


def test_the_option_on_offer_gets_past_the_problem(cut):
    assert not any(model.warnings or model.obstacles for model in cut.values())
    assert list(ports(cut["jpegs"].entry.inputs).values()) == [("float32", (None, 6, 6, 3))]
    assert not {"Assert", "LoopCond", "ResizeBilinear"} & set(cut["jpegs"].entry.ops)
    ended = cut["summarised"].entry
    assert "MatMul" in ended.ops and "mean" in ports(ended.outputs)


def test_a_cut_keeps_the_other_inputs_that_are_needed(cut):
    model = cut["custom"]
    assert set(ports(model.entry.inputs)) == {"special", "gain"}
    (case, *_) = json.loads((model.checks / "reference.json").read_text())["cases"]
    fed = {name: np.load(model.checks / file) for name, file in case["inputs"].items()}
    expected = np.maximum(fed["special"], 0) * fed["gain"]
    assert np.array_equal(np.load(model.checks / case["outputs"]["y"]), expected)


def test_a_keras_model_is_cut_at_its_layers(files):
    found = api.inspect(files["stack"], inputs="first", outputs="second")
    assert ports(found.inputs) == {"first": ("float32", (None, 4))} and not found.problems
    assert list(ports(found.outputs)) == ["second"] and found.format == "h5"


def test_a_build_is_refused_before_it_compiles(context, files, outcomes):
    with pytest.raises(UsageError, match=r"DecodeJSONExample .* has no kernel"):
        prepare_models(context, Spec(models=(files["json"],)))
    (model,) = prepare_models(context, Spec(models=(files["json"],)), trimmed=False)
    assert "DecodeJSONExample" in model.entry.ops


def test_every_problem_is_told_at_once(outcomes):
    details = " | ".join(problem.detail for problem in outcomes["all_wrong"].problems)
    for words in ("EagerPyFunc", "DecodeJSONExample", "HistogramSummary", "output y is bfloat16"):
        assert details.count(f"{words} ") + details.count(f"{words},") == 1, details
    outline = outcomes["all_wrong"].outline
    assert outline["signatures"] == ["serving_default"] and "MatMul" in outline["ops"]


def test_inspect_exits_with_1_for_a_problem(files, outcomes):
    found = json.loads(tfsmith("inspect", files["jpegs"], "--json", status=1).stdout)
    assert found["format"] == "saved-model" and "DecodeJpeg" in found["ops"]
    assert found["inputs"] == [{"name": "x", "tensor": "x:0", "dtype": "string", "shape": [None]}]
    (problem,) = found["problems"]
    assert "DecodeJSONExample" in problem["detail"] and problem["fix"].startswith("`--inputs ")


def test_the_list_of_ops_is_what_the_source_gives(context):
    listed = runtime_ops.LIST.read_text().split()
    assert listed == buildable_ops(*index_and_release(context)), "python -m support.indexes"
