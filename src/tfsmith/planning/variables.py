"""`${NAME}` in a plan stands for a path that is known only once the build runs."""

import re
import shlex
from collections.abc import Mapping

# Only these names are replaced, so `$ORIGIN` and its like stay as they are.
_VARIABLE = re.compile(r"\$\{(WORK|BUNDLE|TOOLS|BAZEL|GCC|CLANG|COMPILER|CUDA|CUDNN)\}")


def expand(text: str, values: Mapping[str, str]) -> str:
    return _VARIABLE.sub(lambda match: values[match[1]], text)


def shell_word(text: str) -> str:
    """`text` as one word of a shell command, in which only our variables are expanded."""
    if not _VARIABLE.search(text):
        return shlex.quote(text)
    parts = _VARIABLE.split(text)
    parts[::2] = [re.sub(r'(["$`\\])', r"\\\1", literal) for literal in parts[::2]]
    parts[1::2] = [f"${{{name}}}" for name in parts[1::2]]
    return f'"{"".join(parts)}"'
