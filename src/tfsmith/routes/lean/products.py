"""A lean bundle's files, kept in the cache by all that decides them."""

import json
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import astuple
from functools import partial
from pathlib import Path

from tfsmith.base.digests import cache_key, code_digest
from tfsmith.base.errors import TfsmithError, UsageError
from tfsmith.models.official import releases
from tfsmith.planning.lean import MEMORY_PER_JOB
from tfsmith.planning.plan import Plan
from tfsmith.provision.conda import conda_environment
from tfsmith.provision.context import Context
from tfsmith.provision.qemu import launcher
from tfsmith.provision.toolchain import Toolchain, clang_toolchain
from tfsmith.releases.engine import load_release
from tfsmith.releases.engine.lean import Lean, load_lean, load_parts
from tfsmith.routes.engine import headers, licences
from tfsmith.routes.engine.compiling import bazel_for
from tfsmith.routes.engine.dtypes import BY_NUMBER
from tfsmith.routes.engine.library import FACTS, check_disk
from tfsmith.routes.engine.origin import Origin
from tfsmith.routes.engine.tree import prepare_tree, tree_key
from tfsmith.routes.engine.workspace import GENERATED, Workspace
from tfsmith.routes.lean.building import BUILD_FILES, Building, Built
from tfsmith.routes.lean.links import WHEEL_LIBRARY
from tfsmith.routes.lean.selection import Wanted, choose, kernel_index
from tfsmith.routes.lean.wheel import write_wheel
from tfsmith.sdk.java import jar as java
from tfsmith.spec import Spec

# What a build adds to the cache, rounded up: the first one brings the tools and sources too.
_FIRST_BUILD_BYTES = 8 * 10**9
_LATER_BUILD_BYTES = 2 * 10**9
_COMPILE_ERROR = re.compile(r"tensorflow/\S+:\d+:\d+: (?:fatal )?error: .*")
# The Go module links the archive, so that a Go program is one file.
_FILE_OF = {
    "c": "lib/libtensorflow.so",
    "static": "lib/libtensorflow.a",
    "go": "lib/libtensorflow.a",
    "cc": "lib/libtensorflow_cc.a",
    "java": "java/libtensorflow_jni.so",
}


def build_products(
    context: Context, spec: Spec, plan: Plan, origin: Origin, wanted: Wanted | None
) -> Path:
    """A folder with `FACTS`, and the files in `bundle`."""
    release = load_lean(plan.tensorflow)
    tree = tree_key(release, origin)
    check_disk(
        context, _LATER_BUILD_BYTES if context.cache.has("trees", tree) else _FIRST_BUILD_BYTES
    )
    toolchain = clang_toolchain(context, plan.target)
    key = cache_key(
        tree,
        code_digest(__name__),
        (toolchain.llvm.name, toolchain.libraries.name, plan.target.cpu, plan.tools),
        (sorted(plan.want), spec.bazel_flags, wanted and astuple(wanted)),
    )
    return context.cache.entry(
        "libraries",
        key,
        lambda folder: _fill(context, spec, plan, origin, wanted, toolchain, folder),
    )


def _fill(
    context: Context,
    spec: Spec,
    plan: Plan,
    origin: Origin,
    wanted: Wanted | None,
    toolchain: Toolchain,
    folder: Path,
) -> None:
    release = load_lean(plan.tensorflow)
    name = f"{plan.tensorflow}-lean-{plan.target.arch}-{toolchain.glibc}"
    root = context.cache.folder("workspaces") / name
    tree = prepare_tree(context, release, origin)
    workspace = Workspace(root / "src", tree, release, toolchain, bool(spec.remote_executor))
    chosen = None
    if wanted:
        index = kernel_index(context, tree, plan.tensorflow, toolchain)
        selector = load_release(plan.tensorflow).layout.selector
        chosen = index, choose(index, release, wanted, selector)
    parts, runner = load_parts(plan.tensorflow), partial(launcher, context, plan.target)
    with context.cache.lock(f"workspace-{name}"):
        workspace.create(BUILD_FILES, header_links(context, plan))
        with (
            _blaming_the_patch(origin),
            bazel_for(context, spec, plan, workspace, root / "out", MEMORY_PER_JOB) as bazel,
        ):
            built = Building(workspace, release, parts, bazel, runner, chosen).build(plan.want)
        with context.reporter.task("Packaging"):
            _lay_out(context, plan, release, workspace, built, folder / "bundle")
    facts: dict[str, object] = {
        "tools": plan.tools | {"libstdc++": toolchain.gcc_folder.name, "glibc": toolchain.glibc},
        "compiling": {"seconds": built.compiler_seconds, "largest_process": built.compiler_bytes},
    }
    if wanted and chosen:
        facts["ops"] = sorted(chosen[1].ops)
        facts["dtypes"] = [BY_NUMBER[each].name for each in wanted.types if each in BY_NUMBER]
    if "wheel" in plan.want:
        facts["generated_python"] = f"the official wheel of {plan.tensorflow}"
    (folder / FACTS).write_text(json.dumps(facts), encoding="utf-8")


@contextmanager
def _blaming_the_patch(origin: Origin) -> Iterator[None]:
    """Any other error has every object in the cache checked first, which takes minutes."""
    try:
        yield
    except TfsmithError as error:
        if not (origin.own and (found := _COMPILE_ERROR.search(error.message))):
            raise
        log = (error.hint or "").rpartition("\n")[2]
        raise UsageError(
            f"--source does not compile: {found[0]}",
            hint=f"Mend that, and build again. What did compile is kept.\n{log}",
        ) from error


def header_links(context: Context, plan: Plan) -> dict[str, Path]:
    """The headers of the interpreters that the bindings are for, by their workspace name."""
    links = {}
    if python := plan.tools.get("python"):
        prefix = conda_environment(context, f"python-{python}", [f"python={python}"])
        links["python"] = prefix / f"include/python{python}"
    if version := plan.tools.get("java"):
        links["jni"] = java.jdk(context, version) / "include"
    return links


def _lay_out(
    context: Context,
    plan: Plan,
    release: Lean,
    workspace: Workspace,
    built: Built,
    bundle: Path,
) -> None:
    tree, files = workspace.tree, built.files
    licences.install(tree, release, workspace.toolchain, False, bundle / "licenses")
    for name in {_FILE_OF[product] for product in plan.want if product in _FILE_OF}:
        copy = bundle / name
        copy.parent.mkdir(exist_ok=True)
        shutil.copyfile(files[copy.name], copy)
        copy.chmod(0o644 if copy.suffix == ".a" else 0o755)
    if (bundle / "lib").is_dir():
        public = release.public_headers(plan.want)
        headers.install([tree, workspace.root / GENERATED], release, public, bundle / "include")
    if "java" in plan.want:
        home = java.jdk(context, plan.tools["java"])
        java.write_jar(home, tree, bundle / "java/libtensorflow.jar", built.java_ops)
    if "wheel" in plan.want:
        official = releases().runtime.interpreter(context)
        write_wheel(plan, release, workspace, files[WHEEL_LIBRARY], official, bundle / "wheel")
