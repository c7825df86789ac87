"""The fusion pass and its kernels, as a plug-in of official TensorFlow, against its own kernels."""

from functools import cache
from pathlib import Path

import pytest
from support.fusion import assert_sound, case_names, judged

CASES = Path(__file__).with_name("fusion_cases.py")


@pytest.fixture(scope="module")
def verdicts(context, plugin):
    return cache(lambda rounds: judged(context, plugin, CASES, rounds))


@pytest.mark.parametrize("name", case_names(CASES))
def test_fusion_changes_nothing(verdicts, name):
    assert_sound(verdicts(1)[name])


@pytest.mark.long
@pytest.mark.parametrize("name", case_names(CASES))
def test_many_more_seeds(verdicts, name):
    assert_sound(verdicts(4)[name])
