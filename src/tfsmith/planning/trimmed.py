"""Plans for the trimmed route."""

from packaging.version import Version

from tfsmith.base.errors import UsageError
from tfsmith.base.versions import agree, nearest
from tfsmith.planning.ops import refuse_unknown_ops
from tfsmith.planning.plan import Blocker, Origin, Plan, Step
from tfsmith.planning.reading import Unreadable
from tfsmith.planning.request import (
    CUDA_FIELDS,
    MODEL_FIELDS,
    Refusal,
    Request,
    choose_limits,
    listed,
    require_paths,
    unused,
    wants_cuda,
    without,
)
from tfsmith.releases import parse_version
from tfsmith.releases.engine import supported_releases
from tfsmith.releases.toolchains import CLANG, SYSROOTS
from tfsmith.spec import Product, Spec

MEMORY_PER_JOB = 1_500_000_000
BAZEL = "6.5.0"
PYTHON = "3.11"
JAVA = "11"

_PRODUCTS: tuple[Product, ...] = ("static", "c", "cc", "go", "java", "python", "savedmodel")


class OtherReleaseNeeded(Refusal):
    """The route lacks the release that was asked for. The offer is of one that it has."""


def plan_trimmed(request: Request) -> Plan:
    spec, target = request.spec, request.target
    if "python" in spec.want and not spec.models:
        raise UsageError(
            "--want python packs models with their runtime, and no model was given",
            hint="Add --model PATH. For the tensorflow package itself, use --want wheel.",
        )
    if "savedmodel" in spec.want and not spec.models:
        raise UsageError(
            "--want savedmodel writes each model as a SavedModel, and no model was given",
            hint="Add --model PATH.",
        )
    if spec.embed and not spec.models:
        raise UsageError(
            "--embed puts models inside programs, and no model was given", hint="Add --model PATH."
        )
    _refuse_what_it_cannot_make(request)
    release, release_reason = _choose_release(request)
    require_paths(request)
    refuse_unknown_ops(spec, release)
    limits, jobs_reason = choose_limits(request, MEMORY_PER_JOB)
    musl = target.libc == "musl"
    want = _want_on_musl(request) if musl else request.want
    if want == ("savedmodel",):  # Alone, it brings a library that opens it.
        want = ("static" if musl else "c", *want)
    tools = {"bazel": BAZEL, "compiler": f"clang {CLANG}", "python": PYTHON}
    reasons = {
        "route": request.route_reason,
        "tensorflow": release_reason,
        "bazel": "the one that the trimmed build's rules are written for",
        "compiler": "it compiles for every Linux target, against the target's own glibc",
        "python": "it runs official TensorFlow, which reads models and gives the outputs to match",
        "jobs": jobs_reason,
    }
    if "java" in want:
        tools["java"], reasons["java"] = JAVA, "it compiles the jar, which runs on Java 8 and later"
    if musl:
        reasons["fully_static"] = f"{target.name} has no glibc, so programs carry their own"
    return Plan(
        tensorflow=release,
        route="trimmed",
        want=want,
        target=target,
        fully_static=spec.fully_static or musl,
        tools=tools,
        origins=dict.fromkeys(tools, Origin(kind="conda-forge")),
        jobs=limits.jobs,
        steps=_steps(spec, limits.jobs),
        reasons=reasons,
        warnings=(
            *unused(spec, "the trimmed route brings its own tools", "python", "compiler", "bazel"),
            *unused(spec, "a trimmed runtime never has XLA", "no_xla"),
            *(() if "python" in want else unused(spec, "it is for --want python", "package")),
            *(() if spec.models else unused(spec, "no model was given", *ABOUT_A_MODEL)),
        ),
        blockers=_blockers(request),
    )


ABOUT_A_MODEL = ("signature", "inputs", "outputs", "samples", "allow_model_code")


def _refuse_what_it_cannot_make(request: Request) -> None:
    """Every fault at once, so that the commands offered are not refused in their turn."""
    spec, target = request.spec, request.target
    lacks, trimmed = [], spec
    if "wheel" in request.want:
        lacks.append("a wheel")
        alike = ("python" if p == "wheel" and spec.models else p for p in request.want)
        trimmed = trimmed.with_changes(
            want=tuple(dict.fromkeys(p for p in alike if p in _PRODUCTS))
        )
    if wants_cuda(spec):
        lacks.append("CUDA")
        trimmed = without(trimmed, *CUDA_FIELDS)
    if target.os != "linux":
        lacks.append("macOS")
        trimmed = trimmed.with_changes(target=f"linux-{target.arch}")
    if spec.patches:
        lacks.append("--patch (give a patched checkout with --source)")
        trimmed = without(trimmed, "patches")
    if target.glibc and Version(target.glibc) < Version(SYSROOTS[0]) and not spec.fully_static:
        lacks.append(f"glibc {target.glibc} (the oldest is {SYSROOTS[0]})")
        trimmed = trimmed.with_changes(fully_static=True)
        raise Refusal(f"the trimmed route cannot build for {listed(lacks)}", _on_offer(trimmed))
    if not lacks:
        return
    only_trimmed = ("static", "python", "savedmodel")
    shared = tuple(product for product in request.want if product not in only_trimmed) or ("c",)
    full = without(spec, *MODEL_FIELDS, "fully_static").with_changes(want=shared)
    offers = [full, _on_offer(trimmed)]
    if lacks == ["a wheel"] and spec.models and target.libc != "musl":
        raise Refusal(
            "--want wheel is the whole tensorflow package, which a model does not trim. "
            "--want python makes a small wheel that runs the model, and --lean the tensorflow "
            "package for the CPU",
            *(offers[-1], spec.with_changes(lean=True), full),
        )
    if lacks == ["macOS"]:
        offers.insert(0, full.with_changes(origin="wheel"))
    raise Refusal(
        f"this is a trimmed build ({request.route_reason}), which cannot have {listed(lacks)}",
        *(offers[-1:] if target.libc == "musl" else offers),
    )


def _on_offer(spec: Spec) -> Spec:
    """`spec` with a release that the route has. If nothing else trims it, a static library does."""
    if not (spec.models or spec.ops or spec.fully_static or "static" in spec.want):
        spec = spec.with_changes(want=("static", *spec.want))
    if spec.tf is None or _matching(spec.tf):
        return spec
    return spec.with_changes(tf=nearest(parse_version(spec.tf), supported_releases()))


def _matching(asked: str) -> list[str]:
    return [
        release for release in supported_releases() if agree(release, str(parse_version(asked)))
    ]


def _choose_release(request: Request) -> tuple[str, str]:
    spec = request.spec
    # A tree with no configure.py may still hold all that this route compiles.
    if not isinstance(request.facts.checkout, Unreadable) and (checkout := request.checkout()):
        version = str(checkout.release.version)
        if version in supported_releases():
            return version, f"what {spec.source} says it is"
        spec = spec.with_changes(tf=version, source=None)
    if spec.tf is None:
        return supported_releases()[-1], "the newest that the trimmed route supports"
    if matching := _matching(spec.tf):
        return matching[-1], "as asked"
    offer = _on_offer(spec)
    raise OtherReleaseNeeded(
        f"the trimmed route supports TensorFlow {listed(supported_releases())}, "
        f"not {parse_version(spec.tf)}",
        offer,
    )


def _want_on_musl(request: Request) -> tuple[Product, ...]:
    spec = request.spec
    if (shared := {"c", "java", "python"}) & set(spec.want):
        want = tuple(dict.fromkeys("static" if p in shared else p for p in spec.want))
        raise Refusal(
            f"libtensorflow.so needs glibc, and {request.target.name} has musl",
            spec.with_changes(want=want),
        )
    return spec.want or ("static",)


def _steps(spec: Spec, jobs: int) -> tuple[Step, ...]:
    if spec.models:
        kernels = "the kernels that the models use" + (", and those of --ops" if spec.ops else "")
    else:
        kernels = "the kernels of --ops" if spec.ops else "every portable kernel"
    models = Step(name="models", description="Freeze and optimise each model, and list its ops.")
    return (
        *([models] if spec.models else []),
        Step(name="provision", description="Fetch the tools and the pinned sources."),
        Step(name="trim", description=f"Write a Bazel workspace for the runtime and {kernels}."),
        Step(
            name="compile",
            command=("bazel", "build", f"--jobs={jobs}", *spec.bazel_flags, "//:bundle"),
            description="The runtime is compiled once for a target, and kept for later models.",
        ),
        Step(name="package", description="Lay out libraries, headers, models and build files."),
        Step(name="verify", description="Run each model, and a program linked to each library."),
    )


def _blockers(request: Request) -> tuple[Blocker, ...]:
    if request.host.os == "linux":
        return ()
    return (
        Blocker(
            problem="the trimmed route builds on Linux only",
            fix="Run the same command on Linux, or in a Linux container.",
        ),
    )
