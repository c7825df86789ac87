"""Names from a model or its path, made safe as file names and distinct from each other."""

import re
import unicodedata
from collections.abc import Iterable

_MAX_BYTES = 200  # File systems allow 255, and a number and an extension may follow.
_NOT_IN_FILE_NAMES = re.compile(r"[/\x00-\x1f\x7f]")


def model_names(wanted: Iterable[str]) -> list[str]:
    """Letters and digits of any script, `_`, `-` and `.`, never starting with the last two."""
    cleaned = (re.sub(r"[^\w.-]+", "_", unicodedata.normalize("NFC", name)) for name in wanted)
    return _distinct(name.strip("._-") or "model" for name in cleaned)


def input_names(wanted: Iterable[str]) -> list[str]:
    """Names that can stand before the `=` of `--input NAME=FILE`."""
    return _distinct(re.sub(r"[=\x00]", "_", name) or "input" for name in wanted)


def output_names(wanted: Iterable[str]) -> list[str]:
    return _distinct(name or "output" for name in wanted)


def output_file(name: str) -> str:
    """The file in which `tf-run` puts an output."""
    return _NOT_IN_FILE_NAMES.sub("_", name) + ".npy"


def _distinct(names: Iterable[str]) -> list[str]:
    """Number the names whose files would clash, even on a file system that ignores case."""
    short = [name.encode()[:_MAX_BYTES].decode(errors="ignore") for name in names]
    reserved = {_identity(name) for name in short}
    taken: set[str] = set()
    result = []
    for name in short:
        chosen, number = name, 1
        while _identity(chosen) in taken or (number > 1 and _identity(chosen) in reserved):
            number += 1
            chosen = f"{name}-{number}"
        taken.add(_identity(chosen))
        result.append(chosen)
    return result


def _identity(name: str) -> str:
    return output_file(name).casefold()
