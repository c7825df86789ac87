"""What `plan`, `build` and `inspect` say with no download and no TensorFlow."""

import json
from pathlib import Path

import pytest
from support import graphs

from tfsmith.cli import main


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("m.pb").write_bytes(graphs.graph(graphs.placeholder("x")))
    Path("m.onnx").write_bytes(b"\x08\x07\x3a\x02\x12\x00")
    Path("weights.h5").write_bytes(b"\x89HDF\r\n\x1a\n".ljust(96, b"\0"))
    Path("x.npy").write_text("1,2,3\n")


@pytest.mark.parametrize("command", ["plan", "build"])
@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--model m.onnx", "is an ONNX model"),
        ("--model m.pb --model weights.h5", "at most it holds weights"),
        ("--lean --model m.onnx", "is an ONNX model"),
        ("--model absent.pb", "does not exist"),
        ("--model m.pb --sample x.npy", "is not a .npy array"),
        ("--ops Cos,MapDataset", "MapDataset, for --ops, is part of tf.data"),
        ("--ops ScalarSummary,MapDataset", "2 things stop the build"),
    ],
)
def test_a_request_that_cannot_build_is_refused_at_once(command, options, words, capsys):
    assert main([command, *options.split()]) == 2
    assert words in capsys.readouterr().err


def test_a_sound_request_is_planned():
    assert (
        main(["plan", "--model", "m.pb", "--inputs", "x", "--ops", "Cos:float64,DecodeJpeg"]) == 0
    )


def test_to_inspect_another_format_is_a_problem_and_a_missing_file_is_bad_input(capsys):
    assert main(["inspect", "m.onnx", "--json"]) == 1
    found = json.loads(capsys.readouterr().out)
    assert {"format", "inputs", "outputs", "ops"} <= set(found)
    assert found["problems"][0]["detail"] == "m.onnx is an ONNX model"
    assert main(["inspect", "m.onnx"]) == 1
    assert "Convert it to a SavedModel" in capsys.readouterr().out
    assert main(["inspect", "absent.pb"]) == 2


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--want python", "Add --model PATH"),
        ("--want savedmodel", "Add --model PATH"),
        ("--model m.pb --want wheel", "--model m.pb --want python"),
        ("--model m.pb --want python --target alpine", "needs glibc"),
        ("--model m.pb --want python --package my-model", "not a name to import"),
        ("--model m.pb --want python --package json", "is taken"),
    ],
)
def test_a_wheel_needs_a_model_glibc_and_a_free_name(options, words, capsys):
    assert main(["plan", *options.split()]) == 2
    assert words in capsys.readouterr().err
