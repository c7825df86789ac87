import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfsmith.base.errors import UsageError
from tfsmith.models.names import model_names
from tfsmith.sdk.embedding import refuse_clashes, symbol


@given(st.text())
def test_any_model_has_a_name_in_c(wanted):
    name = symbol(*model_names([wanted]))
    assert name.isascii() and name.isidentifier()


def test_names_in_other_scripts_stay_apart():
    assert symbol("模型") != symbol("图像")


@pytest.mark.parametrize(
    ("names", "words"), [(["a-b", "a.b"], "both a-b and a.b"), (["tf-run"], "over bin/tf-run")]
)
def test_names_that_would_clash_are_refused(names, words):
    with pytest.raises(UsageError, match=words):
        refuse_clashes(names)
