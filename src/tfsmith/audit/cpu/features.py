"""Sets of CPU features as bit masks, which the analysis combines by the million."""

from collections.abc import Iterable
from functools import cache

from tfsmith.targets.cpu import KNOWN_FEATURES, X86_LEVELS, level_features

BIT = {name: 1 << index for index, name in enumerate(KNOWN_FEATURES)}
FEATURES = (1 << len(BIT)) - 1
OLD_FORM = 1 << len(BIT)
"""Not a feature: an instruction that a compiler replaces when it may use AVX, or Arm's atomics."""


def mask_of(names: Iterable[str]) -> int:
    return sum(BIT[name] for name in set(names))


def names_of(mask: int) -> tuple[str, ...]:
    return tuple(name for name, bit in BIT.items() if mask & bit)


AVX = BIT["avx"]
BEFORE_V3 = AVX | BIT["f16c"]
V2 = mask_of(X86_LEVELS["x86-64-v2"])
V3 = mask_of(X86_LEVELS["x86-64-v3"]) & ~AVX
V4 = mask_of(name for name in BIT if name.startswith("avx512"))


_LADDER = ("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "avx", "f16c", "fma", "avx2", "avx512f")


@cache
def with_older(mask: int) -> int:
    """Add what compilers take for granted beside these, so that AVX2 and AVX-512 share AVX2."""
    reached = [index for index, name in enumerate(_LADDER) if mask & BIT[name] and name != "popcnt"]
    return mask | mask_of(_LADDER[: max(reached, default=0)])


def level_mask(number: int) -> int:
    """All that x86-64-v`number` has."""
    return mask_of(level_features(list(X86_LEVELS)[min(max(number, 1), 4) - 1]))


def level_name(arch: str, mask: int) -> str:
    """The lowest level that covers `mask`. AVX and F16C came before the rest of x86-64-v3."""
    if arch == "aarch64":
        return "+".join(["armv8-a", *names_of(mask)])
    if mask & (V3 | V4) & ~BEFORE_V3:
        return "x86-64-v4" if mask & V4 else "x86-64-v3"
    return "+".join(["x86-64-v2", *names_of(mask & BEFORE_V3)]) if mask & (V2 | AVX) else "x86-64"
