import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra import numpy as arrays

from tfsmith.models.compare import compare, is_blank

NAN, INF = float("nan"), float("inf")


@pytest.mark.parametrize(
    ("dtype", "expected", "actual", "agrees"),
    [
        ("float32", [100, 0], [100, 0.009], True),
        ("float32", [100, 0], [100, 0.011], False),
        ("float32", [1e-9, 0], [1e-9, 1e-10], False),
        ("float32", [0, 0], [0, 1e-30], False),
        ("float32", [NAN, INF, 1], [NAN, INF, 1], True),
        ("float32", [INF, 1], [INF, 2], False),
        ("float32", [INF, 1], [-INF, 1], False),
        ("float32", [1, 1], [1, NAN], False),
        ("float32", [1, NAN], [1, 1], False),
        ("float64", [1e308], [-1e308], False),
        ("float16", [1], [1.002], True),
        ("float16", [1], [1.02], False),
        ("complex64", [1 + 1j], [1 + 1.1j], False),
        ("int64", [2**60], [2**60 + 1], False),
        ("bool", True, False, False),
        ("S", [b"a"], [b"b"], False),
    ],
)
def test_agreement(dtype, expected, actual, agrees):
    problem = compare(np.array(expected, dtype), np.array(actual, dtype), 1e-4).problem
    assert (problem is None) == agrees


def test_problems_say_what_differs():
    ones = np.ones((2, 2), np.int32)
    assert compare(ones, ones[0], 0).problem == "has shape [2], not [2, 2]"
    assert compare(ones, ones.astype(np.int64), 0).problem == "is int64, not int32"
    wrong = compare(ones, np.triu(ones), 1).problem
    assert wrong == "differs in 1 of 4 values, first at [1, 0]: 0, not 1"


def test_text_and_byte_order_are_only_spelling():
    assert not compare(np.array(["é"]), np.array(["é".encode()], "S9"), 0).problem
    assert not compare(np.array([1], "<f4"), np.array([1], ">f4"), 0).problem


@given(arrays.arrays(arrays.floating_dtypes(), arrays.array_shapes(min_dims=0, min_side=0)))
def test_every_array_agrees_with_itself(array):
    assert compare(array, array.copy(), 0).problem is None


@pytest.mark.parametrize(
    ("values", "blank"),
    [
        ([0.0, 0.0], True),
        ([], True),
        ([NAN], True),
        ([0.001] * 1000, True),
        ([0, 0], True),
        ([b""], True),
        ([0.5], False),
        ([0.001] * 999 + [0.002], False),
        ([b"", b"a"], False),
    ],
)
def test_blank_outputs(values, blank):
    assert is_blank(np.array(values), 1e-4) == blank
