"""CPU levels, and one name for each feature whatever the operating system calls it."""

from collections.abc import Iterable, Set

from tfsmith.targets.target import Architecture, CpuLevel, Target

# The x86-64 psABI's levels, each with what it adds.
X86_LEVELS: dict[CpuLevel, tuple[str, ...]] = {
    "x86-64": (),
    "x86-64-v2": ("sse3", "ssse3", "sse4.1", "sse4.2", "popcnt", "cx16"),
    "x86-64-v3": ("avx", "avx2", "bmi1", "bmi2", "f16c", "fma", "lzcnt", "movbe"),
    "x86-64-v4": ("avx512f", "avx512bw", "avx512cd", "avx512dq", "avx512vl"),
}
LEVELS: dict[Architecture, tuple[CpuLevel, ...]] = {
    "x86_64": tuple(X86_LEVELS),
    "aarch64": ("armv8-a",),
}
DEFAULT_LEVEL: dict[Architecture, CpuLevel] = {"x86_64": "x86-64-v2", "aarch64": "armv8-a"}
APPLE_SILICON = ("aes", "lse", "crc32", "sha2", "dotprod", "fp16", "rcpc", "rdm")
"""What the first of them has, and so every Arm Mac."""

_BEYOND_LEVELS = (
    *("aes", "pclmul", "sha", "adx", "gfni", "vaes", "vpclmulqdq", "avxvnni"),
    *("avx512vnni", "avx512vbmi", "avx512vbmi2", "avx512ifma", "avx512bitalg", "avx512bf16"),
    *("avx512vpopcntdq", "avx512fp16", "amx", "sse4a", "fma4", "xop"),
    *("lse", "crc32", "sha2", "dotprod", "fp16", "rcpc", "rdm", "i8mm", "bf16", "sve"),
)
# Linux's /proc/cpuinfo and macOS's sysctl, where they differ by more than case and punctuation.
_SYNONYMS = {
    "pni": "sse3",
    "abm": "lzcnt",
    "avx10": "avx",  # "AVX1.0"
    "pclmulqdq": "pclmul",
    "shani": "sha",
    "amxtile": "amx",
    "atomics": "lse",
    "sha256": "sha2",
    "asimddp": "dotprod",
    "asimdhp": "fp16",
    "asimdrdm": "rdm",
    "lrcpc": "rcpc",
}


def _squeezed(name: str) -> str:
    return name.lower().removeprefix("feat_").replace("_", "").replace(".", "")


_NAMES = _SYNONYMS | {
    _squeezed(name): name for names in (*X86_LEVELS.values(), _BEYOND_LEVELS) for name in names
}
KNOWN_FEATURES = (*(name for names in X86_LEVELS.values() for name in names), *_BEYOND_LEVELS)


def features_named(flags: Iterable[str]) -> tuple[str, ...]:
    """The features that matter to compiled code, among the flags that a system lists."""
    found = {_NAMES.get(_squeezed(flag)) for flag in flags}
    return tuple(name for name in KNOWN_FEATURES if name in found)


def level_features(level: CpuLevel) -> frozenset[str]:
    """What every CPU of `level` has."""
    if level not in X86_LEVELS:
        return frozenset()
    levels = list(X86_LEVELS)
    return frozenset(name for key in levels[: levels.index(level) + 1] for name in X86_LEVELS[key])


def level_offered(arch: Architecture, features: Set[str]) -> CpuLevel:
    """The highest level that a CPU with `features` meets in full."""
    return [level for level in LEVELS[arch] if level_features(level) <= features][-1]


def features_offered(target: Target) -> frozenset[str]:
    if target.cpu_features is None:
        return level_features(target.cpu)
    return frozenset(target.cpu_features)
