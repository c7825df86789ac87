"""The inputs that are chosen for a model's reference."""

import numpy as np
import pytest
from support.zoo import written_by

from tfsmith.models.official import releases
from tfsmith.models.prepare import prepare_models
from tfsmith.models.stored import read_reference
from tfsmith.spec import Spec


@pytest.fixture(scope="module")
def models(context):
    files = written_by(context, releases().runtime, "touchy.py")
    return dict(
        zip(files, prepare_models(context, Spec(models=tuple(files.values()))), strict=True)
    )


def arrays(model, side):
    case = read_reference(model.checks / "reference.json").cases[0]
    return {name: np.load(model.checks / file) for name, file in getattr(case, side).items()}


def test_inputs_are_chosen_on_which_the_model_holds_steady(models):
    model = models["touchy_below_zero"]
    assert not model.warnings and arrays(model, "inputs")["x"].min() >= 0


def test_a_saturated_output_is_not_taken_for_a_steady_one(models):
    model = models["saturated_below_zero"]
    assert not model.warnings and arrays(model, "outputs")["y"].max() < 0.1


def test_if_there_are_none_a_sample_is_asked_for_before_the_compile(models):
    (warning,) = models["touchy_everywhere"].warnings
    assert "one rounding step" in warning and "--sample" in warning
    # The steadiest inputs reach 0.1, where one step moves the sine's argument by 1.2e-4.
    moved = read_reference(models["touchy_everywhere"].checks / "reference.json").rounding["y"]
    assert 3e-5 < moved < 2e-4


def test_rounding_inside_a_model_is_not_blamed_on_folding(models):
    (warning,) = models["touchy_inside"].warnings
    assert "one rounding step" in warning and "--sample" in warning
    assert "Mul" not in models["touchy_inside"].entry.ops


@pytest.mark.parametrize(
    ("name", "shapes"),
    [
        (
            "examples",
            {
                **{"size": (2, 2, 2), "colour": (2,), "steps": (2, 2, 2)},
                **dict.fromkeys(("tags", "clicks", "weighted"), (3,)),
            },
        ),
        ("sequence_examples", {"user": (2,), "frames": (2, 3, 2)}),
        ("old_examples", {"tags": (3,), "size": (2, 3)}),
        ("one_example", {"y": ()}),
    ],
)
def test_examples_have_every_feature_that_the_parser_asks_for(models, name, shapes):
    outputs = arrays(models[name], "outputs")
    assert not models[name].warnings
    assert {key: outputs[key].shape for key in shapes} == shapes


def test_an_examples_text_has_keys_of_the_tables_and_other_letters(models):
    outputs = arrays(models["examples"], "outputs")
    assert outputs["colour"].tolist() == [7, -1]
    assert not all(tag.isascii() for tag in outputs["tags"].tolist())


def test_an_input_that_is_decoded_gets_an_image_in_each_format_and_another_gets_text(models):
    checks = models["any_image"].checks
    cases = [case.inputs for case in read_reference(checks / "reference.json").cases]
    starts = {np.load(checks / case["x"]).item()[:2] for case in cases}
    assert starts == {b"\xff\xd8", b"\x89P", b"GI", b"BM"}
    assert all(np.load(checks / case["caption"]).item().decode() for case in cases)
    assert arrays(models["any_image"], "outputs")["size"].tolist() == [240, 320, 3]


def test_an_image_has_the_size_and_the_wrapping_that_the_model_expects(models):
    assert not models["image_of_one_size"].warnings
    assert arrays(models["image_of_one_size"], "outputs")["pixels"].std() > 10


def test_an_attention_mask_is_ones_and_then_zeros(models):
    assert arrays(models["attending"], "inputs")["x"].tolist() == [[1] * 8, [1] * 5 + [0] * 3]
