"""What can be known of a build's models and ops with no download and no TensorFlow."""

from collections.abc import Iterator
from contextlib import contextmanager

from tfsmith.base.errors import UsageError
from tfsmith.models.problems import Problem, Refused
from tfsmith.models.recognise import recognise
from tfsmith.models.runtime_ops import FULL_LIBRARY, why_left_out
from tfsmith.planning.planner import choose_route
from tfsmith.planning.request import Refusal
from tfsmith.spec import Spec


@contextmanager
def offers_checked() -> Iterator[None]:
    """The planner reads no model and knows no kernel, so what it offers is checked here too."""
    try:
        yield
    except Refusal as refusal:
        kept, faults = [], []
        for offer in refusal.offers:
            try:
                check_request(offer, choose_route(offer)[0])
                kept.append(offer)
            except UsageError as fault:
                faults.append(fault)
        refusal.offer(kept)
        if faults and not kept:
            refusal.hint = f"Nor would the nearest do: {faults[0].message}\n{faults[0].hint or ''}"
        raise


def check_request(spec: Spec, route: str) -> None:
    if route not in ("trimmed", "lean"):
        return
    for path in spec.models:
        recognise(path)
    if spec.samples and spec.models:
        from tfsmith.models.seeded import read_sample  # NumPy is slow to import.

        for _, sample in spec.samples:
            read_sample(sample)
    # The user's own source may have more kernels, and a lean build has.
    has_more = spec.source or route == "lean"
    ops = [] if has_more else [entry.partition(":")[0] for entry in spec.ops]
    problems = [
        Problem(f"{op}, for --ops, {reason}", f"Take it out of --ops. {FULL_LIBRARY}")
        for op in ops
        if (reason := why_left_out(op))
    ]
    if problems:
        raise Refused(problems)
