from hypothesis import given
from hypothesis import strategies as st

from tfsmith.models.names import input_names, model_names, output_file, output_names

NAMES = st.lists(st.text() | st.text("aA/_-2=.", max_size=4) | st.just("长" * 300), max_size=6)


def test_ordinary_names_are_kept():
    assert model_names(["mobilenet_v2.1", "模型"]) == ["mobilenet_v2.1", "模型"]
    assert output_names(["dense/Softmax", "top:1"]) == ["dense/Softmax", "top:1"]


def test_model_names_mean_nothing_to_a_shell_or_a_path():
    assert model_names(["$(rm x)", "../a b", "--help", ".."]) == ["rm_x", "a_b", "help", "model"]


def test_a_number_never_takes_another_name():
    assert model_names(["m", "M", "m-2"]) == ["m", "M-3", "m-2"]
    assert output_names(["a/b", "a_b"]) == ["a/b", "a_b-2"]


@given(NAMES)
def test_every_name_gets_a_file_of_its_own(names):
    for chosen in (model_names(names), input_names(names), output_names(names)):
        files = {output_file(name).casefold() for name in chosen}
        assert len(files) == len(names)
        assert all(len(output_file(name).encode()) < 255 for name in chosen)
    assert not any("=" in name for name in input_names(names))
