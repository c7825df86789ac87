"""The jar of upstream's Java bindings."""

import tempfile
import zipfile
from collections.abc import Mapping, Sequence
from pathlib import Path

from tfsmith.base import process
from tfsmith.provision.conda import conda_environment
from tfsmith.provision.context import Context

_SOURCES = "tensorflow/java/src/main/java/org/tensorflow"
# The classes of `op/core` need one generated class for each op, and a build of their generator.
_FOLDERS = ("", "types", "op", "op/annotation")
_MANIFEST = "Manifest-Version: 1.0\r\nAutomatic-Module-Name: org.tensorflow\r\n\r\n"


def jdk(context: Context, version: str) -> Path:
    return conda_environment(context, "jdk", [f"openjdk={version}"]) / "lib/jvm"


def write_jar(
    home: Path,
    tree: Path,
    jar: Path,
    own: Sequence[Path] = (),
    resources: Mapping[str, Path] | None = None,
) -> None:
    """`own` are further sources. No entry has a date, so the same files give the same jar."""
    sources = [
        path for name in _FOLDERS for path in sorted((tree / _SOURCES / name).glob("*.java"))
    ]
    with tempfile.TemporaryDirectory(dir=jar.parent) as scratch:
        options = ("--release", "8", "-encoding", "UTF-8", "-d", scratch)
        process.run([home / "bin/javac", *options, *sources, *own])
        classes = {str(path.relative_to(scratch)): path for path in Path(scratch).rglob("*.class")}
        with zipfile.ZipFile(jar, "w") as archive:
            archive.writestr(zipfile.ZipInfo("META-INF/MANIFEST.MF"), _MANIFEST)
            for name, path in sorted({**classes, **(resources or {})}.items()):
                archive.writestr(zipfile.ZipInfo(name), path.read_bytes(), zipfile.ZIP_DEFLATED)
