"""Driving Bazel through a lean build. Each stage is planned once the one before has run."""

import csv
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path

from tfsmith.base.errors import TfsmithError
from tfsmith.releases.engine import Runtime
from tfsmith.releases.engine.lean import Lean, Parts
from tfsmith.routes.engine import icu
from tfsmith.routes.engine.actions import Action
from tfsmith.routes.engine.compiling import Bazel, dynamic_symbols
from tfsmith.routes.engine.index import Index
from tfsmith.routes.engine.providers import Providers
from tfsmith.routes.engine.selection import Choice
from tfsmith.routes.engine.workspace import GENERATED, Workspace
from tfsmith.routes.lean import generated_ops
from tfsmith.routes.lean.compiles import Compiles, Object
from tfsmith.routes.lean.links import Links

BUILD_FILES = Path(__file__).parent / "bazel"

_PYTHON_SYMBOLS = ("Py", "_Py")
_SYMBOLS_SHOWN = 8


@dataclass(frozen=True)
class Built:
    files: Mapping[str, Path]
    """By name."""
    java_ops: Sequence[Path]
    """Sources for the jar."""
    compiler_seconds: int
    """The processor time that all the objects took, whenever each was compiled."""
    compiler_bytes: int
    """The most memory that one compiler used."""


class Building:
    def __init__(
        self,
        workspace: Workspace,
        release: Lean,
        parts: Parts,
        bazel: Bazel,
        launcher: Callable[[], Sequence[str]],
        chosen: tuple[Index, Choice] | None = None,
    ) -> None:
        """`launcher` gives what runs the target's programs here."""
        self._launcher = launcher
        self._choice = chosen[1] if chosen else None
        self._providers = Providers(chosen[0], Runtime(groups={}), chosen[1]) if chosen else None
        self._java_ops: list[Path] = []
        self._workspace = workspace
        self._release = release
        self._parts = parts
        self._bazel = bazel
        self._files: dict[str, Path] = {}

    def build(self, want: Collection[str]) -> Built:
        package = (self._workspace.tree / self._release.icu_data).read_bytes()
        self._workspace.write(f"{GENERATED}/icu.dat", icu.converters_of(package))
        if "wheel" in want:
            self._resolve("wheel", Links.wheel_library)
        if set(want) - {"wheel"}:
            self._libraries(want)
        reports = [_report(path) for name, path in self._files.items() if name.endswith(".csv")]
        return Built(
            self._files,
            self._java_ops,
            compiler_seconds=round(sum(seconds for seconds, _ in reports)),
            compiler_bytes=max(size for _, size in reports),
        )

    def stage(self, title: str, product: str, *steps: Callable[[Links], Action]) -> list[Path]:
        """Compile all that goes into `product`, and return the file that each step links."""
        compiles = Compiles(self._workspace, self._release, self._parts, self._choice)
        objects = [
            each
            for name, part in self._parts.parts.items()
            if part.goes_into(product)
            for each in compiles.objects(name, part)
        ]
        links = Links(self._workspace, self._release, objects)
        wanted = [step(links) for step in steps]
        self.run(title, compiles, objects, links.actions, wanted)
        return [self._files[action.outs[0]] for action in wanted]

    def run(
        self,
        title: str,
        compiles: Compiles,
        objects: Sequence[Object],
        links: Sequence[Action] = (),
        wanted: Sequence[Action] = (),
    ) -> None:
        compiled = [each.action for each in objects]
        actions = [*compiles.precompiled_headers(), *compiled, *links]
        groups = [self._workspace.tools(), *compiles.file_groups()]
        self._workspace.write_plan(
            {"files": list(map(asdict, groups)), "actions": list(map(vars, actions))}
        )
        outputs = self._bazel([f"//{action.label}" for action in (*compiled, *wanted)], title)
        self._files |= {path.name: path for path in outputs}

    def _libraries(self, want: Collection[str]) -> None:
        launcher = self._launcher()
        if self._choice:  # A generator that lacks kernels' symbols would not start.
            self._resolve("generator", Links.generator_probe)
        generator = self.stage("Compiling TensorFlow", "generator", Links.cc_ops_generator)
        generated_ops.write_cxx([*launcher, *generator], self._release, self._workspace)
        if "java" in want:
            title = "Compiling the Java generator"
            generator = self.stage(title, "java-generator", Links.java_ops_generator)
            self._java_ops = generated_ops.write_java([*launcher, *generator], self._workspace)
            self.stage("Compiling the Java bindings", "java", Links.jni_library)
        if {"c", "static", "go"} & set(want):
            exports = self._exports(Links.c_library)
            if {"static", "go"} & set(want):
                self.stage("Archiving", "libraries", lambda links: links.c_archive(exports))
        if "cc" in want:
            cxx_exports = self._exports(Links.cc_exports)
            self.stage("Archiving", "libraries", lambda links: links.cc_archive(cxx_exports))

    def _exports(self, step: Callable[[Links], Action]) -> list[str]:
        (library,) = self.stage("Compiling the libraries", "libraries", step)
        return dynamic_symbols(self._workspace.toolchain, library, demangle=False)[0]

    def _resolve(self, product: str, step: Callable[[Links], Action]) -> None:
        """Link, add the files that chosen kernels call into, and again until nothing is lacking."""
        title = "Compiling TensorFlow"
        while True:
            (library,) = self.stage(title, product, step)
            undefined = dynamic_symbols(self._workspace.toolchain, library)[1]
            missing = [name for name in undefined if not name.startswith(_PYTHON_SYMBOLS)]
            if not (missing and self._providers and self._providers.provide(missing)):
                break
            title = "Compiling what the kernels need"
        if missing:
            lines = "".join(f"\n  {symbol}" for symbol in missing[:_SYMBOLS_SHOWN])
            raise TfsmithError(
                f"{len(missing)} symbols are in none of the files that a lean build compiles:"
                + lines,
                hint="If your --source adds a file, #include it from one that TensorFlow has.",
            )


def _report(path: Path) -> tuple[float, int]:
    """Clang's columns: program, output, microseconds in all and in user mode, and KiB."""
    *_, (_, _, microseconds, _, kibibytes) = csv.reader(path.read_text("utf-8").splitlines())
    return int(microseconds) / 1e6, int(kibibytes) * 1024
