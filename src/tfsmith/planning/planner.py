"""From a spec and a survey's facts to a plan. Only `make_plan` looks at the machine."""

from collections.abc import Callable, Iterator
from contextlib import suppress

from tfsmith.base.errors import UsageError
from tfsmith.planning.full import plan_full
from tfsmith.planning.lean import plan_lean
from tfsmith.planning.plan import Plan, RouteName
from tfsmith.planning.request import Refusal, Request
from tfsmith.planning.survey import Facts, survey
from tfsmith.planning.trimmed import plan_trimmed
from tfsmith.planning.wheel import plan_wheel
from tfsmith.spec import Product, Spec
from tfsmith.spec.settings import command_line
from tfsmith.targets.resolve import narrowed, platform_target
from tfsmith.targets.target import Target

_MOST_FAULTS = 5
# Each route's planner, and what it makes when --want is left out.
_PLANNERS: dict[RouteName, tuple[Callable[[Request], Plan], tuple[Product, ...]]] = {
    "wheel": (plan_wheel, ("c", "cc")),
    "trimmed": (plan_trimmed, ("static", "c")),
    "lean": (plan_lean, ("wheel",)),
    "full": (plan_full, ("wheel",)),
}


def make_plan(spec: Spec, host: Target | None = None) -> Plan:
    """Downloads and changes nothing. `host` stands in for this machine."""
    return plan_from(spec, survey(spec, host))


def plan_from(spec: Spec, facts: Facts) -> Plan:
    """A pure function: it touches no file, process or environment."""
    try:
        plan = _plan(spec, facts)
    except Refusal as refusal:
        refusal.offer([each for offer in refusal.offers if (each := _possible(offer, facts))])
        raise
    return plan.model_copy(update={"notes": (*_lean_note(spec, facts, plan), *plan.notes)})


def _lean_note(spec: Spec, facts: Facts, plan: Plan) -> Iterator[str]:
    """The lean route has its own tools and targets, so it does not serve one who brings theirs."""
    if plan.route != "full" or spec.given_options("compiler", "bazel", "bazel_flags"):
        return
    offer = spec.with_changes(lean=True, no_xla=False)
    with suppress(UsageError):
        if (lean := _plan(offer, facts)).route != plan.route and not lean.blockers:
            yield (
                f"if TensorFlow {lean.tensorflow} on a CPU, without XLA, meets the need, a lean "
                f"build is far quicker and needs no GitHub: {command_line(offer)}"
            )


def _possible(spec: Spec, facts: Facts) -> Spec | None:
    """Mending one fault can uncover another, so an offer is followed until it can be planned."""
    for _ in range(_MOST_FAULTS):
        try:
            _plan(spec, facts)
        except Refusal as refusal:
            spec = refusal.offers[0]
        except UsageError:
            break
        else:
            return spec
    return None


def _plan(spec: Spec, facts: Facts) -> Plan:
    route, reason = choose_route(spec)
    planner, default_want = _PLANNERS[route]
    name = spec.target or facts.host.platform
    named = facts.targets.get(name) or platform_target(name)
    target = narrowed(named, spec.cpu, spec.glibc, facts.host)
    return planner(Request(spec, spec.want or default_want, target, facts, reason))


def choose_route(spec: Spec) -> tuple[RouteName, str]:
    if spec.lean:
        return "lean", "--lean compiles all that runs on a CPU, without XLA, MLIR or LLVM"
    if spec.origin == "wheel":
        return "wheel", "--from wheel takes the libraries from the official wheel"
    if spec.models:
        return "trimmed", "a model was given, so only the kernels that it needs are compiled"
    if "static" in spec.want:
        return "trimmed", "TensorFlow's own build has no static library"
    if "python" in spec.want:
        return "trimmed", "--want python packs a trimmed runtime with its models"
    if "savedmodel" in spec.want:
        return "trimmed", "--want savedmodel writes models for a trimmed runtime"
    if trimming := spec.given_options("ops", "fully_static", "embed"):
        return "trimmed", f"{trimming[0]} asks for a trimmed runtime"
    return "full", "with no model and no static library, the release's own build does the work"
