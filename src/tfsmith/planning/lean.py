"""Plans for the lean route."""

from packaging.version import Version

from tfsmith.base.versions import agree, nearest
from tfsmith.planning.ops import refuse_unknown_ops
from tfsmith.planning.plan import Blocker, Origin, Plan, Step
from tfsmith.planning.reading import Unreadable
from tfsmith.planning.request import (
    CUDA_FIELDS,
    Refusal,
    Request,
    choose_limits,
    listed,
    require_paths,
    unused,
    wants_cuda,
    without,
)
from tfsmith.planning.trimmed import ABOUT_A_MODEL, BAZEL, JAVA
from tfsmith.releases import find_release, parse_version
from tfsmith.releases.engine.lean import lean_releases
from tfsmith.releases.toolchains import CLANG, SYSROOTS
from tfsmith.spec import Spec

MEMORY_PER_JOB = 2_000_000_000

_CHOSEN = "only the kernels of --model and --ops are kept, and those that loading a model needs"
_LEFT_OUT = "jit_compile=True, LiteRT, DTensor, TensorRT, TPUs and the profiler are left out"


def plan_lean(request: Request) -> Plan:
    spec, want = request.spec, request.want
    _refuse_what_it_cannot_make(request)
    release, release_reason = _choose_release(request)
    require_paths(request)
    refuse_unknown_ops(spec, release)
    limits, jobs_reason = choose_limits(request, MEMORY_PER_JOB)
    tools = {"bazel": BAZEL, "compiler": f"clang {CLANG}"}
    reasons = {
        "route": request.route_reason,
        "tensorflow": release_reason,
        "bazel": "the one that the lean build's rules are written for",
        "compiler": "it compiles for every Linux target, against the target's own glibc",
        "jobs": jobs_reason,
    }
    if "wheel" in want:
        tools["python"], reasons["python"] = _choose_python(spec, release)
    if "java" in want:
        tools["java"], reasons["java"] = (
            JAVA,
            "it compiles the jar, which runs on Java 8 and later",
        )
    return Plan(
        tensorflow=release,
        route="lean",
        want=want,
        target=request.target,
        tools=tools,
        origins=dict.fromkeys(tools, Origin(kind="conda-forge")),
        jobs=limits.jobs,
        steps=_steps(request, limits.jobs),
        reasons=reasons,
        notes=(_LEFT_OUT, _CHOSEN) if spec.models or spec.ops else (_LEFT_OUT,),
        warnings=(
            *unused(spec, "the lean route brings its own tools", "compiler", "bazel"),
            *unused(spec, "it is for --want python", "package"),
            *unused(spec, "a lean build never has XLA", "no_xla"),
            *(() if "wheel" in want else unused(spec, "no wheel is wanted", "python")),
            *(() if spec.models else unused(spec, "no model was given", *ABOUT_A_MODEL)),
            *(["a whole lean build for Arm has not been run"] * (request.target.arch == "aarch64")),
        ),
        blockers=_blockers(request),
    )


def _refuse_what_it_cannot_make(request: Request) -> None:
    """Every fault at once, so that the commands offered are not refused in their turn."""
    spec, target = request.spec, request.target
    lacks, lean = [], spec
    if trimming := spec.given_options("fully_static", "embed"):
        lacks.append(f"{trimming[0]} (that is for a trimmed build's program)")
        lean = without(lean, "fully_static", "embed")
    if others := [each for each in spec.want if each in ("python", "savedmodel")]:
        lacks.append(f"--want {others[0]} (that is for a trimmed build's models)")
        lean = lean.with_changes(want=tuple(each for each in spec.want if each not in others))
    if spec.origin == "wheel":
        lacks.append("--from wheel")
        lean = without(lean, "origin")
    if wants_cuda(spec):
        lacks.append("CUDA")
        lean = without(lean, *CUDA_FIELDS)
    if target.os != "linux" or target.libc == "musl":
        lacks.append("macOS" if target.os != "linux" else "musl")
        lean = lean.with_changes(target=f"linux-{target.arch}")
    elif target.glibc and Version(target.glibc) < Version(SYSROOTS[0]):
        lacks.append(f"glibc {target.glibc} (the oldest is {SYSROOTS[0]})")
        lean = lean.with_changes(target=f"linux-{target.arch}", glibc=None)
    if spec.patches:
        lacks.append("--patch (give a patched checkout with --source)")
        lean = without(lean, "patches")
    if lacks:
        raise Refusal(f"a lean build cannot have {listed(lacks)}", lean, without(spec, "lean"))


def _choose_release(request: Request) -> tuple[str, str]:
    spec, asked = request.spec, request.spec.tf
    if not isinstance(request.facts.checkout, Unreadable) and (checkout := request.checkout()):
        asked = str(checkout.release.version)
        if asked in lean_releases():
            return asked, f"what {spec.source} says it is"
    if asked is None:
        return lean_releases()[-1], "the newest that the lean route supports"
    version = parse_version(asked)
    if matching := [each for each in lean_releases() if agree(each, str(version))]:
        return matching[-1], "as asked"
    raise Refusal(
        f"the lean route supports TensorFlow {listed(lean_releases())}, not {version}",
        spec.with_changes(tf=nearest(version, lean_releases()), source=None),
        without(spec, "lean"),
    )


def _choose_python(spec: Spec, version: str) -> tuple[str, str]:
    pythons = find_release(version).pythons
    if spec.python is None:
        return pythons[-1], f"the newest that {version} supports"
    series = ".".join(spec.python.split(".")[:2])
    if series in pythons:
        return series, "as asked"
    raise Refusal(
        f"TensorFlow {version} supports Python {listed(pythons)}, not {spec.python}",
        spec.with_changes(python=nearest(Version(series), pythons)),
    )


def _steps(request: Request, jobs: int) -> tuple[Step, ...]:
    use = "run the kept kernels" if request.spec.models or request.spec.ops else "train"
    proofs = [f"{use} with the wheel, and compare with official TensorFlow"] * (
        "wheel" in request.want
    )
    proofs += ["run a program linked to each library"] * (request.want != ("wheel",))
    return (
        Step(name="provision", description="Fetch the tools and the pinned sources."),
        Step(
            name="compile",
            command=("bazel", "build", f"--jobs={jobs}", *request.spec.bazel_flags),
            description="Each object is kept, for a build that was killed and for later ones.",
        ),
        Step(name="package", description=f"Lay out {listed(request.want)}."),
        Step(name="verify", description=f"In a fresh environment, {'; '.join(proofs)}."),
    )


def _blockers(request: Request) -> tuple[Blocker, ...]:
    if request.host.os == "linux":
        return ()
    fix = "Run the same command on Linux, or in a Linux container."
    return (Blocker(problem="the lean route builds on Linux only", fix=fix),)
