"""The tree's headers, as the runtime and the kernels depend on them.

Bazel would take seconds to load thousands of them, and then weigh them again for every action.
So a file with their digest stands for each group, unless a remote executor needs the files.
"""

from functools import cache
from pathlib import Path
from typing import NamedTuple

from tfsmith.base.digests import cache_key, file_digest

_HEADERS = ("tensorflow/**/*.h", "third_party/**/*.h", "third_party/**/*.inc")
_HEADERS_WITH_ANY_NAME = "third_party/eigen*/**/*"


class HeaderGroup(NamedTuple):
    files: list[str]
    digest: str


@cache
def header_groups(tree: Path, kernel_headers: tuple[str, ...]) -> dict[str, HeaderGroup]:
    """`tree` is an entry of the cache, and so does not change."""

    def matching(*patterns: str) -> set[str]:
        start = len(f"{tree}/")
        return {
            str(path)[start:] for each in patterns for path in tree.glob(each) if path.is_file()
        }

    def group(names: set[str]) -> HeaderGroup:
        return HeaderGroup(sorted(names), cache_key({n: file_digest(tree / n) for n in names}))

    kernels = matching(*kernel_headers)
    everything = matching(*_HEADERS, _HEADERS_WITH_ANY_NAME)
    return {"runtime": group(everything - kernels), "kernels": group(kernels)}
