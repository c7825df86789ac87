import shlex

import pytest

from tfsmith.base.errors import UsageError
from tfsmith.cli import main
from tfsmith.planning.planner import make_plan
from tfsmith.spec import Spec
from tfsmith.targets.resolve import resolve_target

HOST = resolve_target("linux-x86_64")


def plan(**options):
    return make_plan(Spec(lean=True, **options), HOST)


def test_it_makes_a_wheel_for_the_newest_python_by_default():
    made = plan()
    assert (made.route, made.tensorflow, made.want) == ("lean", "2.14.1", ("wheel",))
    assert made.tools["python"] == "3.11"


def test_static_does_not_turn_it_into_a_trimmed_build():
    made = plan(want=("static", "java"), python="3.9")
    assert made.route == "lean"
    assert "python" not in made.tools
    assert made.warnings == ("--python has no effect: no wheel is wanted",)


def test_ops_and_another_architecture_stay_on_the_route():
    made = plan(ops=("Relu",), target="linux-aarch64")
    assert (made.route, made.target.arch, made.want) == ("lean", "aarch64", ("wheel",))
    assert made.warnings == ("a whole lean build for Arm has not been run",)


@pytest.mark.parametrize(
    ("options", "problem", "first_offer"),
    [
        ({"tf": "2.15"}, "supports TensorFlow 2.14.1, not 2.15", "--tf 2.14.1"),
        ({"python": "3.12"}, "supports Python 3.9, 3.10 and 3.11", "--python 3.11"),
        ({"cuda": "auto"}, "cannot have CUDA", "--lean"),
        ({"ops": ("Rellu",)}, "has no op 'Rellu'", "--ops Relu"),
        ({"fully_static": True}, "cannot have --fully-static", "--lean"),
        ({"origin": "wheel"}, "cannot have --from wheel", "--lean"),
        ({"glibc": "2.12"}, "cannot have glibc 2.12", "--lean"),
        ({"target": "macos-arm64"}, "cannot have macOS", "--lean"),
    ],
)
def test_what_it_cannot_make_is_refused_with_a_command_that_plans(options, problem, first_offer):
    with pytest.raises(UsageError, match=problem) as refusal:
        plan(**options)
    offer = refusal.value.hint.splitlines()[1]
    assert first_offer in offer
    assert main(["plan", *shlex.split(offer)[2:]]) == 0
