"""The rules' pattern language: regular expressions with typed holes, found by a literal anchor."""

import re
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
_TOKEN = re.compile(rf"(?P<literal>(?:{_PLAIN})+)|{_CLASS}|\{{[\w:,]+\}}|\\.|.")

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
def anchor(pattern: str) -> bytes:
    """The longest text that every match holds. Only lines that have it are given to the pattern."""
    longest, depth = "", 0
    for token in _TOKEN.finditer(pattern):
        depth += {"(": 1, ")": -1}.get(token[0], 0)
        if depth == 0 and token[0] == "|":
            raise ValueError(f"{pattern!r} has a | outside any group: write two patterns")
        if depth == 0 and token["literal"]:
            longest = max(longest, token[0].replace("\\", ""), key=len)
    text = longest.encode().translate(SEARCHABLE)
    if len(text) < SHORTEST_ANCHOR:
        raise ValueError(f"{pattern!r} needs {SHORTEST_ANCHOR} plain characters outside any group")
    return text
