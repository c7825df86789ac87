"""The libraries and `tf-run` for a set of ops, kept in the cache by all that decides them."""

import json
import shutil
from dataclasses import dataclass
from pathlib import Path

from tfsmith.base.digests import cache_key, code_digest
from tfsmith.base.errors import UsageError
from tfsmith.base.text import human_size
from tfsmith.planning.plan import Plan
from tfsmith.provision.context import Context
from tfsmith.provision.toolchain import Toolchain, clang_toolchain
from tfsmith.releases.engine import Release, load_runtime
from tfsmith.routes.engine import headers, licences
from tfsmith.routes.engine.compiling import compile_and_link
from tfsmith.routes.engine.dtypes import BY_NUMBER
from tfsmith.routes.engine.extras import Extras
from tfsmith.routes.engine.index import load_index
from tfsmith.routes.engine.origin import Origin
from tfsmith.routes.engine.providers import Providers
from tfsmith.routes.engine.selection import Catalogue, Need
from tfsmith.routes.engine.tree import prepare_tree, tree_key
from tfsmith.routes.engine.workspace import Workspace
from tfsmith.spec import Spec

FACTS = "facts.json"
"""What the manifest says of the library."""


@dataclass(frozen=True)
class Contents:
    """What a trimmed library is to hold."""

    release: Release
    origin: Origin
    needs: tuple[Need, ...]
    types: frozenset[int]
    portable: bool
    """Hold every portable kernel, not only those of `needs`."""


def build_library(context: Context, spec: Spec, plan: Plan, contents: Contents) -> Path:
    """A folder with `FACTS`, and in `bundle` the files that do not depend on a model's weights."""
    toolchain = clang_toolchain(context, plan.target)
    key = cache_key(
        tree_key(contents.release, contents.origin),
        code_digest(__name__),
        sorted({json.dumps([x.op, x.types, x.encoding], sort_keys=True) for x in contents.needs}),
        (sorted(contents.types), contents.portable),
        (toolchain.llvm.name, toolchain.libraries.name, plan.target.cpu, plan.fully_static),
        (sorted(plan.want), spec.embed, spec.bazel_flags),
    )
    return context.cache.entry(
        "libraries", key, lambda folder: _fill(context, spec, plan, contents, toolchain, folder)
    )


def _fill(
    context: Context, spec: Spec, plan: Plan, contents: Contents, toolchain: Toolchain, folder: Path
) -> None:
    release = contents.release
    tree = prepare_tree(context, release, contents.origin)
    index = load_index(context, tree, release, toolchain)
    catalogue = Catalogue(index, release)
    needs = [*contents.needs, *(catalogue.portable_needs() if contents.portable else ())]
    choice = catalogue.choose(needs, contents.types)

    # One workspace for a release and target, so that later models find the runtime built.
    name = f"{plan.tensorflow}-{plan.target.arch}-{toolchain.glibc}"
    root = context.cache.folder("workspaces") / name
    workspace = Workspace(root / "src", tree, release, toolchain, bool(spec.remote_executor))
    extras = Extras(context, plan.tensorflow, choice.all_extras)
    providers = Providers(index, load_runtime(plan.tensorflow), choice, extras.units())
    bundle = folder / "bundle"
    with context.cache.lock(f"workspace-{name}"):
        extras.add_to(workspace)
        built = compile_and_link(context, spec, plan, workspace, root / "out", providers, release)
        for path in built.files:
            copy = bundle / path.parent.name / path.name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(path, copy)
            copy.chmod(0o644 if copy.suffix == ".a" else 0o755)
    headers.install([tree], release, release.public_headers(plan.want), bundle / "include")
    licences.install(tree, release, toolchain, plan.fully_static, bundle / "licenses")
    extras.install_licences(bundle / "licenses")
    facts = {
        "extras": sorted(extras.folders),
        "tools": plan.tools | built.tools,
        "target": {"fully_static": plan.fully_static},
        "ops": sorted(choice.ops),
        "dtypes": [BY_NUMBER[each].name for each in sorted(choice.types) if each in BY_NUMBER],
        "sizes": built.sizes,
    }
    (folder / FACTS).write_text(json.dumps(facts), encoding="utf-8")


def check_disk(context: Context, needed: int) -> None:
    free = shutil.disk_usage(context.cache.folder("trees")).free
    if free < needed:
        raise UsageError(
            f"the disk of the cache, {context.cache.root}, has {human_size(free)} free, "
            f"and this build needs {human_size(needed)}",
            hint="Free some space, or set TFSMITH_CACHE to a folder on a larger disk.",
        )
