import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tfsmith.cli import main
from tfsmith.planning.variables import expand, shell_word


def emit(capsys, kind, *arguments, status=0):
    assert main(["plan", "--emit", kind, *arguments]) == status
    return capsys.readouterr().out


@pytest.mark.parametrize(
    "request_",
    [
        "--tf 1.7.0 --cuda 8 --want wheel,cc,java",
        "--tf 2.8 --target macos-arm64 --want c,go --memory 8G",
        "--tf 2.22 --cuda auto --want wheel,c --jobs 3",
    ],
)
def test_the_script_is_valid_shell_with_the_plans_targets(capsys, plan, request_):
    script = emit(capsys, "script", *request_.split())
    subprocess.run(["sh", "-n"], input=script, text=True, check=True)
    for step in plan(request_)["steps"]:
        assert all(word in script for word in step["command"] if word.startswith("//"))


def test_the_script_stops_at_once_without_a_tool_that_the_user_must_bring(capsys, tmp_path):
    script = emit(capsys, "script", "--tf", "2.2", "--cuda", "auto")
    done = subprocess.run(
        ["sh"], input=script, text=True, capture_output=True, env={"PATH": "/usr/bin:/bin"}
    )
    assert done.returncode == 2
    assert "set CUDA to your own cuda (10.1)" in done.stderr or "builds on linux" in done.stderr
    assert list(tmp_path.iterdir()) == []


def test_the_users_text_stays_text_and_passwords_stay_out(capsys):
    script = emit(
        capsys,
        "script",
        *(
            "--tf=2.14",
            "--bazel-flag=--copt=${WORK} $(id)",
            "--remote-cache=http://me:secret@localhost",
        ),
    )
    assert "'--copt=${WORK} $(id)'" in script
    assert "secret" not in script


@given(st.lists(st.sampled_from(["${WORK}", "$ORIGIN", "${HOME}", *"\"'`\\ $a!"])).map("".join))
def test_a_shell_reads_a_word_as_tfsmith_does(text):
    printed = subprocess.check_output(["sh", "-c", f"WORK='a b'; printf %s {shell_word(text)}"])
    assert printed.decode() == expand(text, {"WORK": "a b"})


def test_the_dockerfile_holds_the_script(capsys):
    assert emit(capsys, "script", "--tf=2.14") in emit(capsys, "dockerfile", "--tf=2.14")


def test_what_cannot_be_emitted_is_refused(capsys):
    emit(capsys, "script", "--want=static", status=2)
    emit(capsys, "dockerfile", "--target=macos-arm64", status=2)
