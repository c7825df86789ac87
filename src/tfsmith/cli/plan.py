"""`tfsmith plan`."""

import shlex
from typing import TYPE_CHECKING

from tfsmith.cli.options import Options
from tfsmith.cli.output import JsonFlag, print_json, say

if TYPE_CHECKING:
    from tfsmith.planning.plan import Origin, Plan

_ORIGINS = {
    "conda-forge": "from conda-forge",
    "release": "from its own release, checked",
    "bazel": "fetched by Bazel",
    "system": "the system's own",
    "user": "yours",
    "missing": "must be your own",
}


def command(*, options: Options | None = None, json: JsonFlag = False) -> None:
    """Say what a build would do, and why. Downloads and changes nothing."""
    from tfsmith.planning.planner import make_plan

    plan = make_plan((options or Options()).to_spec())
    if json:
        print_json(plan.model_dump(mode="json"))
    else:
        _describe(plan)


def _describe(plan: "Plan") -> None:
    target = plan.target
    system = "fully static" if plan.fully_static else target.glibc and f"glibc {target.glibc}"
    where = ", ".join(filter(None, [target.name, target.cpu, system]))
    say(f"TensorFlow {plan.tensorflow} for {where}: {', '.join(plan.want)}\n")
    chosen = {"route": plan.route, "tensorflow": plan.tensorflow, "jobs": str(plan.jobs)}
    for name, version in plan.tools.items():
        chosen[name] = ", ".join(filter(None, [version, _origin(plan.origins.get(name))]))
    width = max(map(len, plan.reasons), default=0)
    for name, reason in plan.reasons.items():
        say(f"  {name:<{width}}  {chosen[name] + ': ' if name in chosen else ''}{reason}")
    say("\nSteps")
    for number, step in enumerate(plan.steps, 1):
        say(f"  {number}. {step.name}: {step.description}")
        for name, value in step.env.items():
            say(f"       {name}={value}")
        if step.command:
            say(f"       $ {shlex.join(step.command)}")
    remarks = [
        *(f"note: {note}" for note in plan.notes),
        *(f"warning: {warning}" for warning in plan.warnings),
        *(f"cannot build here: {b.problem}. {b.fix}" for b in plan.blockers),
    ]
    if remarks:
        say("\n" + "\n".join(remarks))


def _origin(origin: "Origin | None") -> str:
    return " at ".join(filter(None, [_ORIGINS[origin.kind], origin.path])) if origin else ""
