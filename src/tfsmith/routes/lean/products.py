"""A lean bundle's files, kept in the cache by all that decides them."""

import json
import shutil
from collections.abc import Mapping
from pathlib import Path

from tfsmith.base.digests import cache_key, code_digest
from tfsmith.models.official import releases
from tfsmith.planning.lean import MEMORY_PER_JOB
from tfsmith.planning.plan import Plan
from tfsmith.provision.conda import conda_environment
from tfsmith.provision.context import Context
from tfsmith.provision.toolchain import Toolchain, clang_toolchain
from tfsmith.releases.engine.lean import Lean, load_lean, load_parts
from tfsmith.routes.engine import headers, licences
from tfsmith.routes.engine.compiling import bazel_for
from tfsmith.routes.engine.library import FACTS, check_disk
from tfsmith.routes.engine.origin import Origin
from tfsmith.routes.engine.tree import prepare_tree, tree_key
from tfsmith.routes.engine.workspace import GENERATED, Workspace
from tfsmith.routes.lean.building import BUILD_FILES, Building
from tfsmith.routes.lean.links import WHEEL_LIBRARY
from tfsmith.routes.lean.wheel import write_wheel
from tfsmith.sdk.java import jar as java
from tfsmith.spec import Spec

# What a build adds to the cache, rounded up: the first one brings the tools and sources too.
_FIRST_BUILD_BYTES = 8 * 10**9
_LATER_BUILD_BYTES = 2 * 10**9
# The Go module links the archive, so that a Go program is one file.
_FILE_OF = {
    "c": "lib/libtensorflow.so",
    "static": "lib/libtensorflow.a",
    "go": "lib/libtensorflow.a",
    "cc": "lib/libtensorflow_cc.a",
    "java": "java/libtensorflow_jni.so",
}


def build_products(context: Context, spec: Spec, plan: Plan, origin: Origin) -> Path:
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
        (sorted(plan.want), spec.bazel_flags),
    )
    return context.cache.entry(
        "libraries", key, lambda folder: _fill(context, spec, plan, origin, toolchain, folder)
    )


def _fill(
    context: Context, spec: Spec, plan: Plan, origin: Origin, toolchain: Toolchain, folder: Path
) -> None:
    release = load_lean(plan.tensorflow)
    name = f"{plan.tensorflow}-lean-{plan.target.arch}-{toolchain.glibc}"
    root = context.cache.folder("workspaces") / name
    tree = prepare_tree(context, release, origin)
    workspace = Workspace(root / "src", tree, release, toolchain, bool(spec.remote_executor))
    with context.cache.lock(f"workspace-{name}"):
        workspace.create(BUILD_FILES, header_links(context, plan))
        with bazel_for(context, spec, plan, workspace, root / "out", MEMORY_PER_JOB) as bazel:
            built = Building(workspace, release, load_parts(plan.tensorflow), bazel).build(
                plan.want
            )
        with context.reporter.task("Packaging"):
            _lay_out(context, plan, release, workspace, built.files, folder / "bundle")
    facts: dict[str, object] = {
        "tools": plan.tools | {"libstdc++": toolchain.gcc_folder.name, "glibc": toolchain.glibc},
        "compiling": {"seconds": built.compiler_seconds, "largest_process": built.compiler_bytes},
    }
    if "wheel" in plan.want:
        facts["generated_python"] = f"the official wheel of {plan.tensorflow}"
    (folder / FACTS).write_text(json.dumps(facts), encoding="utf-8")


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
    files: Mapping[str, Path],
    bundle: Path,
) -> None:
    tree = workspace.tree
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
        java.write_jar(home, tree, bundle / "java/libtensorflow.jar")
    if "wheel" in plan.want:
        official = releases().runtime.interpreter(context)
        write_wheel(plan, release, workspace, files[WHEEL_LIBRARY], official, bundle / "wheel")
