"""One pass over a log that finds the first line to match each rule and sign."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

from ahocorasick_rs import BytesAhoCorasick, Implementation

from tfsmith.diagnose.patterns import SEARCHABLE, UNIFORM, anchors, compiled

REACH = 1000
"""How many bytes a pattern sees on each side of its anchor. This keeps huge lines linear."""

_LARGE_BLOCK = 200_000


class Pattern(NamedTuple):
    name: str
    source: str
    unless: tuple[str, ...] = ()


@dataclass(frozen=True)
class Hit:
    line: int
    text: str
    span: tuple[int, int]
    values: dict[str, str]


def scan(patterns: Iterable[Pattern], blocks: Iterable[bytes]) -> dict[str, Hit]:
    hits: dict[str, Hit] = {}
    waiting = list(patterns)
    finder = None
    line = 1
    for block in blocks:
        finder = finder or _Finder(waiting, large=len(block) > _LARGE_BLOCK)
        known = len(hits)
        for start, text, candidates in finder.candidates(block):
            uniform = text.translate(UNIFORM)
            for pattern in candidates:
                if pattern.name not in hits and (found := _match(pattern, uniform)):
                    number = line + block.count(b"\n", 0, start)
                    hits[pattern.name] = Hit(number, text, *found)
        line += block.count(b"\n")
        if len(hits) > known and len(block) > _LARGE_BLOCK:
            # Stop looking for what has been found: a failed build repeats itself a great deal.
            waiting = [pattern for pattern in waiting if pattern.name not in hits]
            finder = None
    return hits


def _match(pattern: Pattern, line: str) -> tuple[tuple[int, int], dict[str, str]] | None:
    match = compiled(pattern.source).search(line)
    if not match or any(compiled(exception).search(line) for exception in pattern.unless):
        return None
    return match.span(), {name: value for name, value in match.groupdict().items() if value}


class _Finder:
    """Finds the anchors of all patterns at once, so that most lines never reach Python."""

    def __init__(self, patterns: list[Pattern], *, large: bool) -> None:
        groups: dict[bytes, list[tuple[int, Pattern]]] = defaultdict(list)
        for order, pattern in enumerate(patterns):
            for anchor in anchors(pattern.source):
                groups[anchor].append((order, pattern))
        self._groups = list(groups.values())
        # The table takes longer to build than a short log takes to read.
        kind = Implementation.DFA if large else Implementation.NoncontiguousNFA
        self._automaton = BytesAhoCorasick(list(groups), implementation=kind)

    def candidates(self, block: bytes) -> Iterator[tuple[int, str, list[Pattern]]]:
        """Each stretch of a line that holds anchors: its offset, its text and their patterns."""
        seen: set[bytes] = set()
        for start, end, present in self._stretches(block):
            stretch = block[start:end]
            if stretch not in seen:
                seen.add(stretch)
                ranked = sorted({entry for index in present for entry in self._groups[index]})
                text = " ".join(stretch.decode(errors="ignore").split())
                yield start, text, [pattern for _, pattern in ranked]

    def _stretches(self, block: bytes) -> Iterator[tuple[int, int, set[int]]]:
        # What a carriage return drew over is a line of its own, with the same number.
        searchable = block.translate(SEARCHABLE).replace(b"\r", b"\n")
        start = end = covered = 0
        present: set[int] = set()
        for index, first, last in self._automaton.find_matches_as_indexes(searchable, True):
            if last > covered:
                if present:
                    yield start, end, present
                floor, ceiling = max(0, first - REACH), last + 2 * REACH
                start = searchable.rfind(b"\n", floor, first) + 1 or floor
                end = covered = searchable.find(b"\n", last, ceiling)
                if end < 0:
                    end, covered = ceiling, last + REACH
                present = set()
            present.add(index)
        if present:
            yield start, end, present
