"""Five requests that people have written guides about, with their whole plans."""

import json
from pathlib import Path

import pytest

GOLDEN = Path(__file__).parent / "golden"
REQUESTS = {
    "2.2-cuda": "--tf 2.2.0 --cuda 10.1 --want wheel,cc",
    "1.7-cuda-8": "--tf 1.7.0 --python 3.6 --cuda 8 --cudnn 5 --gpu-arch 6.1",
    "2.8-macos-go": "--tf 2.8.0 --target macos-arm64 --want c,go",
    "1.12-python-2": "--tf 1.12.0 --python 2.7 --want wheel",
    "2.13-no-xla": "--tf 2.13 --want cc --no-xla",
}


def essentials(plan):
    kept = ("tensorflow", "route", "tools", "packages", "notes", "warnings", "blockers")
    return {name: plan[name] for name in kept} | {
        "origins": {tool: origin["kind"] for tool, origin in plan["origins"].items()},
        "environment": {k: v for k, v in plan["environment"].items() if v != "0"},
        "steps": [" ".join([f"{step['name']}:", *step["command"]]) for step in plan["steps"]],
    }


def compile_command(plan):
    return next(step["command"] for step in plan["steps"] if step["name"] == "compile")


@pytest.mark.parametrize("name", REQUESTS)
def test_the_plan_is_the_recorded_one(plan, name):
    assert essentials(plan(REQUESTS[name])) == json.loads((GOLDEN / f"{name}.json").read_text())


def test_2_2_has_its_tested_tools_and_the_link_flag(plan):
    found = plan(REQUESTS["2.2-cuda"])
    tools = {
        "bazel": "2.0.0",
        "python": "3.7",
        "compiler": "gcc 7.3",
        "cuda": "10.1",
        "cudnn": "7.6",
    }
    assert tools.items() <= found["tools"].items()
    assert "--noincompatible_do_not_split_linking_cmdline" in compile_command(found)
    assert "//tensorflow:install_headers" in compile_command(found)
    assert "--noincompatible_do_not_split_linking_cmdline" not in compile_command(
        plan("--tf 2.2.0")
    )


def test_1_7_with_cuda_8_warns_and_names_what_the_user_must_bring(plan):
    found = plan(REQUESTS["1.7-cuda-8"])
    assert any("8.0 is plausible, but untested" in warning for warning in found["warnings"])
    fixes = " ".join(blocker["fix"] for blocker in found["blockers"])
    assert all(option in fixes for option in ("--cuda-path", "--cudnn-path", "--compiler"))
    assert found["environment"]["CUDA_TOOLKIT_PATH"] == "${WORK}/cuda"
    assert {"libdevice", "bazel-cap-1.7"} <= found["reasons"].keys()
