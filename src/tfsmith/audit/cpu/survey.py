"""Which features the code holds, and which of them it was compiled with throughout."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import islice
from operator import or_
from typing import TypeVar

from tfsmith.audit.cpu.features import AVX, BIT, FEATURES, OLD_FORM, V2, V3, V4
from tfsmith.audit.cpu.functions import MAX_FUNCTION, Functions

T = TypeVar("T")

_PIECE = 4096
_SAMPLE_PIECE = 1024
_FEWEST_SAMPLES = 600
_LANDMARKS_READ = 16
_ENOUGH_FUNCTIONS = 48
_NEARLY_ALL = 0.85
_SLICES, _MOST_SLICES = 12, 9


def evenly(items: Sequence[T], count: int) -> list[T]:
    return list(items[:: max(-(-len(items) // max(count, 1)), 1)])


@dataclass(frozen=True)
class Survey:
    masks: list[int]
    """Of the functions read, in their order in the file. Optional kernels are left out."""
    present: int
    complete: bool

    @property
    def is_large(self) -> bool:
        """Whether enough functions tell of the CPU for their shares to mean something."""
        return sum(map(bool, self.masks)) >= _ENOUGH_FUNCTIONS

    @property
    def throughout(self) -> int:
        """Features that come from the compiler's flags for the whole binary.

        With AVX allowed, a compiler emits no SSE at all. Later features have no such opposite,
        but kernels for one CPU stand together in the file, while a flag's effects are all over.
        """
        if not self.is_large:
            return 0
        marked = [mask for mask in self.masks if mask]
        old = sum(bool(mask & OLD_FORM) for mask in marked)
        for bit in (AVX, BIT["lse"]):
            new = sum(bool(mask & bit) for mask in marked)
            if 2 * new >= len(marked) and new >= _NEARLY_ALL * (old + new):
                return bit
        return _widespread([mask for mask in marked if not mask & AVX], V2)

    @property
    def beside_avx(self) -> int:
        """What the AVX code was compiled with throughout, and so is required if AVX is."""
        masks = [mask for mask in self.masks if mask & AVX]
        if len(masks) < _ENOUGH_FUNCTIONS // 2:
            return 0
        return _widespread(masks, V3) | _widespread(masks, V4)


def _widespread(masks: list[int], group: int) -> int:
    def slices_with(bits: int) -> int:
        return len({at * _SLICES // len(masks) for at, mask in enumerate(masks) if mask & bits})

    if slices_with(group) < _MOST_SLICES or sum(bool(m & group) for m in masks) < len(masks) / 25:
        return 0
    return sum(bit for bit in BIT.values() if bit & group and slices_with(bit) >= _SLICES / 3)


def survey(functions: Functions, budget: int) -> Survey:
    """Read all the code, or if it is more than `budget` bytes an even sample of its functions."""
    code = functions.code
    complete = sum(region.content.size for region in code.text.regions) <= budget
    chosen, each, landmarks = code.bounds.tolist(), budget, set[int]()
    if not complete:
        chosen = evenly(chosen, max(budget // _SAMPLE_PIECE, _FEWEST_SAMPLES))
        # Without a table of functions there are few to choose, and each may be read further.
        each, landmarks = max(_SAMPLE_PIECE, budget // 4 // len(chosen)), _landmarks(functions)
    masks: list[int] = []
    rare = [mask for start in landmarks for mask in _read(functions, start, 2 * _PIECE)]
    for start in chosen:
        (rare if code.is_optional(start) else masks).extend(_read(functions, start, each))
    return Survey(masks, reduce(or_, masks + rare, 0) & FEATURES, complete)


def _read(functions: Functions, start: int, limit: int) -> Iterator[int]:
    code, span = functions.code, functions.code.span(start)
    piece = span if span <= MAX_FUNCTION else _PIECE
    for offset in range(0, min(span, limit), piece or 1):
        data = code.text.peek(start + offset, min(piece, min(span, limit) - offset))
        mask = functions.decoder.sweep(data, aligned=not offset)
        # Tables among the code, and libgcc's two-way atomics, need the slower reader.
        if mask is None or (mask & OLD_FORM and mask & BIT["lse"]):
            mask = 0 if offset else functions[start].uses
        yield mask


def _landmarks(functions: Functions) -> set[int]:
    """Functions that a sample would miss: those with the first bytes of a wide instruction."""
    code, found = functions.code, set[int]()
    for landmark in functions.decoder.LANDMARKS:
        places = (
            code.function_at(region.address + offset)
            for region in code.text.regions
            for offset in region.content.find_all(landmark)
        )
        found.update(evenly(sorted(set(islice(places, 2000))), _LANDMARKS_READ))
    return found
