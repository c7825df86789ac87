"""Driving Bazel: compile, link, add what the link lacks, and again until it lacks nothing."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from tfsmith.base import process, resources
from tfsmith.base.errors import TfsmithError
from tfsmith.bazel import driver, paths
from tfsmith.planning.plan import Plan
from tfsmith.planning.trimmed import MEMORY_PER_JOB
from tfsmith.provision.bazel import provision_bazel
from tfsmith.provision.context import Context
from tfsmith.provision.toolchain import Toolchain
from tfsmith.releases.engine import Release
from tfsmith.routes.engine.providers import Providers
from tfsmith.routes.engine.sizes import sizes_from_map
from tfsmith.routes.engine.units import Unit, fused_kernel_units, program_units
from tfsmith.routes.engine.workspace import Linking, Workspace
from tfsmith.spec import Spec

# The Go module links the archive, so that a Go program is one file.
_TARGET_OF = {"static": "static", "go": "static", "c": "shared", "cc": "cc"}
_SYMBOLS_SHOWN = 8

_BUILD_FLAGS = (
    # A sandbox would cost each compile thousands of links to headers.
    "--spawn_strategy=remote,local",
    "--experimental_remote_merkle_tree_cache",
)
# Linking again is quicker than writing the result to the disk cache.
_LINKS_NOT_KEPT = "--modify_execution_info=CppLink=+no-cache"
# Bazel does little here but wait for Clang, so its JVM need not compete for the cores.
_STARTUP_FLAGS = ("--host_jvm_args=-XX:TieredStopAtLevel=1",)

Bazel = Callable[[Sequence[str], str], Sequence[Path]]
"""Builds targets under a title, and returns their files."""


@dataclass(frozen=True)
class Built:
    files: tuple[Path, ...]
    """In folders named `bin`, `lib` and `embed`."""
    sizes: dict[str, int]
    tools: dict[str, str]


def compile_and_link(
    context: Context,
    spec: Spec,
    plan: Plan,
    workspace: Workspace,
    output_base: Path,
    providers: Providers,
    release: Release,
) -> Built:
    toolchain = workspace.toolchain
    eager = release.eager_exports if "go" in plan.want else ()
    products = ("tf-run", *sorted({_TARGET_OF[product] for product in plan.want}))
    products += ("embed",) * spec.embed
    linking = Linking(products, ("TF_*", *eager), plan.fully_static)
    fused, program = fused_kernel_units(), program_units(plan.target)
    providers.provide(eager)

    workspace.create()
    if not (spec.remote_cache or spec.remote_executor):
        spec = spec.model_copy(update={"bazel_flags": (_LINKS_NOT_KEPT, *spec.bazel_flags)})
    with bazel_for(context, spec, plan, workspace, output_base, MEMORY_PER_JOB) as bazel:
        title = "Compiling the runtime and the kernels"
        while True:
            library = [*fused, *providers.units()]
            workspace.describe(release.layout, library, program, linking)
            (probe,) = bazel(["//:probe"], title)
            exports, undefined = dynamic_symbols(toolchain, probe)
            if not undefined:
                break
            if not providers.provide(undefined):
                raise _unresolved(undefined)
            title = "Compiling what the kernels need"
        workspace.describe(release.layout, library, program, linking, exports)
        outputs = bazel(["//:bundle"], "Linking")
    link_map = next(path for path in outputs if path.suffix == ".map")
    return Built(
        files=tuple(path for path in outputs if path != link_map),
        sizes=_sizes(link_map, [*library, *program]),
        tools={"libstdc++": toolchain.gcc_folder.name, "glibc": toolchain.glibc},
    )


@contextmanager
def bazel_for(
    context: Context,
    spec: Spec,
    plan: Plan,
    workspace: Workspace,
    output_base: Path,
    memory_per_job: int,
) -> Iterator[Bazel]:
    # The disk cache keeps each object as it is made, so that a killed build loses none.
    objects = paths.plain_path(context, context.cache.folder("objects"))
    flags = [*_BUILD_FLAGS, f"--disk_cache={objects}", *spec.bazel_flags]
    with driver.session(
        context,
        provision_bazel(context, plan.tools["bazel"]),
        workspace.root,
        output_base,
        startup_flags=_STARTUP_FLAGS,
        limits=resources.limits(plan.jobs, spec.memory, memory_per_job),
        remote=driver.Remote(cache=spec.remote_cache, executor=spec.remote_executor),
    ) as bazel:
        yield lambda targets, title: bazel.build(targets, flags=flags, title=title).outputs


def dynamic_symbols(
    toolchain: Toolchain, library: Path, *, demangle: bool = True
) -> tuple[list[str], list[str]]:
    """What `library` exports, and what it needs that glibc does not have."""
    style = "--demangle" if demangle else "--no-demangle"
    symbols = process.run([toolchain.tool("llvm-nm"), "--dynamic", style, library]).stdout
    listing = [(line[17], line[19:]) for line in symbols.splitlines()]
    return (
        [name for kind, name in listing if kind not in "Uwv"],
        [name for kind, name in listing if kind == "U" and "@" not in name],
    )


def _sizes(link_map: Path, units: Sequence[Unit]) -> dict[str, int]:
    labels = {f"{unit.name}.o": unit.label for unit in units}
    return sizes_from_map(link_map.read_text(encoding="utf-8", errors="replace"), labels)


def _unresolved(symbols: Sequence[str]) -> TfsmithError:
    lines = "".join(f"\n  {symbol}" for symbol in symbols[:_SYMBOLS_SHOWN])
    return TfsmithError(
        f"the kernels need {len(symbols)} symbols that no portable file defines:{lines}",
        hint="Please report this with the list of the model's ops. "
        "Meanwhile, `tfsmith build --from wheel --want c` gives a full library.",
    )
