"""A report as text."""

import os
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path

from tfsmith.audit import cxx
from tfsmith.audit.facts import FileFacts
from tfsmith.audit.problem import Problem, some
from tfsmith.audit.report import Report
from tfsmith.targets.target import platform_name, version_key

_FILES_IN_FULL = 6
_PROBLEMS_OF_A_KIND = 3


def lines(report: Report, *, everything: bool = False) -> Iterator[str]:
    files = report.files + report.dependencies
    shown = files if everything or len(files) <= _FILES_IN_FULL else _most_demanding(files)
    for facts in shown:
        yield from _file(facts)
        yield ""
    if len(shown) < len(files):
        yield f"These are the most demanding of {len(files)} binaries; --all shows each.\n"
    for fit in report.models:
        if not fit.missing_ops:
            yield f"{fit.bundle} has all {len(fit.ops)} ops that {fit.model} needs.\n"
    yield from _problems("warning", report.warnings, everything)
    yield from _problems("problem", report.problems, everything)
    yield _conclusion(report)


def _most_demanding(files: Sequence[FileFacts]) -> list[FileFacts]:
    """For each kind of need, a file that has the most of it."""

    def newest(version: str | None) -> tuple[int, ...]:
        return version_key(version) if version else ()

    def demands(facts: FileFacts) -> list[tuple[int, ...]]:
        counts = (facts.cpu.required if facts.cpu else (), facts.cuda_archs, facts.needs)
        versions = (facts.glibc, facts.glibcxx, facts.macos)
        return [*map(newest, versions), *((len(items),) for items in counts)]

    measured = [(facts, demands(facts)) for facts in files]
    chosen: list[tuple[FileFacts, list[tuple[int, ...]]]] = []
    for index in range(len(measured[0][1])):
        best = max([*chosen, *measured], key=lambda pair: pair[1][index])
        chosen += [best] if best not in chosen else []
    return [facts for facts, _ in chosen]


def _file(facts: FileFacts) -> Iterator[str]:
    platform = platform_name(facts.os, facts.arch) if facts.os else facts.arch
    static = "static " if facts.kind == "program" and not facts.needs else ""
    yield f"{facts.path}: {static}{facts.kind} for {platform}"
    cpu, abi = facts.cpu, facts.cxx11_abi
    rows = {
        "TensorFlow": facts.tensorflow,
        "needs": ", ".join(_need(facts, name) for name in facts.needs),
        "C library": "musl" if facts.libc == "musl" else None,
        "glibc": _forced(facts, "GLIBC_", facts.glibc),
        "libstdc++": _forced(facts, "GLIBCXX_", facts.glibcxx, prefix="GLIBCXX_"),
        "macOS": facts.macos,
        "C++ ABI": None if abi is None else f"_GLIBCXX_USE_CXX11_ABI={int(abi)}",
        "CPU": cpu and f"{cpu.level}, with {cpu.confidence} confidence: {cpu.reason}",
        "  required": cpu and " ".join(cpu.required),
        "  present": cpu and " ".join(cpu.present),
        "CUDA": facts.cuda,
        "cuDNN": facts.cudnn,
        "GPU code": " ".join(facts.cuda_archs),
    }
    yield from (f"  {label:<11} {value}" for label, value in rows.items() if value)


def _need(facts: FileFacts, name: str) -> str:
    path = facts.resolved.get(name)
    return f"{name} ({os.path.relpath(path, Path(facts.path).parent)})" if path else name


def _forced(facts: FileFacts, family: str, version: str | None, prefix: str = "") -> str | None:
    if version is None:
        return None
    reasons = [
        cxx.readable(symbol.encode())
        for name, symbols in facts.forced_by.items()
        if name.startswith(family)
        for symbol in symbols or [name]
    ]
    return f"{prefix}{version}, for {some(list(dict.fromkeys(reasons)))}"


def _problems(label: str, problems: Iterable[Problem], everything: bool) -> Iterator[str]:
    ordered = sorted(problems, key=lambda problem: (problem.cause, problem.fix))
    for (cause, fix), group in groupby(ordered, key=lambda problem: (problem.cause, problem.fix)):
        alike = list(group)
        shown = alike if everything else alike[:_PROBLEMS_OF_A_KIND]
        yield f"{label}: {cause}"
        yield from (f"  {problem.path}: {problem.detail}" for problem in shown)
        if len(shown) < len(alike):
            yield f"  and {len(alike) - len(shown)} more like these"
        yield f"  fix: {fix}\n"


def _conclusion(report: Report) -> str:
    count = len(report.problems)
    found = f"{count} problem{'s' * (count != 1)}" if count else "No problems"
    if not report.files and not count:
        return "There is no native code in it."
    if report.target:
        return f"{found} on {report.target.name}."
    return f"{found} found. To check against a machine, add --target (`host` is this one)."
