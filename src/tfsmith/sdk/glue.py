"""A shared library for another language: its glue, linked with the sealed archive."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

from tfsmith import native
from tfsmith.base import process
from tfsmith.provision.toolchain import Toolchain
from tfsmith.sdk.linkage import SYSTEM_LIBRARIES

GLUE = native.FOLDER / "glue"

_COMPILE = ("-Os", "-fPIC", "-fvisibility=hidden", "-ffunction-sections", "-DNDEBUG", "-w")
_CXX = ("-std=c++17", "-fno-exceptions")
_LINK = (
    *("--gc-sections", "--icf=all", "-O2", "--strip-all", "--build-id", "-z,defs"),
    '--package-metadata={"name":"tfsmith"}',  # For `audit`, as on the bundle's other libraries.
)


def link_glue(
    toolchain: Toolchain,
    bundle: Path,
    sources: Sequence[Path],
    includes: Sequence[Path],
    exports: Sequence[str],
    out: Path,
) -> None:
    """`bundle` has the archive and its headers. `exports` are patterns of symbols."""
    is_cxx = any(path.suffix == ".cc" for path in sources)
    folders = (bundle / "include", native.INCLUDE_ROOT, *includes)
    with tempfile.TemporaryDirectory(dir=out.parent) as scratch:
        Path(scratch, "exports.lds").write_text(f"{{ global: {'; '.join(exports)}; local: *; }};\n")
        command = [
            *((*toolchain.cxx, *_CXX) if is_cxx else toolchain.cc),
            *(*_COMPILE, *(f"-I{folder}" for folder in folders), *map(str, sources)),
            *("-shared", "-Wl,--version-script=exports.lds", *(f"-Wl,{flag}" for flag in _LINK)),
            *(str(bundle / "lib/libtensorflow.a"), *(f"-l{name}" for name in SYSTEM_LIBRARIES)),
        ]
        process.run([*command, "-o", out], cwd=Path(scratch))
