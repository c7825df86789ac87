from typing import Literal, Unpack

from tfsmith.api._options import Options
from tfsmith.base.progress import Listener
from tfsmith.models.checks import check_request, offers_checked
from tfsmith.planning.plan import Plan
from tfsmith.planning.planner import make_plan
from tfsmith.spec import Spec
from tfsmith.spec.keywords import spec_from

__all__ = ["Plan", "emit", "plan"]


def plan(*, progress: Listener | None = None, **options: Unpack[Options]) -> Plan:
    """What `build` would do with these options, and why. Downloads and changes nothing.

    It has no progress to report, and takes `progress` so that one set of keywords serves both.
    """
    return _checked_plan(spec_from(options))


def emit(kind: Literal["script", "dockerfile"], /, **options: Unpack[Options]) -> str:
    """A plan of the full route, as a file that builds without tfsmith."""
    from tfsmith.routes.full.emit import emit_plan

    spec = spec_from(options)
    return emit_plan(kind, spec, _checked_plan(spec))


def _checked_plan(spec: Spec) -> Plan:
    with offers_checked():
        planned = make_plan(spec)
    check_request(spec, planned.route)
    if spec.lock:
        from tfsmith.pipeline.locking import check_against_lock

        check_against_lock(spec, planned)
    return planned
