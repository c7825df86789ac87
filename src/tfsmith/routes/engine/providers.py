"""Which files define the symbols that a link leaves undefined.

Upstream's BUILD files would tell what a kernel depends on, but they name several times what one
model reaches. So we link, look up what is missing, compile that, and link again.
"""

import operator
import re
from collections import defaultdict
from collections.abc import Iterable, Sequence

from tfsmith.releases.engine import Runtime
from tfsmith.routes.engine.cpp_names import declared_name, templates_in
from tfsmith.routes.engine.dtypes import BY_SPELLING
from tfsmith.routes.engine.index import Index
from tfsmith.routes.engine.selection import Choice
from tfsmith.routes.engine.units import Unit, group_units

_OF_A_CLASS = re.compile(r"(?:vtable|VTT|typeinfo|typeinfo name) for (.*)")
_THUNK = re.compile(r"(?:non-)?virtual thunk to ")


class Providers:
    """Grows a choice of files, and a list of the runtime's optional groups, until all links."""

    def __init__(
        self, index: Index, runtime: Runtime, choice: Choice, extras: Sequence[Unit] = ()
    ) -> None:
        self._index = index
        self._extras = extras
        self._runtime = runtime
        self._choice = choice
        self._groups: set[str] = set()
        self._definers: dict[str, set[str]] = defaultdict(set)
        self._instances: dict[str, list[tuple[list[str], str]]] = defaultdict(list)
        self._group_of = {
            path: name for name, group in runtime.groups.items() for path in group.paths
        }
        for file, facts in index.files.items():
            if facts.missing and facts.lacks(choice.all_extras):
                continue
            for name in facts.defines:
                self._definers[name].add(file)
                self._definers[name.partition("::")[0]].add(file)
            for instance in facts.instantiates:
                template, arguments = _split(instance)
                self._instances[template].append((arguments, file))

    def units(self) -> list[Unit]:
        """Kernels come first, so that the linker keeps their fast copies of inline functions."""
        groups = [
            unit
            for name, group in self._runtime.groups.items()
            if not group.provides or name in self._groups
            for unit in group_units(name, group)
        ]
        return [*self._choice.units(), *groups, *self._extras]

    def provide(self, symbols: Iterable[str]) -> bool:
        """Add the likeliest new provider of each demangled symbol. False if there was none."""
        before = {unit.name for unit in self.units()}
        tried = {file: self._choice.types_of(file) for file in self._choice.registrations}
        for symbol in sorted(symbols):
            if not self._add_group(symbol):
                self._add_file(symbol, tried)
        return before != {unit.name for unit in self.units()}

    def _add_group(self, symbol: str) -> bool:
        names = {
            name
            for name, group in self._runtime.groups.items()
            if group.provides and re.search(group.provides, symbol) and name not in self._groups
        }
        self._groups |= names
        return bool(names)

    def _add_file(self, symbol: str, tried: dict[str, frozenset[int]]) -> None:
        files, types = self._candidates(symbol)
        for file in files:
            if file in self._group_of or (file in tried and types <= tried[file]):
                continue
            self._choice.keep(file)
            if extras := self._index.files[file].takes(self._choice.all_extras):
                self._choice.extras.setdefault(file, extras)
            if not types <= self._choice.types_of(file):
                self._choice.extra_types[file] = self._choice.types_of(file) | types
            return

    def _candidates(self, symbol: str) -> tuple[list[str], frozenset[int]]:
        """Files that may define `symbol`, the likeliest first, and the types that it is for."""
        of_class = _OF_A_CLASS.match(symbol)
        name = declared_name(of_class[1] if of_class else _THUNK.sub("", symbol))
        if name is None:
            return [], frozenset()
        definers = self._definers[name.name if of_class else str(name)]
        templates = [_split(each) for each in templates_in(symbol, name)]
        # An enum is a name in the source and a number in a symbol, so a near match counts too.
        likeness: dict[str, float] = defaultdict(float)
        for template, wanted in templates:
            for arguments, file in self._instances[template]:
                share = sum(map(operator.eq, wanted, arguments)) / len(wanted)
                likeness[file] = max(likeness[file], share)
        ranked = sorted(
            definers | set(likeness),
            key=lambda file: (likeness[file] < 1, file not in definers, -likeness[file], file),
        )
        spellings = {each for _, wanted in templates for each in wanted} & set(BY_SPELLING)
        return ranked, frozenset(BY_SPELLING[each].number for each in spellings)


def _split(template_id: str) -> tuple[str, list[str]]:
    template, _, arguments = template_id.partition("<")
    return template, arguments[:-1].split(",")
