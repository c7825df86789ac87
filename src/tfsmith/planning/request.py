"""What every route's planner starts from, and how it says no."""

from collections.abc import Sequence
from dataclasses import dataclass

from packaging.version import Version

from tfsmith.base import resources
from tfsmith.base.errors import UsageError
from tfsmith.base.text import human_size
from tfsmith.planning.reading import needed
from tfsmith.planning.survey import Facts
from tfsmith.releases.checkout import Checkout, describe_checkout
from tfsmith.spec import Product, Spec
from tfsmith.spec.settings import command_line
from tfsmith.targets.profiles import usual_glibcxx
from tfsmith.targets.target import Target

_NO_OFFER = "Ask for less: `tfsmith plan` with fewer options shows what can be done."


@dataclass(frozen=True)
class Request:
    spec: Spec
    want: tuple[Product, ...]
    target: Target
    facts: Facts
    route_reason: str

    @property
    def host(self) -> Target:
        return self.facts.host

    @property
    def gpus(self) -> tuple[str, ...]:
        return self.spec.gpu_arch or self.target.gpu_archs or ()

    @property
    def glibc_is_fixed(self) -> bool:
        """A bare platform's glibc is only a default."""
        target = self.target
        return bool(self.spec.glibc or target.name != target.platform or target.cpu_features)

    def needs_older_glibc(self, than: str) -> bool:
        glibc = self.target.glibc
        return self.glibc_is_fixed and glibc is not None and Version(glibc) < Version(than)

    @property
    def glibcxx(self) -> str | None:
        """What the target's libstdc++ has, if that is known or follows from `--glibc`."""
        if self.spec.glibc and self.target.glibc:
            usual = usual_glibcxx(self.target.glibc)
            return min(filter(None, [usual, self.target.glibcxx]), key=Version, default=None)
        return self.target.glibcxx

    def checkout(self) -> Checkout | None:
        """What `--source` says about itself."""
        if not (self.spec.source and self.facts.checkout):
            return None
        return describe_checkout(self.spec.source, needed(self.facts.checkout), self.spec.tf)


class Refusal(UsageError):
    """A request that cannot be met, with the nearest ones that can."""

    def __init__(self, problem: str, *offers: Spec) -> None:
        super().__init__(problem)
        self.offer(offers)

    def offer(self, offers: Sequence[Spec]) -> None:
        self.offers = offers
        commands = "".join(f"\n  {line}" for line in dict.fromkeys(map(command_line, offers)))
        self.hint = f"The nearest that can be done:{commands}" if offers else _NO_OFFER


def without(spec: Spec, *fields: str) -> Spec:
    return spec.with_changes(**{field: Spec.model_fields[field].default for field in fields})


def listed(words: list[str] | tuple[str, ...], conjunction: str = "and") -> str:
    return f" {conjunction} ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def unused(spec: Spec, why: str, *fields: str) -> list[str]:
    """A warning for those of `fields` that were given and will change nothing."""
    options = spec.given_options(*fields)
    verb = "has" if len(options) == 1 else "have"
    return [f"{listed(options)} {verb} no effect: {why}"] if options else []


def require_paths(request: Request) -> None:
    spec = request.spec
    for option, path in [
        *([("--source", spec.source)] if spec.source else []),
        *(("--model", model) for model in spec.models),
        *(("--sample", file) for _, file in spec.samples),
    ]:
        if path in request.facts.missing:
            raise UsageError(f"{option}: {path} does not exist", hint="Check the path.")


def choose_limits(request: Request, memory_per_job: int) -> tuple[resources.Limits, str]:
    spec, facts = request.spec, request.facts
    limits = resources.limits_within(
        facts.cores, facts.free_memory, spec.jobs, spec.memory, memory_per_job
    )
    if limits.jobs == spec.jobs:
        return limits, "as asked"
    return limits, (
        f"what the cores and {human_size(limits.memory)} of memory allow, "
        f"at {human_size(memory_per_job)} for each"
    )


MODEL_FIELDS = (
    "models",
    "signature",
    "inputs",
    "outputs",
    "ops",
    "samples",
    "tolerance",
    "allow_model_code",
    "embed",
)
CUDA_FIELDS = ("cuda", "cudnn", "gpu_arch", "cuda_path", "cudnn_path")


def wants_cuda(spec: Spec) -> bool:
    return spec.cuda != "none" and bool(spec.given_options(*CUDA_FIELDS))
