"""Which ops a trimmed build can hold, known without its source.

`python -m support.indexes`, in `tests`, writes the list from the index of that source.
"""

import re
from functools import cache
from pathlib import Path

LIST = Path(__file__).with_suffix(".txt")
FULL_LIBRARY = "The full library has it: `tfsmith build --from wheel --want c`."


@cache
def _held() -> frozenset[str]:
    return frozenset(LIST.read_text(encoding="utf-8").split())


def why_left_out(op: str) -> str | None:
    """The end of a sentence about `op`, or `None` if a trimmed build can hold it."""
    if op in _held():
        return None
    if re.search("Dataset|Iterator", op):
        return "is part of tf.data, which trimmed builds leave out"
    return "has no kernel that trimmed builds can compile"
