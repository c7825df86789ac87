"""Writing `python/` into a bundle whose models and licences are in place."""

import base64
import csv
import hashlib
import io
import shutil
import zipfile
from pathlib import Path

from tfsmith.base.digests import cache_key, file_digest
from tfsmith.bundle.manifest import Manifest
from tfsmith.provision.toolchain import Toolchain
from tfsmith.sdk.glue import GLUE, link_glue
from tfsmith.targets.target import Target

_LIBRARY = "libtensorflow.so"
_PACKAGE = Path(__file__).with_name("package")


def write_library(toolchain: Toolchain, bundle: Path, folder: Path) -> None:
    """What the wheel loads, made of `bundle`'s archive."""
    link_glue(toolchain, bundle, [GLUE / "python.c"], (), ["tfsmith_*", "TF_*"], folder / _LIBRARY)


def add_wheel(
    staging: Path, manifest: Manifest, target: Target, package: str, library: Path
) -> None:
    """`library` is the folder that `write_library` filled."""
    files = {
        f"{package}/__init__.py": _PACKAGE / "model.py",
        f"{package}/_runtime.py": _PACKAGE / "_runtime.py",
        f"{package}/{_LIBRARY}": library / _LIBRARY,
    }
    files |= {f"{package}/{model.file}": staging / model.file for model in manifest.models}
    digests = {name: file_digest(path) for name, path in files.items()}
    # pip passes over a wheel whose version is installed, so new weights need a new one.
    version = f"0+g{cache_key(digests)}"
    info = f"{package.lower()}-{version}.dist-info"
    tag = f"py3-none-manylinux_{(target.glibc or '2.17').replace('.', '_')}_{target.arch}"
    for path in sorted((staging / "licenses").iterdir()):
        files[name := f"{info}/licenses/{path.name}"], digests[name] = path, file_digest(path)
    texts = {
        f"{package}/py.typed": "",
        f"{info}/WHEEL": (
            f"Wheel-Version: 1.0\nGenerator: tfsmith\nRoot-Is-Purelib: false\nTag: {tag}\n"
        ),
        f"{info}/METADATA": (
            f"Metadata-Version: 2.1\nName: {package}\nVersion: {version}\n"
            f"Summary: Models, and TensorFlow {manifest.tensorflow} built for them ({target.cpu})\n"
            "Requires-Python: >=3.9\nRequires-Dist: numpy\n"
        ),
    }
    rows = [_row(name, digests[name], path.stat().st_size) for name, path in files.items()]
    for name, text in texts.items():
        rows.append(_row(name, hashlib.sha256(text.encode()).hexdigest(), len(text.encode())))
    record = io.StringIO()
    csv.writer(record, lineterminator="\n").writerows([*rows, (f"{info}/RECORD", "", "")])

    (staging / "python").mkdir()
    wheel = staging / "python" / f"{package.lower()}-{version}-{tag}.whl"
    with zipfile.ZipFile(wheel, "w") as archive:
        for name, path in files.items():
            entry = _entry(name, path.stat().st_size)
            with path.open("rb") as source, archive.open(entry, "w") as copy:
                shutil.copyfileobj(source, copy)
        for name, text in (*texts.items(), (f"{info}/RECORD", record.getvalue())):
            archive.writestr(_entry(name, 0), text)


def _row(name: str, sha256: str, size: int) -> tuple[str, str, str]:
    digest = base64.urlsafe_b64encode(bytes.fromhex(sha256)).rstrip(b"=").decode()
    return name, f"sha256={digest}", str(size)


def _entry(name: str, size: int) -> zipfile.ZipInfo:
    """With no date, so that the same files give the same wheel. Weights hardly compress."""
    entry = zipfile.ZipInfo(name)
    entry.compress_type = zipfile.ZIP_STORED if name.endswith(".pb") else zipfile.ZIP_DEFLATED
    entry.external_attr = (0o100755 if name.endswith(".so") else 0o100644) << 16
    entry.file_size = size
    return entry
