"""Finding the anchors of all patterns at once, so that most lines never reach Python."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache

from ahocorasick_rs import BytesAhoCorasick, Implementation

from tfsmith.diagnose.patterns import SEARCHABLE, Pattern, anchors, literals, rarest_anchors
from tfsmith.diagnose.reading import bare_line

REACH = 1000
"""How many bytes a pattern sees on each side of its anchor. This keeps huge lines linear."""

_SAMPLE_SLICES, _SLICE = 8, 4000
_COMMON = 3
"""A text that is this often in a sample is in about 100 lines of each megabyte."""
# Where Bazel's messages start, in a paste that has lost its line ends.
_MESSAGE_STARTS = (b" ERROR: /", b" ERROR: An error", b" WARNING: ", b" INFO: ")


@cache
def general_sieve(patterns: tuple[Pattern, ...]) -> "Sieve":
    return Sieve(patterns)


def sample_of(block: bytes) -> bytes:
    starts = range(0, len(block), len(block) // _SAMPLE_SLICES + 1)
    return b"".join(block[start : start + _SLICE] for start in starts).translate(SEARCHABLE)


class Sieve:
    """With a `sample` of the log, it takes longer to make but lets fewer lines through.

    `flood` is a sample of lines that came through in great numbers and have been tried. A pattern
    whose anchors are common there is looked for by its other words, so it can miss a match.
    """

    def __init__(
        self, patterns: Sequence[Pattern], sample: bytes = b"", flood: bytes = b""
    ) -> None:
        count = cache((sample + flood).count)
        groups: dict[bytes, list[int]] = defaultdict(list)
        for order, pattern in enumerate(patterns):
            chosen = anchors(pattern.source)
            if sample and any(map(count, chosen)):
                chosen = rarest_anchors(pattern.source, count)
            if any(count(anchor) and flood.count(anchor) >= _COMMON for anchor in chosen):
                rare = (text for text in literals(pattern.source) if count(text) < _COMMON)
                chosen = tuple(text for text in rare if len(text) > 1)
            for anchor in chosen:
                if pattern.about and count(anchor) > 1:
                    continue  # A plain word that this log is full of says nothing about it.
                groups[anchor].append(order)
        kind = Implementation.DFA if sample else Implementation.NoncontiguousNFA
        self._automaton = BytesAhoCorasick(list(groups), implementation=kind)
        self._groups = list(groups.values())
        self._patterns = patterns
        self.passed = 0
        """How many lines it has let through."""

    def candidates(
        self, block: bytes, seen: set[bytes]
    ) -> Iterator[tuple[int, str, list[Pattern]]]:
        """Each new stretch of a line that holds anchors: its offset, text and patterns."""
        for start, end, present in self._stretches(block):
            self.passed += 1
            if (stretch := block[start:end]) in seen:
                continue
            seen.add(stretch)
            orders = sorted({order for index in present for order in self._groups[index]})
            yield start, bare_line(stretch), [self._patterns[order] for order in orders]

    def _stretches(self, block: bytes) -> Iterator[tuple[int, int, set[int]]]:
        for message in _MESSAGE_STARTS:
            block = block.replace(message, b"\r" + message[1:])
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
