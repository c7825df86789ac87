"""What goes wrong when several binaries meet in one process."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import combinations

from tfsmith.audit import cxx
from tfsmith.audit.facts import Subject
from tfsmith.audit.problem import Problem, some

# Linkers and start-up files put these in everything.
_BOILERPLATE = frozenset(
    b"_init _fini _end _edata _etext __bss_start __bss_start__ __bss_end__ _bss_end__ __end__ "
    b"_start __data_start _IO_stdin_used _mh_execute_header __dso_handle main".split()
)
_FAMILIAR = {b"N6google8protobuf": "protobuf", b"N4absl": "Abseil", b"TF_NewSession": "TensorFlow"}


def conflicts(groups: Sequence[Sequence[Subject]]) -> Iterator[Problem]:
    """Each group is one path given. Its own files may be alternatives, and are not compared."""
    yield from _duplicates(groups)
    for left, right in combinations(groups, 2):
        mixed = (
            (one, other)
            for one in left
            for other in right
            if {one.facts.cxx11_abi, other.facts.cxx11_abi} == {True, False} and _meet(one, other)
        )
        if pair := next(mixed, None):
            yield _mixed_abi(*pair)


def _meet(one: Subject, other: Subject) -> bool:
    a, b = one.facts, other.facts
    two_forms = {a.kind, b.kind} == {"archive", "library"} and _stem(one) == _stem(other)
    two_programs = a.kind == b.kind == "program"
    return (a.os, a.arch) == (b.os, b.arch) and not two_forms and not two_programs


def _stem(subject: Subject) -> str:
    folder, name = posixpath.split(subject.location)
    return f"{folder}/{name.partition('.')[0]}"


def _duplicates(groups: Sequence[Sequence[Subject]]) -> Iterator[Problem]:
    earlier: dict[bytes, list[tuple[Subject, bytes]]] = {}
    shared: dict[tuple[Subject, Subject], set[bytes]] = defaultdict(set)
    for group in groups:
        definitions = [
            (subject, *symbol.partition(b"@")[::2])
            for subject in group
            for symbol in subject.binary.symbols.strong
        ]
        for subject, name, version in definitions:
            for other, its_version in earlier.get(name, ()):
                # Two versions of a name are two symbols; one without a version matches any.
                if name not in _BOILERPLATE and (
                    version == its_version or not version or not its_version
                ):
                    shared[other, subject].add(name)
        for subject, name, version in definitions if group is not groups[-1] else ():
            earlier.setdefault(name, []).append((subject, version))
    for (one, other), names in shared.items():
        if _meet(one, other):
            yield _duplicate(one, other, sorted(names))


def _duplicate(one: Subject, other: Subject, names: list[bytes]) -> Problem:
    copies = [what for mark, what in _FAMILIAR.items() if any(mark in name for name in names)]
    shown = list(dict.fromkeys(map(cxx.readable, names)))
    count = "a symbol" if len(names) == 1 else f"{len(names):,} symbols"
    what = f" (two copies of {' and '.join(copies)})" if copies else ""
    # A Mach-O import names its library, so two libraries' copies stay apart.
    apart = one.facts.format == "mach-o" and one.facts.kind == other.facts.kind == "library"
    return Problem(
        cause="duplicate-symbol",
        path=other.facts.path,
        detail=f"it and {one.facts.path} both define {count}{what}: {some(shown)}",
        fix="Link both against one shared copy, or hide one copy: -Wl,--exclude-libs,ALL or a "
        "version script. The lib/libtensorflow.a of `tfsmith build --want static` hides its own.",
        certain=not apart,
    )


def _mixed_abi(one: Subject, other: Subject) -> Problem:
    new, old = (one, other) if one.facts.cxx11_abi else (other, one)
    detail = f"{new.facts.path} has _GLIBCXX_USE_CXX11_ABI=1, and {old.facts.path} has 0"
    client, library = one, other
    for user, provider in ((one, other), (other, one)):
        if broken := _unlinkable(user, provider):
            client, library = user, provider
            detail += f", so {some(broken)} will not link"
            break
    return Problem(
        cause="cxx-abi",
        path=client.facts.path,
        detail=detail,
        fix=f"Compile {client.facts.path} with "
        f"-D_GLIBCXX_USE_CXX11_ABI={int(bool(library.facts.cxx11_abi))}, or pass only C types "
        "between the two.",
    )


def _unlinkable(user: Subject, provider: Subject) -> list[str]:
    """Functions that `user` imports and `provider` has, but under the other ABI's name."""
    symbols = provider.binary.symbols
    defined = {name.partition(b"@")[0] for name in (*symbols.strong, *symbols.weak)}
    wanted = {
        cxx.readable(name)
        for name in user.binary.symbols.imported
        if name.startswith(b"_Z") and name not in defined
    }
    offered = {cxx.readable(name) for name in defined} if wanted else set()
    return sorted(name for name in wanted & offered if not name.startswith("std::"))
