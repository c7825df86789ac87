"""The Bazel workspace: our fixed BUILD file, links to the sources, and the plan as data."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfsmith import native
from tfsmith.provision.toolchain import Toolchain
from tfsmith.releases.engine import Layout, Sources, expand_braces
from tfsmith.routes.engine import flags
from tfsmith.routes.engine.actions import Files
from tfsmith.routes.engine.header_groups import header_groups
from tfsmith.routes.engine.units import Unit

GENERATED = "generated"
"""The folder of the sources that the build itself writes."""

_BAZEL_FILES = Path(__file__).parent / "bazel"

# The folders whose headers a family of our own files includes, beside its own.
_USES = {
    "tf_run": ("model",),
    "kernels": ("forms", "threads"),
    "fusion": ("forms", "threads", "kernels", "recurrent", "stock"),
}

# glibc's static libpthread must be linked whole, because libstdc++ refers to it only weakly.
_FULLY_STATIC = ("-static", "-Wl,--whole-archive", "-lpthread", "-Wl,--no-whole-archive")
_TOOL_FILES = (
    f"{flags.LLVM}/bin/*",
    f"{flags.LLVM}/lib/*.so*",
    f"{flags.LLVM}/lib/clang/**",
    f"{flags.LIBRARIES}/lib/gcc/**",
    f"{flags.LIBRARIES}/*/include/**",
    f"{flags.LIBRARIES}/*/sysroot/usr/include/**",
    f"{flags.LIBRARIES}/*/lib/*.*",
    # Clang reaches lib64 as lib/../lib64, so a worker needs both.
    f"{flags.LIBRARIES}/*/sysroot/lib*/*",
    f"{flags.LIBRARIES}/*/sysroot/usr/lib*/*.*",
)


@dataclass(frozen=True)
class Linking:
    """How the units become libraries and a program."""

    products: tuple[str, ...]
    """Targets of BUILD.bazel."""
    export_patterns: tuple[str, ...]
    fully_static: bool = False


@dataclass(frozen=True)
class Workspace:
    root: Path
    tree: Path
    release: Sources
    toolchain: Toolchain
    remote_execution: bool = False

    def create(self, bazel: Path = _BAZEL_FILES, more: Mapping[str, Path] | None = None) -> None:
        """`bazel` has files that take the place of the usual ones. `more` are further links."""
        links = {
            **(more or {}),
            "tensorflow": self.tree / "tensorflow",
            "third_party": self.tree / "third_party",
            flags.LLVM: self.toolchain.llvm,
            flags.LIBRARIES: self.toolchain.libraries,
        }
        for name, destination in links.items():
            self.link(name, destination)
        files = {path.name: path for folder in (_BAZEL_FILES, bazel) for path in folder.iterdir()}
        for name, path in files.items():
            self.write(name, path.read_bytes())
        for name in native.sources("*/*.h", "*/*.c", "*/*.cc"):
            self.write(name, (native.INCLUDE_ROOT / name).read_text(encoding="utf-8"))
        # An environment's name holds the digest of its packages' hashes.
        pins = f"{self.toolchain.llvm.name}\n{self.toolchain.libraries.name}\n"
        self.write("toolchain/pins.txt", pins)

    def link(self, name: str, destination: Path) -> None:
        link = self.root / name
        link.parent.mkdir(parents=True, exist_ok=True)
        link.unlink(missing_ok=True)
        link.symlink_to(destination)

    def describe(
        self,
        layout: Layout,
        library: Sequence[Unit],
        program: Sequence[Unit],
        linking: Linking,
        exports: Sequence[str] = (),
    ) -> None:
        """Write `plan.bzl` and the units' files. `exports` is known once the probe has linked."""
        toolchain = self.toolchain
        for unit in (*library, *program):
            self.write(f"units/{unit.name}.cc", unit.text)
        self.write(
            "exports.lds", f"{{ global: {'; '.join(linking.export_patterns)}; local: *; }};\n"
        )
        shims = [name for pattern in layout.kernel_shims for name in expand_braces(pattern)]
        headers = {}
        for name, group in header_groups(self.tree, layout.kernel_headers).items():
            self.write(f"headers/{name}.sha256", group.digest)
            headers[name] = [f"headers/{name}.sha256", *(group.files * self.remote_execution)]
        plan = {
            "cxx": flags.driver(toolchain, cxx=True),
            "ar": flags.in_workspace(toolchain, str(toolchain.tool("llvm-ar"))),
            "objcopy": flags.in_workspace(toolchain, str(toolchain.tool("llvm-objcopy"))),
            "tool_files": _TOOL_FILES if self.remote_execution else (),
            "precompiled": layout.precompiled,
            "headers": [layout.precompiled, *layout.runtime_shims, *headers["runtime"]],
            "kernel_headers": [layout.selector, *shims, *headers["kernels"]],
            "precompiled_headers": {
                profile: flags.compiler(toolchain, self.release, profile)
                for profile in flags.PRECOMPILED
            },
            "units": {unit.name: self._rule(unit) for unit in (*library, *program)},
            "extras": sorted({x[1:] for unit in library for x in unit.reads if x[0] == ":"}),
            "objects": [unit.name for unit in library if not unit.lazy],
            "lazy_objects": [unit.name for unit in library if unit.lazy],
            "program_objects": [unit.name for unit in program],
            "program_flags": _FULLY_STATIC if linking.fully_static else (),
            # A C++ user can call what the C API never reaches, so then all of it must resolve.
            "probe_flags": [] if "cc" in linking.products else ["-Wl,--gc-sections"],
            "exports": exports,
            "products": linking.products,
        }
        self.write_plan(plan)

    def tools(self) -> Files:
        """See `tools` in BUILD.bazel."""
        return Files("tools", ["toolchain/pins.txt", *(_TOOL_FILES * self.remote_execution)])

    def write_plan(self, plan: Mapping[str, object]) -> None:
        # JSON's strings, lists and objects are valid Starlark.
        self.write("plan.bzl", f"PLAN = {json.dumps(plan, indent=1)}\n")

    def _rule(self, unit: Unit) -> dict[str, object]:
        top, family, *_ = unit.files[0].split("/")
        own_headers = (
            native.sources(*(f"{each}/*.h" for each in (family, *_USES.get(family, ()))))
            if top == "native" and family != "shims"
            else []
        )
        return {
            "compiler": flags.for_unit(self.toolchain, self.release, unit),
            "files": [
                *unit.files,
                *unit.reads,
                *own_headers,
                *([":kernel_headers"] if unit.selection else []),
            ],
            "header": flags.precompiled_header(unit),
            "message": f"Compiling {unit.label}",
        }

    def write(self, name: str, content: str | bytes) -> None:
        """Leaves an unchanged file alone, so that Bazel need not read it again."""
        path = self.root / name
        data = content.encode() if isinstance(content, str) else content
        if not path.exists() or path.read_bytes() != data:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(data)
