"""The headers and libraries inside the Go module, where `go mod vendor` finds them."""

import os
import re
import shutil
from pathlib import Path

from tfsmith.binaries.exports import needed, soname
from tfsmith.sdk.linkage import Libraries

FOLDER = "bundle"

_INCLUDE = re.compile(r'#\s*include\s+"([^"]+)"')


def carry(bundle: Path, package: Path) -> list[str]:
    """Fill `FOLDER` of `package`. Returns the file names of the libraries to link."""
    _carry_headers(bundle / "include", package, package / FOLDER / "include")
    lib, libraries = bundle / "lib", Libraries.of(bundle)
    if libraries.static:
        files = {libraries.static: lib / libraries.static}
    else:  # Under the names that the loader looks for, as vendoring drops links.
        shared = (lib / name for name in (libraries.shared, libraries.framework) if name)
        files = {Path(soname(path) or path.resolve()).name: path for path in shared}
    linked, pending = list(files), [] if libraries.static else list(files.values())
    while pending:
        for name in (Path(each).name for each in needed(pending.pop())):
            if name not in files and (lib / name).exists():
                files[name] = lib / name
                pending.append(lib / name)
    (package / FOLDER / "lib").mkdir(parents=True)
    for name, path in files.items():
        try:
            os.link(path.resolve(), package / FOLDER / "lib" / name)
        except OSError:  # A file system without hard links.
            shutil.copy(path, package / FOLDER / "lib" / name)
    return linked


def _carry_headers(include: Path, package: Path, destination: Path) -> None:
    pending = list(package.glob("*.go"))
    while pending:
        path = pending.pop()
        for name in _INCLUDE.findall(path.read_text(encoding="utf-8", errors="replace")):
            for header in (Path(os.path.normpath(root / name)) for root in (path.parent, include)):
                if not (header.is_file() and header.is_relative_to(include)):
                    continue
                if not (copy := destination / header.relative_to(include)).exists():
                    copy.parent.mkdir(parents=True, exist_ok=True)
                    shutil.copyfile(header, copy)
                    pending.append(header)
