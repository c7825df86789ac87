"""One pass over a log that finds the first line to match each rule and sign."""

from collections.abc import Iterable
from dataclasses import dataclass

from tfsmith.diagnose.patterns import UNIFORM, Pattern, compiled
from tfsmith.diagnose.reading import bare_line
from tfsmith.diagnose.sifting import REACH, Sieve, general_sieve
from tfsmith.diagnose.translating import in_english

SUCCESS = "succeeded"
"""The sign that cancels the recoverable matches before it."""

_LARGE_BLOCK = 200_000
_TUNING_COST = 10_000
"""Fitting a sieve to the log takes about as long as matching this many lines."""


@dataclass(frozen=True)
class Hit:
    line: int
    text: str
    column: int
    values: dict[str, str]


def scan(patterns: tuple[Pattern, ...], blocks: Iterable[bytes]) -> dict[str, Hit]:
    hits: dict[str, Hit] = {}
    recoverable = {pattern.name for pattern in patterns if pattern.recoverable}
    sieve = general = general_sieve(patterns)
    line = 1
    for block in blocks:
        english = in_english(block)
        if len(block) > _LARGE_BLOCK and (sieve is general or sieve.passed > _TUNING_COST):
            # Stop looking for what has been found: a failed build repeats itself a great deal.
            waiting = [each for each in patterns if each.name not in hits or each.recoverable]
            sieve = Sieve(waiting, sample=english)
        seen: set[bytes] = set()
        for start, text, candidates in sieve.candidates(english, seen):
            uniform = text.translate(UNIFORM)
            for pattern in candidates:
                if pattern.name in hits or not (found := _match(pattern, uniform)):
                    continue
                if pattern.name == SUCCESS:
                    hits = {name: hit for name, hit in hits.items() if name not in recoverable}
                    seen.clear()
                    continue
                index = english.count(b"\n", 0, start)
                shown = text if english == block else _untranslated(block, english, index, text)
                hits[pattern.name] = Hit(line + index, shown, *found)
        line += block.count(b"\n")
    return hits


def _match(pattern: Pattern, line: str) -> tuple[int, dict[str, str]] | None:
    match = compiled(pattern.source).search(line)
    if not match or any(compiled(exception).search(line) for exception in pattern.unless):
        return None
    if pattern.about and not any(compiled(topic).search(line) for topic in pattern.about):
        return None
    return match.start(), {name: value for name, value in match.groupdict().items() if value}


def _untranslated(block: bytes, english: bytes, index: int, text: str) -> str:
    original, translated = (lines.split(b"\n", index + 1)[index] for lines in (block, english))
    return text if original == translated or len(original) > REACH else bare_line(original)
