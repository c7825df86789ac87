"""What each source file registers, defines and lacks, derived from the tree itself."""

import json
import re
import tempfile
from collections.abc import Callable, Collection, Iterable
from functools import cache
from pathlib import Path

from pydantic import Field

from tfsmith.base.datafiles import Record
from tfsmith.base.digests import cache_key, code_digest
from tfsmith.provision.context import Context
from tfsmith.provision.toolchain import Toolchain
from tfsmith.releases.engine import Extra, Release
from tfsmith.routes.engine import cpp_names
from tfsmith.routes.engine.dtypes import BY_SPELLING, unqualified
from tfsmith.routes.engine.preprocess import MISSING, Expansion, expand
from tfsmith.routes.engine.tree import BUILD_FILE

_STRING = r'"(?:[^"\\\n]|\\.)*"'
_KERNEL = re.compile(rf"TFSMITH_KERNEL\s*({_STRING})")
_OP = re.compile(rf"TFSMITH_OP\s*({_STRING})")
_MISSING = re.compile(rf'{MISSING} "([^"]*)"')
_OP_NAME = re.compile(r"Name\s*\((.*?)\)")
_DEVICE = re.compile(r"\.\s*Device\s*\([^)]*?\b(?:DEVICE_)?([A-Z_]+)\"?\s*\)")
_CONSTRAINT = re.compile(r'\.TypeConstraint(?:<([^()]+)>)?\("(\w+)"(?:,(\w+))?\)')
_STRING_CONSTANT = re.compile(r'\b(k\w+)(?:\[\])?\s*=\s*"(\w+)"')
_OTHER_CONSTANT = re.compile(r"\b(k\w+)\s*=\s*\w+::(k\w+);")


class Kernel(Record):
    text: str
    """The builder expression, as a C++ string literal."""
    op: str
    device: str
    types: dict[str, int]
    """The type that each constrained attribute must have."""
    labelled: bool = False


class SourceFile(Record):
    kernels: tuple[Kernel, ...] = ()
    ops: dict[str, str] = Field(default_factory=dict)
    """Each op that it declares, with the C++ string literal of its name's expression."""
    defines: frozenset[str] = frozenset()
    instantiates: frozenset[str] = frozenset()
    missing: tuple[str, ...] = ()
    """Headers that it includes and the trimmed tree does not have."""

    def takes(self, extras: Collection[Extra]) -> set[Extra]:
        return {extra for extra in extras if any(map(extra.supplies, self.missing))}

    def lacks(self, extras: Collection[Extra]) -> list[str]:
        return [name for name in self.missing if not any(x.supplies(name) for x in extras)]


class Index(Record):
    files: dict[str, SourceFile]
    portable: tuple[str, ...]
    """The kernel files that upstream builds for phones."""


def load_index(context: Context, tree: Path, release: Release, toolchain: Toolchain) -> Index:
    def fill(folder: Path) -> None:
        with (
            context.reporter.task("Indexing the kernels"),
            tempfile.TemporaryDirectory(dir=folder) as scratch,
        ):
            index = _build(tree, release, toolchain, Path(scratch))
        (folder / "index.json").write_text(index.model_dump_json(exclude_defaults=True))

    indexer = code_digest(__name__)
    key = cache_key(
        tree.name, release.defines, release.not_indexed, release.portable_groups, indexer
    )
    folder = context.cache.entry("indexes", key, fill)
    return Index.model_validate_json((folder / "index.json").read_bytes())


def _build(tree: Path, release: Release, toolchain: Toolchain, scratch: Path) -> Index:
    layout = release.layout
    skipped = re.compile(release.not_indexed)
    names = (path.relative_to(tree).as_posix() for path in (tree / "tensorflow").rglob("*.cc"))
    files = sorted(name for name in names if not skipped.search(name))
    shared = dict(
        _STRING_CONSTANT.findall((tree / layout.constants_header).read_text(encoding="utf-8"))
    )
    indexed = {
        expansion.file: describe(expansion, shared)
        for expansion in expand(tree, release, toolchain, files, scratch)
    }
    build_file = (tree / layout.kernels / BUILD_FILE).read_text(encoding="utf-8")
    portable = set(portable_files(build_file, release.portable_groups, layout.kernels)) & set(
        indexed
    )
    return Index(files=indexed, portable=tuple(sorted(portable)))


def describe(expansion: Expansion, shared_constants: dict[str, str]) -> SourceFile:
    @cache
    def constants() -> dict[str, str]:
        known = shared_constants | dict(_STRING_CONSTANT.findall(expansion.whole))
        aliases = _OTHER_CONSTANT.findall(expansion.whole)
        return known | {name: known[other] for name, other in aliases if other in known}

    def op_name(expression: str) -> str:
        pieces = re.findall(r'"(\w*)"', expression)
        return "".join(pieces) if pieces else constants().get(unqualified(expression), "")

    kernels = (_kernel(text, op_name) for text in dict.fromkeys(_KERNEL.findall(expansion.whole)))
    return SourceFile(
        kernels=tuple(kernel for kernel in kernels if kernel.device in ("CPU", "DEFAULT")),
        ops={op_name(json.loads(text)): text for text in _OP.findall(expansion.whole)},
        defines=frozenset(cpp_names.definitions(expansion.own)),
        instantiates=frozenset(cpp_names.instantiations(expansion.whole)),
        missing=tuple(dict.fromkeys(_MISSING.findall(expansion.whole))),
    )


def _kernel(text: str, op_name: Callable[[str], str]) -> Kernel:
    builder = json.loads(text)
    name, device = _OP_NAME.search(builder), _DEVICE.search(builder)
    # A type that we cannot read, such as a local alias, is taken to match any.
    types = {
        attribute: BY_SPELLING[spelling].number
        for argument, attribute, constant in _CONSTRAINT.findall(unqualified(builder))
        if (spelling := argument or constant) in BY_SPELLING
    }
    return Kernel(
        text=text,
        op=op_name(name[1]) if name else "",
        device=device[1] if device else "CPU",
        types=types,
        labelled=".Label(" in unqualified(builder),
    )


def portable_files(build_file: str, groups: Iterable[str], here: str) -> list[str]:
    """The sources that upstream's BUILD file lists in `groups`, here or in a package below."""
    files = []
    for group in groups:
        body = build_file.partition(f'name = "{group}"')[2].partition("\n)")[0]
        for package, name in re.findall(r'"(?://([\w/]+):)?([\w/]+\.cc)"', body):
            files.append(f"{package or here}/{name}")
    return files
