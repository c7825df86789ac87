"""The kinds of value that an option takes, and how each is read from what people type."""

import keyword
import math
import re
import sys
from collections.abc import Callable, Iterable, Sequence
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Literal, get_args
from urllib.parse import urlsplit

from pydantic import BeforeValidator, ValidationInfo

Product = Literal["static", "c", "cc", "go", "java", "wheel", "python", "savedmodel"]
PRODUCTS: tuple[Product, ...] = get_args(Product)

_SIZE = re.compile(r"([0-9]{1,15}(?:\.[0-9]{1,9})?) ?(?:([kmgt])(i?))?b?", re.IGNORECASE)
_LEAST_MEMORY = 256 << 20
_CAPABILITY = re.compile(r"(?:(?:sm|compute)_?)?([0-9]{1,2})\.?([0-9])", re.IGNORECASE)
_REMOTE_SCHEMES = ("grpc", "grpcs", "http", "https", "unix")


def did_you_mean(word: str, choices: Iterable[str]) -> str:
    close = get_close_matches(word.lower(), list(choices), n=1)
    return f" Did you mean {close[0]!r}?" if close else ""


def _text(value: object) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | float | Path):
        raise ValueError(f"expected one piece of text, not {value!r}")
    text = str(value)
    if not text.strip():
        raise ValueError("the value is empty")
    if re.search(r"[\x00-\x1f\x7f]", text):
        raise ValueError(f"{text!r} holds a control character")
    return text


def _word(value: object) -> str:
    return _text(value).strip()


def _many(value: object) -> Sequence[object]:
    return value if isinstance(value, list | tuple) else [value]


def _words(value: object) -> list[str]:
    """A list, a comma-separated text, or a mix of both, without repeats."""
    words = (word.strip() for item in _many(value) for word in _text(item).split(","))
    return list(dict.fromkeys(filter(None, words)))


def _one_of(value: object, choices: Sequence[str]) -> str:
    word = _word(value).lower()
    if word not in choices:
        raise ValueError(
            f"{word!r} is not one of {', '.join(choices)}.{did_you_mean(word, choices)}"
        )
    return word


def _products(value: object) -> list[str]:
    named = {_one_of(word.lower().replace("c++", "cc"), PRODUCTS) for word in _words(value)}
    return [product for product in PRODUCTS if product in named]


def _path(value: object, info: ValidationInfo) -> Path:
    """Relative to the folder that the validation's context names, if it names one."""
    try:
        path = Path(_text(value)).expanduser()
    except RuntimeError:
        raise ValueError(f"{value} names a home folder that does not exist") from None
    return Path(info.context["folder"], path) if info.context else path


def _sample(value: object, info: ValidationInfo) -> tuple[str | None, Path]:
    if isinstance(value, tuple):
        return value[0], _path(value[1], info)
    name, equals, file = _text(value).partition("=")
    if not equals or _path(value, info).is_file():
        return None, _path(value, info)
    return name.strip() or None, _path(file, info)


def _samples(value: object) -> Sequence[object]:
    return list(value.items()) if isinstance(value, dict) else _many(value)


def _version(example: str, *, also: Sequence[str] = ()) -> Callable[[object], str]:
    def check(value: object) -> str:
        word = _word(value).lower()
        if word not in also and not re.fullmatch(r"[0-9]{1,3}(\.[0-9]{1,4}){0,3}", word):
            raise ValueError(f"{word!r} is not a version such as {' or '.join([example, *also])}")
        return word

    return check


def _capabilities(value: object) -> list[str]:
    found = []
    # CMake and PyTorch separate them with semicolons and spaces.
    for word in re.findall(r"[^;\s]+", " ".join(_words(value))):
        if not (match := _CAPABILITY.fullmatch(word)):
            raise ValueError(f"{word!r} is not a compute capability such as 8.6 or sm_86")
        found.append((int(match[1]), int(match[2])))
    return [f"{major}.{minor}" for major, minor in sorted(set(found))]


def _size(value: object) -> int:
    if not (match := _SIZE.fullmatch(_word(value))):
        raise ValueError(f"{value!r} is not a size such as 8G or 512M")
    number, unit, _ = match.groups()
    size = int(float(number) * (1 << 10 * ("kmgt".index(unit.lower()) + 1) if unit else 1))
    if size < _LEAST_MEMORY:
        raise ValueError(f"{value} is too little for any build. Give a unit, as in 8G")
    return size


def _count(value: object) -> int:
    if not re.fullmatch(r"0*[1-9][0-9]{0,3}", _word(value)):
        raise ValueError(f"{value!r} is not a whole number from 1 to 9999")
    return int(_word(value))


def _tolerance(value: object) -> float:
    try:
        number = float(_word(value))
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError(f"{value!r} is not a number such as 1e-3")
    return number


def _switch(value: object) -> bool:
    if not isinstance(value, bool):
        raise ValueError(f"expected true or false, without quotes, not {value!r}")
    return value


def _package(value: object) -> str:
    name = _word(value)
    if not re.fullmatch(r"[A-Za-z](\w*[A-Za-z0-9])?", name, re.ASCII) or "__" in name:
        raise ValueError(f"{name!r} is not a name to import, such as my_model")
    if keyword.iskeyword(name) or name.lower() in (*sys.stdlib_module_names, "numpy", "tfsmith"):
        raise ValueError(f"{name!r} is taken, by Python or by a package that the wheel needs")
    return name


def _remote(value: object) -> str:
    address = _word(value)
    parts = urlsplit(address)
    if parts.scheme not in _REMOTE_SCHEMES or not (parts.hostname or parts.scheme == "unix"):
        raise ValueError("expected an address such as grpc://host:9092 or https://host/cache")
    return address


def _bazel_flag(value: object) -> str:
    if not (flag := _word(value)).startswith("-"):
        raise ValueError(f"{flag!r} is not a flag. Write it as --bazel-flag=--name=value")
    return flag


Word = Annotated[str, BeforeValidator(_word)]
Words = Annotated[tuple[str, ...], BeforeValidator(_words)]
Switch = Annotated[bool, BeforeValidator(_switch)]
Location = Annotated[Path, BeforeValidator(_path)]
Locations = Annotated[tuple[Location, ...], BeforeValidator(_many)]
Sample = Annotated[tuple[str | None, Path], BeforeValidator(_sample)]
Package = Annotated[str, BeforeValidator(_package)]
Remote = Annotated[str, BeforeValidator(_remote)]
BazelFlag = Annotated[str, BeforeValidator(_bazel_flag)]
Origin = Annotated[
    Literal["source", "wheel"], BeforeValidator(lambda value: _one_of(value, ("source", "wheel")))
]
Samples = Annotated[tuple[Sample, ...], BeforeValidator(_samples)]
Tolerance = Annotated[float, BeforeValidator(_tolerance)]
Products = Annotated[tuple[Product, ...], BeforeValidator(_products)]
GlibcVersion = Annotated[str, BeforeValidator(_version("2.17"))]
PythonVersion = Annotated[str, BeforeValidator(_version("3.11"))]
CudaVersion = Annotated[str, BeforeValidator(_version("12.3", also=("auto", "none")))]
CudnnVersion = Annotated[str, BeforeValidator(_version("8.9", also=("auto",)))]
Capabilities = Annotated[tuple[str, ...], BeforeValidator(_capabilities)]
"""Such as "8.6", lowest first."""
Count = Annotated[int, BeforeValidator(_count)]
Bytes = Annotated[int, BeforeValidator(_size)]
BazelFlags = Annotated[tuple[BazelFlag, ...], BeforeValidator(_many)]
