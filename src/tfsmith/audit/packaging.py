"""What a wheel or a bundle says of itself, in the files around its binaries."""

import json
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from tfsmith.audit.cpu.verdict import at_least
from tfsmith.audit.facts import FileFacts
from tfsmith.audit.sources import Source
from tfsmith.targets.cpu import X86_LEVELS

_DISTRIBUTION = re.compile(
    r"(intel[-_])?(tensorflow|tf[-_]nightly)([-_](cpu|gpu|macos|aarch64|rocm|intel|aws))*", re.I
)


def is_in_wheel(source: Source, path: str) -> bool:
    return any(_holds(root, path) for root, _ in _wheels(source))


def is_wheel(source: Source) -> bool:
    return any(_wheels(source))


def manifests(source: Source) -> Iterator[tuple[str, dict[str, Any]]]:
    """Each bundle's folder and manifest."""
    for path, content in source.notes.items():
        if posixpath.basename(path) == "manifest.json":
            try:
                manifest = json.loads(content.removeprefix("\ufeff"))
            except (ValueError, RecursionError):
                continue
            if isinstance(manifest, dict) and {"tensorflow", "route"} <= manifest.keys():
                yield posixpath.dirname(path), manifest


def complete(source: Source, facts: FileFacts) -> None:
    """Add what the binary does not say itself. TensorFlow opens CUDA's libraries only later."""
    for root, metadata in _wheels(source):
        name, version = (_field(f"(?m)^{key}: *(\\S+)", metadata) for key in ("Name", "Version"))
        if _holds(root, facts.path) and _DISTRIBUTION.fullmatch(name or ""):
            facts.tensorflow = facts.tensorflow or version
    for root, manifest in manifests(source):
        if _holds(root, facts.path):
            facts.tensorflow = facts.tensorflow or str(manifest["tensorflow"])
            _built_for(manifest, facts)
    for path, content in source.notes.items():
        package = path.removesuffix("/python/platform/build_info.py")
        if package != path and _holds(package, facts.path) and facts.cuda_archs:
            number = r"""_version(?:_number)?['"]?\s*[,:=]\s*['"](\d{1,4}(?:\.\d{1,4})*)['"]"""
            facts.cuda = _field("cuda" + number, content) or facts.cuda
            facts.cudnn = _field("cudnn" + number, content) or facts.cudnn


def _built_for(manifest: dict[str, Any], facts: FileFacts) -> None:
    """A trimmed bundle's tf-run refuses a lesser CPU, whatever instructions it holds."""
    target = manifest.get("target")
    level = next(
        (key for key in X86_LEVELS if isinstance(target, dict) and key == target.get("cpu")), None
    )
    if level and facts.cpu and facts.arch == "x86_64" and manifest["route"] == "trimmed":
        facts.cpu = at_least(facts.cpu, level, "its bundle's manifest says so")
        facts.cpu_level = facts.cpu.level


def _wheels(source: Source) -> Iterator[tuple[str, str]]:
    for path, content in source.notes.items():
        if path.endswith(".dist-info/METADATA"):
            yield posixpath.dirname(posixpath.dirname(path)), content


def _holds(folder: str, path: str) -> bool:
    return not folder or path.startswith(folder + "/")


def _field(pattern: str, content: str) -> str | None:
    match = re.search(pattern, content)
    return match[1] if match else None
