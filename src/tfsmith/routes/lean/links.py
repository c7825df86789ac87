"""The actions that make libraries of objects."""

from collections.abc import Sequence

from tfsmith.releases.engine.lean import Lean
from tfsmith.routes.engine import flags
from tfsmith.routes.engine.actions import BIN, Action
from tfsmith.routes.engine.workspace import Workspace
from tfsmith.routes.lean.compiles import Object
from tfsmith.sdk.linkage import SYSTEM_LIBRARIES

WHEEL_LIBRARY = "libtensorflow_framework.so.2"
"""All native code of the wheel, under the name that custom ops link to."""

_SYSTEM = tuple(f"-l{name}" for name in SYSTEM_LIBRARIES)
_SMALL = ("-Wl,--gc-sections", "-Wl,--icf=all", "-Wl,--strip-all", "-Wl,--build-id")
# The shape of Eigen's packets and panels depends on the CPU level, and its symbols' names do not.
_EIGEN = (
    *(f"_Z{kind}5Eigen*" for kind in ("N", "NK", "ZN", "ZNK", "GVZN", "GVZNK")),
    *(f"_ZN{owner}*5Eigen*" for owner in ("St17_Function_handler", "St14_Function_base")),
    "_ZN7tfsmith8LoopBody*",
)


class Links:
    """Each method adds the actions for one product, and returns the last of them."""

    def __init__(self, workspace: Workspace, release: Lean, objects: Sequence[Object]) -> None:
        self._workspace = workspace
        self._release = release
        self._objects = [each for each in objects if not each.for_cpu_level]
        self.actions: list[Action] = []
        self._hot = self._apart([each.action for each in objects if each.for_cpu_level])

    def wheel_library(self) -> Action:
        exports = (*self._release.c_exports, *self._release.cxx_exports, "PyInit_*")
        hidden = self._release.need_cc_ops
        # Python's own symbols come from the interpreter, so this link cannot insist on all.
        return self._shared(WHEEL_LIBRARY, "wheel", exports, hidden, "-Wl,-Bsymbolic")

    def c_library(self) -> Action:
        return self._shared("libtensorflow.so", "libraries", self._release.c_exports)

    def jni_library(self) -> Action:
        return self._shared("libtensorflow_jni.so", "java", ["Java_*"])

    def cc_exports(self) -> Action:
        """A library that is never shipped. What it exports is what the C++ archive must keep."""
        exports = (*self._release.c_exports, *self._release.cxx_exports)
        return self._shared("cc_exports.so", "libraries", exports)

    def generator_probe(self) -> Action:
        """Lists what the libraries lack, but for the classes that are yet to be generated."""
        exports = (*self._release.c_exports, *self._release.cxx_exports)
        return self._shared(
            "probe.so", "generator", exports, self._release.need_cc_ops, "-Wl,-Bsymbolic"
        )

    def cc_ops_generator(self) -> Action:
        return self._generator("cc_ops_generator", "generator")

    def java_ops_generator(self) -> Action:
        return self._generator("java_ops_generator", "java-generator")

    def c_archive(self, exports: Sequence[str]) -> Action:
        """One object, which keeps every registration without --whole-archive."""
        runtime = ("-l:libstdc++.a", "-l:libgcc_eh.a", "-l:libgcc.a")
        merged = self._merged("merged.o", exports, runtime)
        options = ["--strip-unneeded", *(f"--keep-global-symbol={name}" for name in exports)]
        return self._archive("libtensorflow.a", self._ungrouped("tensorflow.o", merged, options))

    def cc_archive(self, exports: Sequence[str]) -> Action:
        return self._archive("libtensorflow_cc.a", self._merged("tensorflow_cc.o", exports))

    def _generator(self, name: str, product: str) -> Action:
        # The C API refers to the classes that the first of these programs writes.
        options = ["-Wl,--gc-sections", "-Wl,--unresolved-symbols=ignore-all", *_SYSTEM]
        return self._link(name, product, options)

    def _apart(self, objects: Sequence[Action]) -> Action:
        """The objects for the CPU level as one, whose Eigen code no other object can share."""
        argv = [*self._driver(), "-r", *(each.output for each in objects), "-o", f"{BIN}/level.o"]
        merged = self._add("level.o", argv, objects)
        options = ["--wildcard", *(f"--localize-symbol={pattern}" for pattern in _EIGEN)]
        return self._ungrouped("level_apart.o", merged, options)

    def _ungrouped(self, name: str, merged: Action, options: Sequence[str]) -> Action:
        """Without its section groups, an object's inline functions are not swapped for others."""
        argv = [self._tool("llvm-objcopy"), "-R", ".group", "-R", ".llvm_addrsig", *options]
        return self._add(name, [*argv, merged.output, f"{BIN}/{name}"], [merged])

    def _merged(self, name: str, exports: Sequence[str], more: Sequence[str] = ()) -> Action:
        roots = f"{name}.roots"
        self._workspace.write(roots, "".join(f"--undefined={symbol}\n" for symbol in exports))
        options = ["-r", "-Wl,--gc-sections", *more, f"-Wl,@{roots}"]
        return self._link(name, "libraries", options, roots)

    def _archive(self, name: str, member: Action) -> Action:
        argv = [self._tool("llvm-ar"), "rcsD", f"{BIN}/{name}", member.output]
        return self._add(name, argv, [member])

    def _shared(
        self,
        name: str,
        product: str,
        exports: Sequence[str],
        hidden: Sequence[str] = (),
        strictness: str = "-Wl,-z,defs",
    ) -> Action:
        script = f"{name}.lds"
        text = f"{{ global: {'; '.join(exports)}; local: {'; '.join([*hidden, '*'])}; }};\n"
        self._workspace.write(script, text)
        options = ["-shared", f"-Wl,--version-script={script}", f"-Wl,-soname,{name}", strictness]
        return self._link(name, product, [*options, *_SMALL, *_SYSTEM], script)

    def _link(self, name: str, product: str, options: Sequence[str], *files: str) -> Action:
        chosen = [each for each in self._objects if each.part.goes_into(product)]
        # The first copy of an inline function is kept. The bindings' copies let exceptions
        # through, and the CPU level's are the fastest.
        first = [each.action for each in chosen if each.for_python]
        rest = [each.action for each in chosen if not (each.for_python or each.part.lazy)]
        lazy = [each.action for each in chosen if each.part.lazy]
        whole = [*first, self._hot, *rest]
        argv = [*self._driver(), *(each.output for each in whole)]
        argv += ["-Wl,--start-lib", *(each.output for each in lazy), "-Wl,--end-lib"]
        argv += [*options, "-Wl,--error-limit=0", "-o", f"{BIN}/{name}"]
        return self._add(name, argv, [*whole, *lazy], *files)

    def _add(self, out: str, argv: list[str], inputs: Sequence[Action], *files: str) -> Action:
        sources = [":tools", *(each.label for each in inputs), *files]
        self.actions.append(Action(f"link-{out}", argv, sources, [out], f"Linking {out}"))
        return self.actions[-1]

    def _driver(self) -> list[str]:
        return flags.driver(self._workspace.toolchain, cxx=True)

    def _tool(self, name: str) -> str:
        toolchain = self._workspace.toolchain
        return flags.in_workspace(toolchain, str(toolchain.tool(name)))
