"""The causes, the rules that recognise them and the signs that give them context."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from tfsmith.datafiles import Record, load
from tfsmith.diagnose.patterns import anchors
from tfsmith.diagnose.scanning import Pattern

DATA = Path(__file__).parent

Weight = Literal["root", "cause", "symptom", "guess", "warning"]


def _anchored(pattern: str) -> str:
    anchors(pattern)
    return pattern


Patterns = Annotated[tuple[Annotated[str, AfterValidator(_anchored)], ...], Field(min_length=1)]


class Cause(Record):
    summary: str
    fix: str
    """For someone who drives the tools themselves."""
    tfsmith: str = ""
    """The same end, reached with tfsmith."""


class Rule(Record):
    cause: str
    weight: Weight = "cause"
    match: Patterns
    unless: tuple[str, ...] = ()
    """Patterns that rule out a line."""
    needs: tuple[str, ...] = ()
    """Signs that must all be somewhere in the log."""
    without: tuple[str, ...] = ()
    """Signs that must not be anywhere in the log."""
    explain: str
    fix: str | None = None
    tfsmith: str | None = None


class _CauseFile(Record):
    cause: dict[str, Cause]


class _Topic(Record):
    rule: dict[str, Rule] = {}
    sign: dict[str, Patterns] = {}


@dataclass(frozen=True)
class Rulebook:
    causes: dict[str, Cause]
    rules: dict[str, Rule]
    signs: dict[str, tuple[str, ...]]

    def patterns(self) -> Iterator[Pattern]:
        for name, rule in self.rules.items():
            yield from (Pattern(name, pattern, rule.unless) for pattern in rule.match)
        for name, patterns in self.signs.items():
            yield from (Pattern(name, pattern) for pattern in patterns)


@cache
def load_rulebook(folder: Path = DATA) -> Rulebook:
    book = Rulebook(load(_CauseFile, folder / "causes.toml").cause, {}, {})
    for path in sorted(folder.glob("rules/*.toml")):
        topic = load(_Topic, path)
        for name in (*topic.rule, *topic.sign):
            if (
                name in book.rules
                or name in book.signs
                or (name in topic.rule) == (name in topic.sign)
            ):
                raise ValueError(f"{path.name}: the name {name} is taken")
        book.rules.update(topic.rule)
        book.signs.update(topic.sign)
    for name, rule in book.rules.items():
        if rule.cause not in book.causes:
            raise ValueError(f"rule {name}: there is no cause {rule.cause}")
        if unknown := {*rule.needs, *rule.without} - book.signs.keys():
            raise ValueError(f"rule {name}: there is no sign {min(unknown)}")
    return book
