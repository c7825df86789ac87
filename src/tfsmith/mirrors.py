"""Where packages come from. `None` leaves the choice to the registry's client."""

import os
import re
from dataclasses import dataclass


@dataclass(frozen=True)
class Mirrors:
    conda: str | None = None
    """The address of the conda-forge channel."""
    pypi: str | None = None
    """A simple index."""
    debian: str | None = None
    """The folder that holds `dists` and `pool`."""
    github: str | None = None
    """What stands in for `https://github.com`."""

    @classmethod
    def from_settings(cls) -> "Mirrors":
        def setting(name: str) -> str | None:
            return os.environ.get(f"TFSMITH_{name}_MIRROR", "").rstrip("/") or None

        return cls(setting("CONDA"), setting("PYPI"), setting("DEBIAN"), setting("GITHUB"))


def without_passwords(text: str) -> str:
    """`text` with the credentials taken out of every address in it."""
    return re.sub(r"(?<=://)[^/\s]*@|(?<=/)t/[\w-]{20,}/", "", text)
