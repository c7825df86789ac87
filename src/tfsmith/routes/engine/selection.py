"""From the ops that models use to the registrations, and so the files, that a build keeps."""

import difflib
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from tfsmith.base.errors import UsageError
from tfsmith.releases.engine import Extra, Release
from tfsmith.routes.engine.dtypes import BY_NAME, BY_NUMBER, numbers
from tfsmith.routes.engine.index import Index, Kernel
from tfsmith.routes.engine.units import Selection, Unit

# Kernels use these for shapes and masks, whatever the model holds.
BASIC_TYPES = numbers(["float32", "int32", "int64", "bool"])
PORTABLE_TYPES = BASIC_TYPES | numbers(["uint8", "string", "resource", "variant"])

_FULL_LIBRARY = "The full library has it: `tfsmith build --from wheel --want c`."


@dataclass(frozen=True)
class Need:
    """An op that the build must hold."""

    op: str
    user: str
    """Who wants it, for messages."""
    types: Mapping[str, Sequence[int]] | None = None
    """A node's type attributes. `None` asks for each of the build's types that the op takes."""
    encoding: str | None = ""
    """Of the text that a node reads. `None` asks for every one."""


@dataclass
class Choice:
    """The files to compile beyond the runtime, and what to keep of each."""

    types: frozenset[int]
    selector: str
    ops: set[str] = field(default_factory=set)
    registrations: dict[str, set[str]] = field(default_factory=dict)
    extra_types: dict[str, frozenset[int]] = field(default_factory=dict)
    """For a file that must instantiate a type that no tensor has."""
    extras: dict[str, set[Extra]] = field(default_factory=dict)
    """For a file that needs a library beyond the tree."""

    @property
    def all_extras(self) -> set[Extra]:
        return {extra for extras in self.extras.values() for extra in extras}

    def keep(self, file: str, *registrations: str) -> None:
        self.registrations.setdefault(file, set()).update(registrations)

    def types_of(self, file: str) -> frozenset[int]:
        return self.types | self.extra_types.get(file, frozenset())

    def units(self) -> list[Unit]:
        return [self._unit(file) for file in sorted(self.registrations)]

    def _unit(self, file: str) -> Unit:
        selection = Selection(
            tuple(sorted(self.registrations[file])), self.types_of(file), self.selector
        )
        stem = Path(file).stem
        extras = sorted(self.extras.get(file, ()), key=lambda extra: extra.name)
        unit = partial(
            Unit,
            files=(file,),
            flags=tuple(flag for extra in extras if extra.folders for flag in extra.flags),
            reads=tuple(label for extra in extras for label in extra.labels),
        )
        if "/kernels/" in file:
            return unit(f"kernel {stem}", profile="kernel", selection=selection)
        if "/ops/" in file:
            # Op definitions do not depend on types, so more models can share the object.
            selection = Selection(selection.registrations, BASIC_TYPES, self.selector)
            return unit(f"op definitions {stem}", profile="cold", selection=selection)
        return unit(f"runtime {stem}", profile="cold", selection=selection)


def parse_ops(entries: Iterable[str]) -> tuple[list[Need], frozenset[int]]:
    """`--ops` entries: `Op`, or `Op:type` to add a type to the build as well."""
    needs: list[Need] = []
    types: set[int] = set()
    for entry in entries:
        op, _, type_name = entry.partition(":")
        if type_name and type_name.lower() not in BY_NAME:
            raise UsageError(
                f"--ops {entry}: there is no data type {type_name}",
                hint=f"Use one of {', '.join(BY_NAME)}.",
            )
        needs.append(Need(op, "--ops", encoding=None))
        types |= numbers([type_name.lower()] if type_name else [])
    return needs, frozenset(types)


class Catalogue:
    """The index, looked up by op."""

    def __init__(self, index: Index, release: Release) -> None:
        self._index = index
        self._release = release
        self._kernels: dict[str, list[tuple[str, Kernel]]] = defaultdict(list)
        self._declared: dict[str, tuple[str, str]] = {}
        for file, facts in index.files.items():
            for kernel in facts.kernels:
                self._kernels[kernel.op].append((file, kernel))
            self._declared |= {op: (file, text) for op, text in facts.ops.items()}

    def choose(self, needs: Iterable[Need], types: frozenset[int]) -> Choice:
        """Raises one error that lists every op that cannot be built."""
        choice = Choice(types | BASIC_TYPES, self._release.layout.selector)
        always = [Need(op, "the runtime") for op in self._release.always]
        faults = [fault for need in (*always, *needs) if (fault := self._add(choice, need))]
        if faults:
            lines = "".join(f"\n  {fault}" for fault in dict.fromkeys(faults))
            raise UsageError(
                f"a trimmed build cannot hold every op that is needed:{lines}",
                hint="--inputs and --outputs can cut that part out of a model. " + _FULL_LIBRARY,
            )
        return choice

    def portable_needs(self) -> list[Need]:
        """Each op that upstream's portable files have a kernel for, in a portable type."""
        ops = {
            kernel.op
            for file in self._index.portable
            for kernel in self._index.files[file].kernels
            if set(kernel.types.values()) <= PORTABLE_TYPES
        }
        needs = (Need(op, "the portable set") for op in sorted(ops))
        return list(filter(self._needs_only_the_tree, needs))

    def _needs_only_the_tree(self, need: Need) -> bool:
        choice = Choice(PORTABLE_TYPES, self._release.layout.selector)
        return not self._add(choice, need) and not choice.extras

    def _add(self, choice: Choice, need: Need) -> str | None:
        """Returns why the need cannot be met, if it cannot."""
        subject = f"{need.op}, for {need.user},"
        if need.op in self._release.c_api_kernels:
            for file in self._release.c_api_kernels[need.op]:
                choice.keep(file)
            choice.ops.add(need.op)
            return None
        if need.op not in self._declared:
            close = difflib.get_close_matches(need.op, list(self._declared), 1, 0.8)
            guess = f" (did you mean {close[0]}?)" if close and need.types is None else ""
            return f"{subject} is not one of this release's portable ops{guess}"
        if not self._kernels[need.op]:
            return f"{subject} has no portable CPU kernel"
        matches = self._matching(need, choice.types)
        if not matches:
            return f"{subject} has no CPU kernel for {self._describe_types(need)}"
        offered = self._release.extras
        for file, _ in matches:
            if missing := self._index.files[file].lacks(offered):
                return f"{subject} needs {missing[0]}, from a library that trimmed builds leave out"
        for file, kernel in matches:
            choice.keep(file, kernel.text)
            extras = self._index.files[file].takes(offered)
            extras |= {extra for extra in offered if extra.serves(need.op, need.encoding)}
            if extras:
                choice.extras.setdefault(file, set()).update(extras)
            if beyond := set(kernel.types.values()) - choice.types:
                choice.extra_types[file] = choice.types_of(file) | beyond
        choice.keep(*self._declared[need.op])
        choice.ops.add(need.op)
        return None

    def _matching(self, need: Need, types: frozenset[int]) -> list[tuple[str, Kernel]]:
        def fits(kernel: Kernel) -> bool:
            if need.types is None:
                return set(kernel.types.values()) <= types
            return all(
                set(need.types.get(attribute, ())) <= {wanted}
                for attribute, wanted in kernel.types.items()
            )

        plain = [(file, each) for file, each in self._kernels[need.op] if not each.labelled]
        fitting = [(file, each) for file, each in plain if fits(each)]
        if need.types is None and not fitting:
            fitting = plain  # An op such as FFT takes none of the usual types.
        # TensorFlow falls back on a DEFAULT kernel only where there is none for the device.
        return [(file, each) for file, each in fitting if each.device == "CPU"] or fitting

    def _describe_types(self, need: Need) -> str:
        return ", ".join(
            f"{attribute}={BY_NUMBER[number].name if number in BY_NUMBER else number}"
            for attribute, values in sorted((need.types or {}).items())
            for number in values
        )
