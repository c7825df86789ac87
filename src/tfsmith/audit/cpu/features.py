"""Sets of CPU features as bit masks, which the analysis combines by the million."""

from collections.abc import Iterable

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
V2 = mask_of(X86_LEVELS["x86-64-v2"])
V3 = mask_of(X86_LEVELS["x86-64-v3"]) & ~AVX
V4 = mask_of(name for name in BIT if name.startswith("avx512"))


def level_mask(number: int) -> int:
    """All that x86-64-v`number` has."""
    return mask_of(level_features(list(X86_LEVELS)[min(max(number, 1), 4) - 1]))


def level_name(arch: str, mask: int) -> str:
    """The lowest level that covers `mask`. AVX alone lies between two, and is named as such."""
    if arch == "aarch64":
        return "+".join(["armv8-a", *names_of(mask)])
    if mask & (V3 | V4):
        return "x86-64-v4" if mask & V4 else "x86-64-v3"
    return "x86-64-v2+avx" if mask & AVX else "x86-64-v2" if mask & V2 else "x86-64"
