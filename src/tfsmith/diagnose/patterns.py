"""The rules' pattern language: regular expressions with typed holes, found by literal anchors."""

import re
from collections.abc import Iterator
from functools import cache

SHORTEST_ANCHOR = 4

# All but `text` are safe to put in a command that the user will paste.
_HOLES = {
    "version": r"\d{1,9}(?:\.\d{1,9}){0,3}",
    "word": r"\w[\w.+-]{0,200}(?<!\.)",
    "path": r"(?:[a-z]:)?[\w./@~][\w./@~+-]{0,400}",
    "label": r"[\w@/:][\w./@~+:-]{0,300}",
    "flag": r"-[\w.+=:,/-]{1,200}(?<![.,:])",
    "text": r'[^"]{1,300}',
}
_HOLE = re.compile(r"\{([a-z_]+):([a-z]+)\}")
_CLASS = r"\[(?:\\.|[^\]\\])+\]"
_QUANTIFIER = r"(?:[?*+]|\{[\d,]+\})"
_PLAIN = rf"(?:[^\\\[(){{|.^$?*+]|\\[^\w])(?!{_QUANTIFIER})"
_TOKEN = re.compile(
    rf"(?P<literal>(?:{_PLAIN})+)|(?P<lookaround>\(\?<?[=!])|(?P<group>\((?:\?P<\w+>|\?-?i?:)?)"
    rf"|(?P<branch>\|)|(?P<end>\){_QUANTIFIER}?)|{_CLASS}|\{{[\w:,]+\}}|\\.|."
)

# Tools differ in their quotation marks and slashes. Patterns use " and / for all of them.
_VARIED, _UNIFORM = "'`\\\t", '""/ '
UNIFORM = str.maketrans(_VARIED, _UNIFORM)
SEARCHABLE = bytes.maketrans(_VARIED.encode(), _UNIFORM.encode()).lower()


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    def expand(hole: re.Match[str]) -> str:
        # A leading hole starts where a word starts, or it would be tried at every letter.
        guard = r"(?<![\w./@~+-])" if hole.start() == 0 else ""
        return f"{guard}(?P<{hole[1]}>{_HOLES[hole[2]]})"

    return re.compile(_HOLE.sub(expand, pattern), re.IGNORECASE)


@cache
def anchors(pattern: str) -> tuple[bytes, ...]:
    """Texts of which every match holds one. Only lines that have one are given to the pattern."""
    texts = _required(_TOKEN.finditer(pattern))
    if _shortest(texts) < SHORTEST_ANCHOR:
        raise ValueError(f"every match of {pattern!r} must hold {SHORTEST_ANCHOR} fixed characters")
    return tuple(text.translate(SEARCHABLE) for text in texts)


def _required(tokens: Iterator[re.Match[str]]) -> list[bytes]:
    """The most telling literals of a group, one or more for each branch. Reads to its end."""
    finished: list[bytes] = []
    best = [b""]
    for token in tokens:
        kind = token.lastgroup
        if kind == "literal":
            found = [token[0].replace("\\", "").encode()]
        elif kind == "group":
            found = _required(tokens)
        elif kind == "lookaround":
            _required(tokens)
            continue
        elif kind == "branch":
            finished, best = finished + best, [b""]
            continue
        elif kind == "end":
            return finished + best if token[0] in (")", ")+") else [b""]
        else:
            continue
        best = max(best, found, key=_shortest)
    return finished + best


def _shortest(texts: list[bytes]) -> int:
    return min(map(len, texts))
