"""The actions that compile a release's parts."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from tfsmith.base.digests import cache_key
from tfsmith.provision.toolchain import Toolchain
from tfsmith.releases.engine.lean import Batch, Lean, Part, Parts, Profile
from tfsmith.routes.engine import flags
from tfsmith.routes.engine.actions import BIN, Action, Files
from tfsmith.routes.engine.includes import Includes, Reach
from tfsmith.routes.engine.selection import Choice
from tfsmith.routes.engine.units import Selection, unit_text
from tfsmith.routes.engine.workspace import GENERATED, Workspace

# Symbols are visible, because custom ops link to them. A version script then picks the public ones.
_COMMON = ("-fPIC", "-ffunction-sections", "-fdata-sections", "-fno-unique-section-names")
_CXX = ("-std=c++17", "-fvisibility-inlines-hidden", "-fclang-abi-compat=17")
# Clang's heap is large and short-lived, and huge pages save most of its page faults.
_ENV = {"GLIBC_TUNABLES": "glibc.malloc.hugetlb=1"}


@dataclass(frozen=True)
class Object:
    part: Part
    for_cpu_level: bool
    for_python: bool
    files: tuple[str, ...]
    action: Action
    """Writes the object, and then Clang's report of its time and memory."""


class Compiles:
    def __init__(
        self, workspace: Workspace, release: Lean, parts: Parts, choice: Choice | None = None
    ) -> None:
        """With a `choice`, only its kernels are compiled, each file by itself."""
        self._choice = choice
        self._workspace = workspace
        self._toolchain: Toolchain = workspace.toolchain
        self._release = release
        self._profiles = parts.profiles
        has_onednn = self._toolchain.target.arch == parts.onednn.arch
        self._onednn_flags = parts.onednn.flags * has_onednn
        self._includes = Includes(workspace.root, release)
        self._precompiled: dict[str, tuple[Action, Reach]] = {}

    def objects(self, name: str, part: Part) -> list[Object]:
        choice = self._choice
        if part.onednn and (choice or not self._onednn_flags):
            return []
        if part.selective and not choice:
            return []
        if not (part.kernels and choice):
            return [self._object(name, part, batch) for batch in part.batches]
        singles = (Batch(files=file) for batch in part.batches for file in batch.files.split())
        return [
            self._object(
                name, part, each, Selection(tuple(sorted(kept)), choice.types, choice.selector)
            )
            for each in singles
            if (kept := choice.registrations.get(*part.paths(each))) is not None
        ]

    def precompiled_headers(self) -> list[Action]:
        """Those that the objects so far need."""
        return [action for action, _ in self._precompiled.values()]

    def file_groups(self) -> list[Files]:
        groups = [
            Files(
                f"library-{name}", [f"third_party/{name}/**"], ["**/*.cc", "**/*.cpp", "**/*.dat"]
            )
            for name in self._release.third_party
        ]
        return [*groups, *(Files(f"{name}-headers", [f"{name}/**"]) for name in ("python", "jni"))]

    def _object(
        self, label: str, part: Part, batch: Batch, selection: Selection | None = None
    ) -> Object:
        profile, files = self._profiles[part.profile], part.paths(batch)
        text = unit_text(files, batch.rename.split(), selection)
        name = f"{Path(files[0]).stem}-{cache_key(text, part.profile)[:8]}"
        source = f"units/{name}.cc"
        self._workspace.write(source, text)
        reach = self._includes.reach([*files, selection.selector] if selection else files)
        ours = files[0].startswith("native/")
        argv = [*self._compiler(profile, reach, ours=ours), *part.flags]
        inputs = {source, *files, *part.reads, *reach.files}
        if profile.precompiled and not ours:
            header, covered = self._precompiled_header(part.profile, profile.precompiled)
            reach = Reach(reach.files, reach.libraries | covered.libraries)
            argv = [*self._compiler(profile, reach), *part.flags, "-include-pch", header.output]
            inputs |= {header.label, *covered.files}
        if self._onednn_flags and (part.onednn or batch.onednn):
            argv += self._onednn_flags
            reach = Reach(reach.files, reach.libraries | {"onednn"})
        outs = [f"objects/{name}.o", f"objects/{name}.csv"]
        argv += ["-c", source, "-o", f"{BIN}/{outs[0]}", f"-fproc-stat-report={BIN}/{outs[1]}"]
        sources = self._inputs(profile, inputs, reach)
        message = f"Compiling {label}: {Path(files[0]).stem}"
        action = Action(name, argv, sources, outs, message, "CppCompile", _ENV)
        return Object(part, profile.cpu_level, profile.headers == "python", files, action)

    def _precompiled_header(self, name: str, header: str) -> tuple[Action, Reach]:
        if name not in self._precompiled:
            profile, reach = self._profiles[name], self._includes.reach([header])
            argv = [*self._compiler(profile, reach), "-x", "c++-header", header]
            argv += ["-o", f"{BIN}/{name}.pch", *flags.PRECOMPILING]
            sources = self._inputs(profile, reach.files, reach)
            action = Action(
                f"{name}-pch", argv, sources, [f"{name}.pch"], "Precompiling headers", "CppCompile"
            )
            self._precompiled[name] = action, reach
        return self._precompiled[name]

    def _inputs(self, profile: Profile, files: Iterable[str], reach: Reach) -> list[str]:
        libraries = [f":library-{name}" for name in sorted(reach.libraries)]
        bindings = [f":{profile.headers}-headers"] if profile.headers else []
        return [":tools", *libraries, *bindings, *sorted(files)]

    def _compiler(self, profile: Profile, reach: Reach, *, ours: bool = False) -> list[str]:
        release, target = self._release, self._toolchain.target
        cxx = profile.language == "c++"
        defines: Sequence[str] = (*release.defines, *release.kernel_defines.get(target.arch, ()))
        folders = [
            folder
            for folder in release.include_folders
            if self._includes.library_of(folder) in reach.libraries
        ]
        if any(file.startswith(f"{GENERATED}/") for file in reach.files):
            folders.append(GENERATED)
        bindings = [profile.headers] if profile.headers else []
        command = [
            *flags.driver(self._toolchain, cxx=cxx),
            *_COMMON,
            *flags.REPRODUCIBLE,
            *(_CXX if cxx else ("-x", "c")),
            *profile.flags,
            *([f"-march={target.cpu}"] if profile.cpu_level else ()),
            *(f"-D{name}" for name in ("NDEBUG", *defines)),
            *(f"-I{each}" for each in (".", *folders, *bindings)),
            "-w",
        ]
        return flags.with_warnings(command) if ours else command
