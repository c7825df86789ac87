"""What happens to the folder that --out names."""

import json
import os

import pytest

from tfsmith.cli import main
from tfsmith.environments.environment import RECORD
from tfsmith.environments.pack import fingerprint


def earlier(folder, **changes):
    record = {"format": 1, "tensorflow": "1.7.1", "python": "3.6"}
    record |= {"recipe": {}, "packages": {}, "checks": []}
    folder.mkdir()
    (folder / RECORD).write_text(json.dumps(record | changes))
    (folder / "mine.txt").write_text("kept")
    return folder


def env(out, *options):
    return main(["env", "2.14", "--out", str(out), "--offline", *options])


def test_a_folder_of_the_users_own_is_never_replaced(tmp_path, capsys):
    (tmp_path / "thesis.tex").write_text("kept")
    assert env(tmp_path, "--replace") == 2
    assert "not an environment that tfsmith made" in capsys.readouterr().err
    assert os.listdir(tmp_path) == ["thesis.tex"]  # noqa: PTH208


def test_another_environment_is_replaced_only_when_asked(tmp_path, capsys):
    assert env(earlier(tmp_path / "e")) == 2
    assert "--replace" in capsys.readouterr().err


def test_a_failure_puts_the_earlier_environment_back(tmp_path, capsys):
    before = fingerprint(earlier(tmp_path / "e"))
    assert env(tmp_path / "e", "--replace") == 1
    assert "--offline" in capsys.readouterr().err
    assert fingerprint(tmp_path / "e") == before


def test_a_failure_leaves_no_folder(tmp_path):
    assert env(tmp_path / "e") == 1
    assert not (tmp_path / "e").exists()


def test_a_newer_format_is_refused(tmp_path, capsys):
    assert env(earlier(tmp_path / "e", format=2)) == 2
    assert "has format 2" in capsys.readouterr().err


@pytest.mark.parametrize("archive", ["e.rar", "e/inside.tar.gz"])
def test_a_wrong_archive_is_refused_before_any_work(tmp_path, capsys, archive):
    assert env(tmp_path / "e", "--archive", str(tmp_path / archive)) == 2
    assert "cannot pack to" in capsys.readouterr().err


def test_the_fingerprint_follows_packages_but_not_bytecode(tmp_path):
    (tmp_path / "a.py").write_text("1")
    before = fingerprint(tmp_path)
    (tmp_path / "__pycache__").mkdir()
    (tmp_path / "__pycache__/a.cpython-311.pyc").write_text("x")
    (tmp_path / "a.pyc").write_text("x")
    assert fingerprint(tmp_path) == before
    (tmp_path / "a.py").write_text("22")
    assert fingerprint(tmp_path) != before
