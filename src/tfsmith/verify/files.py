"""Are the files the ones that the manifest lists, and for the machine that it names?"""

import os
from pathlib import Path

from tfsmith.audit.checks import architectures
from tfsmith.bundle.contents import hash_files
from tfsmith.bundle.manifest import Check, Manifest

_NAMED = 5
_BINARY_FOLDERS = ("bin", "lib")


def check_files(bundle: Path, manifest: Manifest) -> Check:
    problems, present = [], []
    for name in manifest.files:
        path = bundle / name
        if not path.is_file():
            problems.append(f"{name} is missing")
        elif path.is_symlink() and not path.resolve().is_relative_to(bundle):
            problems.append(f"{name} links to a file outside the bundle")
        elif name.startswith("bin/") and not os.access(path, os.X_OK):
            problems.append(f"{name} is not executable")
        else:
            present.append(name)
    found = hash_files(bundle, present)
    problems += [f"{name} has changed" for name in present if found[name] != manifest.files[name]]
    if not manifest.files:
        problems.append("the manifest lists no files")
    return verdict("files", problems, f"{len(present)} files match their SHA-256")


def check_architecture(bundle: Path, manifest: Manifest) -> Check:
    wanted = manifest.built_for().arch
    problems = [
        f"{name} is for {', '.join(sorted(found))}, but the bundle is for {wanted}"
        for name in binaries(bundle, manifest)
        if (found := architectures(bundle / name)) and wanted not in found
    ]
    return verdict("architecture", problems, f"every program and library is for {wanted}")


def binaries(bundle: Path, manifest: Manifest) -> list[str]:
    """The programs and libraries, without the links to them."""
    return [
        name
        for name in manifest.files
        if name.rpartition("/")[0] in _BINARY_FOLDERS
        and (bundle / name).is_file()
        and not (bundle / name).is_symlink()
    ]


def verdict(name: str, problems: list[str], success: str) -> Check:
    if not problems:
        return Check(name=name, result="passed", detail=success)
    more = [f"and {len(problems) - _NAMED} more"] if len(problems) > _NAMED else []
    return Check(name=name, result="failed", detail="; ".join(problems[:_NAMED] + more))
