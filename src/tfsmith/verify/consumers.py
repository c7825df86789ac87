"""Real programs, built against the bundle as its user would build them, and run."""

import os
import shlex
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.errors import TfsmithError
from tfsmith.binaries.exports import needed
from tfsmith.bundle.manifest import Check, Manifest
from tfsmith.diagnose import explain_failure
from tfsmith.models.compare import compare, tolerance_for
from tfsmith.sdk import embedding
from tfsmith.sdk.linkage import Libraries
from tfsmith.sdk.starter.projects import Language, builds_graphs, languages, write_project
from tfsmith.sdk.starter.sample import Sample, from_raw, verification_sample
from tfsmith.sdk.workbench import Unavailable, Workbench

_RUN_SECONDS = 1800
_GRAPH_RESULTS = {
    "cpp": ("product: 19 -3", "from the SavedModel: 19 -3"),
    "go": ("product: 19 -3",),
}

# Builds the project in a folder, and returns its programs.
Builder = Callable[[Path], list[Path]]


@dataclass(frozen=True)
class Consumers:
    bench: Workbench
    bundle: Path
    manifest: Manifest

    def checks(self) -> dict[str, Callable[[], Check]]:
        """A check for each way of using the bundle, the slowest first."""
        offered, libraries = languages(self.bundle), Libraries.of(self.bundle)
        ways: list[tuple[str, object, Language, Builder]] = [
            ("go", "go" in offered, "go", self._with_go),
            ("cc", "cpp" in offered, "cpp", self._with_cmake),
            ("c-static", libraries.static, "c", partial(self._with_pkg_config, static=True)),
            ("c-shared", libraries.shared, "c", partial(self._with_pkg_config, static=False)),
            ("c-embedded", embedding.HEADER in self.manifest.files, "c", self._with_object),
            ("cmake", libraries.static or libraries.shared, "c", self._with_cmake),
        ]
        return {
            name: partial(self._check, name, language, build)
            for name, present, language, build in ways
            if present
        }

    def _check(self, name: str, language: Language, build: Builder) -> Check:
        sample = verification_sample(self.bundle, self.manifest, language)
        scratch = self.bench.context.cache.folder("scratch")
        with tempfile.TemporaryDirectory(prefix=f"{name}-", dir=scratch) as temporary:
            project = Path(temporary)
            write_project(language, self.bundle, self.manifest, sample, project)
            programs = build(project)
            try:
                launcher = self.bench.launcher()
            except Unavailable as error:
                raise Unavailable(f"it links, but cannot run here: {error.message}") from error
            for program in programs:
                detail = self._run(launcher, program, language, sample)
        return Check(name=name, result="passed", detail=detail + (" under qemu" * bool(launcher)))

    def _with_pkg_config(self, project: Path, *more: str | Path, static: bool) -> list[Path]:
        compiler = self.bench.compilers().cc
        query = [*(["--static"] if static else []), "--cflags", "--libs", "tensorflow"]
        # conda-forge's `pkg-config` is a script that adds this option, and fails under a space.
        pkg_config = self.bench.tool("pkg-config.bin")
        flags = pkg_config_flags(pkg_config, self.bundle, "--define-prefix", *query)
        program = project / "app"
        _step("linking", [compiler, project / "main.c", *more, "-o", program, *flags])
        if self.bench.target.os == "linux" and _loads_tensorflow(program) == static:
            kind = "shared library" if static else "archive"
            raise TfsmithError(f"`pkg-config {' '.join(query)}` links the {kind}")
        return [program]

    def _with_object(self, project: Path) -> list[Path]:
        sample = verification_sample(self.bundle, self.manifest, "c")
        if sample.model not in self.manifest.models:
            raise Unavailable("no model has stored inputs that a C program can read")
        return self._with_pkg_config(
            project,
            f"-DEMBEDDED={embedding.symbol(sample.model.name)}",
            self.bundle / embedding.object_file(sample.model),
            static=bool(Libraries.of(self.bundle).static),
        )

    def _with_cmake(self, project: Path) -> list[Path]:
        compilers, build = self.bench.compilers(), project / "build"
        cmake, target = self.bench.tool("cmake"), self.bench.target
        settings: dict[str, object] = {
            "CMAKE_C_COMPILER": compilers.cc,
            "CMAKE_CXX_COMPILER": compilers.cxx,
            "CMAKE_MAKE_PROGRAM": self.bench.tool("ninja"),
            "TensorFlow_DIR": self.bundle / "lib/cmake/TensorFlow",
        }
        if target.os == "linux":
            settings |= {"CMAKE_SYSTEM_NAME": "Linux", "CMAKE_SYSTEM_PROCESSOR": target.arch}
        defines = [f"-D{name}={value}" for name, value in settings.items()]
        _step("configuring", [cmake, "-S", project, "-B", build, "-G", "Ninja", *defines])
        _step("building", [cmake, "--build", build])
        return sorted(build.glob("app*"))

    def _with_go(self, project: Path) -> list[Path]:
        compiler = self.bench.compilers().cc
        go = self.bench.go()
        try:
            go.run("build", "-o", "app", cwd=project, compiler=compiler, target=self.bench.target)
        except process.CommandError as error:
            raise explain_failure("go build failed", output=error.output) from error
        return [project / "app"]

    def _run(self, launcher: list[str], program: Path, language: Language, sample: Sample) -> str:
        results = Path(tempfile.mkdtemp(dir=program.parent))
        printed = _step("running the program", [*launcher, program, results]).splitlines()
        if builds_graphs(self.manifest, language):
            for line in _GRAPH_RESULTS[language]:
                if line not in printed:
                    raise TfsmithError(f"the program printed {printed}, without {line!r}")
            return "a program built a graph and ran it"
        compare_outputs(sample, results, self.manifest.tolerance)
        return f"a program ran {sample.model.name} correctly"


def compare_outputs(sample: Sample, results: Path, tolerance: float) -> None:
    """`results` has the files that a starter project writes."""
    assert sample.expected is not None
    tolerance = tolerance_for(sample.precision, tolerance)
    for number, output in enumerate(sample.model.outputs):
        if (expected := sample.expected.get(output.name)) is None:  # It is random.
            continue
        actual = from_raw((results / f"output-{number}.bin").read_bytes(), output.dtype)
        comparison = compare(expected.ravel(), actual, tolerance)
        if comparison.problem:
            problem = f"{sample.model.name}, output {output.name}: {comparison.problem}"
            if comparison.may_be_rounding(sample.rounding.get(output.name)):
                raise Unavailable(f"it runs, and rounding may explain this: {problem}")
            raise TfsmithError(problem)


def pkg_config_flags(program: Path | str, bundle: Path, *query: str) -> list[str]:
    env = process.child_environment({"PKG_CONFIG_LIBDIR": str(bundle / "lib/pkgconfig")})
    with process.spawn([program, *query], env=env) as child:
        printed, errors = child.communicate()
    if child.returncode:
        raise TfsmithError(f"pkg-config failed: {errors.decode(errors='replace').strip()}")
    # It escapes each byte of a path, not each character, so its output is not UTF-8 until split.
    return [os.fsdecode(word.encode("latin-1")) for word in shlex.split(printed.decode("latin-1"))]


def _step(what: str, command: process.Command) -> str:
    try:
        return process.run(command, timeout=_RUN_SECONDS).stdout
    except process.CommandError as error:
        ending = error.message.partition(":\n")[0]
        raise explain_failure(f"{what} failed: {ending}", output=error.output) from error


def _loads_tensorflow(program: Path) -> bool:
    return any(name.startswith("libtensorflow") for name in needed(program))
