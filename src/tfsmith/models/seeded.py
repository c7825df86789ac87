"""Inputs to verify a model with: the user's samples, and seeded values for the rest."""

import re
import zlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tfsmith.base.errors import UsageError
from tfsmith.models.compare import Array, storable, type_name
from tfsmith.models.job import Port

NPY_TYPES = frozenset(
    ["bool", "string", "float16", "float32", "float64", "complex64", "complex128"]
    + [f"{sign}int{bits}" for sign in ("", "u") for bits in (8, 16, 32, 64)]
)
MAX_ELEMENTS = 1 << 28
_SEGMENTS = re.compile("type_ids|segment_ids")  # BERT has two.
_WORDS = (b"the quick brown fox", b"unknown", b"the")
_OTHER_LETTERS = "École, Grüße 東京!".encode()


@dataclass(frozen=True)
class Style:
    """One guess at what a model accepts."""

    batch: int = 2
    size: int = 8
    """For a dimension, other than the first, that is not fixed."""
    rank: int = 2
    """For an input whose rank is not fixed."""
    floats: tuple[float, float] = (-1, 1)
    integers: tuple[int, int] = (0, 9)
    strings: tuple[bytes, ...] = ()
    first_word: int = 0
    images: tuple[bytes, ...] = ()
    """In place of `strings`, for an input that the model decodes."""


# The first that the model accepts and answers is used.
STYLES = (
    Style(),
    Style(size=64, rank=4, floats=(0, 255), integers=(0, 1), strings=(b"1", b"2", b"37")),
    Style(batch=1, size=224, rank=1, floats=(0, 1), integers=(1, 2), strings=(b"",)),
    Style(batch=1, size=1, rank=0, floats=(0, 1), integers=(0, 0), strings=(b"",)),
    Style(size=2, floats=(1, 2), integers=(1, 1)),
)
FLOAT_RANGES = ((0, 1), (-1, 1), (0, 255), (-0.1, 0.1))
"""Tried in turn while the model is saturated, or magnifies rounding."""


def seeded_input(port: Port, style: Style, vocabulary: Sequence[bytes] = ()) -> Array:
    # The legacy generator is the one whose stream NumPy promises never to change.
    random = np.random.RandomState(zlib.crc32(f"{style.batch} {port.name}".encode()))
    sizes = (None,) * style.rank if port.shape is None else port.shape
    shape = [
        (style.size if axis else style.batch) if size is None else size
        for axis, size in enumerate(sizes)
    ]
    if port.shape is None and style.rank == 4:
        shape[-1] = 3  # Most likely an image.
    if np.prod(shape, dtype=float) > MAX_ELEMENTS:
        raise ValueError(f"the input {port.name} would have over {MAX_ELEMENTS:,} values")
    if port.dtype == "string":
        # In turn rather than at random, so that even two strings have a key and other letters.
        words = [*vocabulary, *_WORDS]
        words.insert(1, _OTHER_LETTERS)
        return np.resize(np.roll(np.array(style.strings or words), -style.first_word), shape)
    dtype = np.dtype(port.dtype)
    if dtype.kind in "fc":
        values = random.uniform(*style.floats, shape)
        if dtype.kind == "c":
            return np.asarray(values + 1j * random.uniform(*style.floats, shape), dtype)
        return np.asarray(values, dtype)
    is_image = port.dtype == "uint8" and len(shape) >= 3
    low, high = (0, 1) if dtype.kind == "b" else (0, 255) if is_image else style.integers
    if _SEGMENTS.search(port.name):
        low, high = min(low, 1), min(high, 1)
    return np.asarray(random.randint(low, high + 1, shape), dtype)


def seeded_mask(like: Array) -> Array:
    """Ones and then zeros along the last axis, as a padded sequence has. The first row is whole."""
    if not like.size or not like.ndim:
        return np.ones_like(like)
    *rows, size = like.shape
    lengths = size - np.arange(like.size // size).reshape([*rows, 1]) * 3 % -(-size // 2)
    return np.asarray(np.arange(size) < lengths, like.dtype)


def nudged(value: Array) -> Array:
    """`value` with its floats one rounding step up or down, or `value` itself if it has none."""
    if value.dtype.kind not in "fc" or value.dtype == np.float16:
        return value
    signs = np.random.RandomState(0).choice(np.array([-1, 1], np.int8), value.shape)
    if value.ndim < 4:  # Outside an image, a whole number is likely an index or a mask.
        signs = signs * (value != np.round(value))
    return np.asarray(value + value * np.finfo(value.dtype).eps * signs, value.dtype)


def read_sample(path: Path) -> Array:
    hint = "Write it with numpy.save, as an array of numbers, bytes or str."
    try:
        with path.open("rb") as stream:
            array = np.lib.format.read_array(stream, allow_pickle=False)
            if stream.read(1):
                raise UsageError(
                    f"the sample {path} has more bytes than its header says",
                    hint="A copy in text mode does this. Copy it as binary, or save it again.",
                )
            return storable(array)
    except OSError as error:
        raise UsageError(
            f"cannot read the sample {path}: {error.strerror or error}", hint="Check the path."
        ) from error
    except (ValueError, EOFError, MemoryError) as error:
        raise UsageError(f"the sample {path} is not a .npy array: {error}", hint=hint) from error


def match_samples(
    samples: Mapping[str, str], inputs: Sequence[Port], *, alone: bool
) -> dict[str, Array]:
    """The samples that are meant for `inputs`, by input name, each checked against its input."""
    ports = {port.name: port for port in inputs}
    if len(inputs) == 1:
        ports[""] = inputs[0]
    matched = {}
    for name, file in sorted(samples.items()):
        if name in ports:
            matched[ports[name].name] = _fitted(read_sample(Path(file)), ports[name], file)
        elif alone:
            problem = f"has no input {name!r}" if name else f"has {len(inputs)} inputs"
            raise UsageError(
                f"--sample does not fit: the model {problem}",
                hint="Write --sample NAME=FILE.npy. The inputs are: "
                + (", ".join(port.name for port in inputs) or "none"),
            )
    return matched


def _fitted(sample: Array, port: Port, file: str) -> Array:
    if port.shape is not None and (
        len(port.shape) != sample.ndim
        or any(size not in (None, got) for size, got in zip(port.shape, sample.shape, strict=True))
    ):
        wanted = ", ".join("any" if size is None else str(size) for size in port.shape)
        raise UsageError(
            f"the sample {file} has shape {list(sample.shape)}, "
            f"but the input {port.name} takes [{wanted}]",
            hint="Save it with that shape, the batch dimension included.",
        )
    if type_name(sample) == port.dtype:
        return sample
    if "string" not in (port.dtype, type_name(sample)) and sample.dtype.kind in "biuf":
        # NumPy makes float64 and int64 unless told otherwise, so take those where nothing is lost.
        with np.errstate(all="ignore"):
            converted = sample.astype(port.dtype)
        if converted.dtype.kind == sample.dtype.kind == "f" or np.array_equal(converted, sample):
            return converted
    raise UsageError(
        f"the sample {file} is {type_name(sample)}, but the input {port.name} takes {port.dtype}",
        hint="Convert it, and save it again.",
    )
