"""The plan that `build` carries out. Unlike `plan`, it may fetch what makes it surer."""

from dataclasses import replace

from tfsmith.base.errors import DownloadError, TfsmithError, UsageError
from tfsmith.bundle.publish import check_destination
from tfsmith.models.checks import check_request, offers_checked
from tfsmith.planning.full.records import FullPlan
from tfsmith.planning.plan import Plan
from tfsmith.planning.planner import plan_from
from tfsmith.planning.survey import Facts, survey
from tfsmith.planning.trimmed import OtherReleaseNeeded
from tfsmith.provision.context import Context
from tfsmith.routes.full.source import fetch_build_files
from tfsmith.spec import Spec


def buildable_plan(context: Context, spec: Spec) -> Plan:
    facts = survey(spec, cache=context.cache)
    plan = _unblocked_plan(context, spec, facts)
    if isinstance(plan, FullPlan) and not spec.source and plan.tensorflow not in facts.downloaded:
        check_destination(spec.out, context.cache.root)
        # The tables chose the release. From here on, its own files decide.
        files = {**facts.downloaded, plan.tensorflow: fetch_build_files(context, plan)}
        pinned = spec.with_changes(tf=spec.tf or plan.tensorflow)
        return _unblocked_plan(context, pinned, replace(facts, downloaded=files))
    return plan


def _unblocked_plan(context: Context, spec: Spec, facts: Facts) -> Plan:
    try:
        with offers_checked():
            plan = plan_from(spec, facts)
    except OtherReleaseNeeded as error:
        if not (spec.models and error.offers):
            raise
        raise _with_fit(context, error) from None
    check_request(spec, plan.route)
    if plan.blockers:
        raise UsageError(
            "; ".join(blocker.problem for blocker in plan.blockers),
            hint="\n".join(blocker.fix for blocker in plan.blockers),
        )
    return plan


def _with_fit(context: Context, error: OtherReleaseNeeded) -> UsageError:
    """Say whether the models fit the release on offer, which takes that release's own loader."""
    from tfsmith.models.prepare import prepare_models

    offer = error.offers[0]
    subject = "The model" if len(offer.models) == 1 else "Every model"
    try:
        prepare_models(context, offer)
    except DownloadError as failure:
        verdict = f"Whether that release fits was not checked: {failure.message}"
    except TfsmithError as misfit:
        return UsageError(
            f"{error.message}. A model does not fit {offer.tf}: {misfit.message}", hint=misfit.hint
        )
    else:
        verdict = f"{subject} fits {offer.tf}"
    return UsageError(f"{error.message}. {verdict}", hint=error.hint)
