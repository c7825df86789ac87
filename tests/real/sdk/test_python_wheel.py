"""The wheel of `--want python`, installed as a user would install it."""

import importlib
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from uv import find_uv_bin

from tfsmith.bundle.manifest import read_manifest


@pytest.fixture(scope="module")
def tfmodel(trimmed_bundle, tmp_path_factory):
    folder = tmp_path_factory.mktemp("site")
    (wheel,) = (trimmed_bundle / "python").iterdir()
    install = ["pip", "install", "--offline", "--no-cache", "--no-deps", "--python", sys.executable]
    subprocess.run([find_uv_bin(), *install, "--target", folder, wheel], check=True)
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(folder)
        return importlib.import_module("tfmodel")


def test_the_build_ran_every_model_from_the_wheel(trimmed_bundle, tfmodel):
    (check,) = (each for each in read_manifest(trimmed_bundle).checks if each.name == "python")
    assert check.result == "passed" and all(name in check.detail for name in tfmodel.names())


def test_inputs_are_converted_and_may_have_any_layout(tfmodel):
    model = tfmodel.load("linear")
    assert model(x=[[1, 0, 0]])["y"].tolist() == [[1.5, 1.5]]
    assert model(np.eye(3, dtype=">f4")[::-1])["y"][0].tolist() == [5.5, 5.5]
    assert model(np.zeros((0, 3)))["y"].shape == (0, 2)


def test_text_goes_in_and_bytes_come_out(tfmodel):
    found = tfmodel.load("vocabulary")(words=[["two", "四", b"one\0", "long " * 99]])
    assert found["ids"].tolist() == [[2, 4, 5, 5]]
    assert found["known"].tolist() == [[b"two", "四".encode(), b"?", b"?"]]


def test_a_file_says_what_the_manifest_says(trimmed_bundle, tfmodel):
    for entry in read_manifest(trimmed_bundle).models:
        model, listed = (
            tfmodel.load_file(trimmed_bundle / entry.file),
            entry.model_dump(mode="json"),
        )
        assert list(model.inputs.values()) == listed["inputs"]
        assert list(model.outputs.values()) == listed["outputs"]


def test_errors_are_exceptions(tfmodel):
    linear, recurrent = tfmodel.load("linear"), tfmodel.load("recurrent")
    for call, kind, words in [
        (lambda: tfmodel.load("absent"), ValueError, "The models are: .*linear"),
        (lambda: tfmodel.load("linear", threads=0), ValueError, "threads"),
        (lambda: tfmodel.load_file("absent.pb"), FileNotFoundError, "absent.pb"),
        (lambda: tfmodel.load_file(__file__), tfmodel.Error, "not a frozen TensorFlow graph"),
        (lambda: linear(z=[[1, 2, 3]]), TypeError, "takes x, but was given z"),
        (lambda: linear(x=[1, 2, 3]), ValueError, r"takes shape \[any, 3\], not \[3\]"),
        (lambda: recurrent([[1.5]]), TypeError, "takes int32"),
        (lambda: recurrent([[99]]), tfmodel.Error, r"99 is not in \[0, 12\)"),
    ]:
        with pytest.raises(kind, match=words):
            call()


def test_threads_may_call_one_model_at_once(tfmodel):
    model = tfmodel.load("cnn", threads=2)
    batches = np.random.default_rng(1).normal(size=(40, 30, 16, 16, 3))
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(model, batches))
    for batch, found in zip(batches, together, strict=True):
        np.testing.assert_allclose(*found.values(), *model(batch).values(), rtol=1e-5, atol=1e-6)
