"""From the evidence to a verdict: the features required, those merely present, and how sure."""

import re
from collections import Counter
from functools import reduce
from operator import and_, or_
from typing import Literal

from tfsmith.audit.cpu.features import (
    AVX,
    BIT,
    FEATURES,
    OLD_FORM,
    level_mask,
    level_name,
    mask_of,
    names_of,
)
from tfsmith.audit.cpu.functions import CPU_QUERY, MAX_FUNCTION, Functions
from tfsmith.audit.cpu.guards import Guards, reads_any, variables_of
from tfsmith.audit.cpu.survey import Survey, evenly, survey
from tfsmith.audit.cpu.trimmed import read_trimmed
from tfsmith.base.datafiles import Record
from tfsmith.binaries.binary import Binary
from tfsmith.binaries.code import addresses, among
from tfsmith.targets.cpu import level_features
from tfsmith.targets.target import CpuLevel

Confidence = Literal["high", "medium", "low"]

_MAX_ROOTS = 400
_MAX_RESOLVERS = 20
_MAX_QUESTIONS = 500
_SHARE_OF_EXPORTS = 0.25
_GO_LEVEL = re.compile(rb"\nbuild\tGO(?:AMD64=v(\d)|ARM64=v(\d\.\d))")


class CpuVerdict(Record):
    level: str
    required: tuple[str, ...]
    present: tuple[str, ...]
    """Code for these is there, but is not needed in order to run."""
    confidence: Confidence
    reason: str


Finding = tuple[int, Confidence, str]


def judge(binary: Binary, functions: Functions, budget: int) -> CpuVerdict:
    """`budget` is the number of bytes of code to read for each kind of evidence."""
    if binary.trimmed and (known := read_trimmed(functions, budget)):
        needed, present = known
        found: Finding = needed, "high", "it needs all but the kernels that it chooses by the CPU"
    else:
        seen = survey(functions, budget)
        present, found = (
            seen.present,
            _go(binary) or _Analysis(binary, functions, seen, budget).run(),
        )
    required, confidence, reason = found
    stated = level_mask(binary.stated_level)
    if stated & ~required:
        required, confidence = required | stated, "high"
        reason = "the file declares this level to the loader"
    return CpuVerdict(
        level=level_name(binary.arch, required),
        required=names_of(required),
        present=names_of(present & ~required),
        confidence=confidence,
        reason=reason,
    )


def at_least(verdict: CpuVerdict, level: CpuLevel, reason: str) -> CpuVerdict:
    """`verdict` for a binary that is known, from outside it, to be built for an x86-64 `level`."""
    required = mask_of([*verdict.required, *level_features(level)])
    if level_name("x86_64", required) == verdict.level:
        return verdict
    return CpuVerdict(
        level=level_name("x86_64", required),
        required=names_of(required),
        present=names_of(mask_of(verdict.present) & ~required),
        confidence="high",
        reason=reason,
    )


def _go(binary: Binary) -> Finding | None:
    """Go tests the CPU inline everywhere, and refuses to start below the level that it records."""
    for name, content in binary.sections:
        if name in (".go.buildinfo", "__go_buildinfo"):
            match = _GO_LEVEL.search(content.peek(0, 1 << 20))
            x86, arm = match.groups(b"") if match else (b"", b"")
            mask = level_mask(int(x86)) if x86 else BIT["lse"] if arm > b"8.0" else 0
            return mask, "high", "Go records the level that it was built for"
    return None


class _Analysis:
    def __init__(self, binary: Binary, functions: Functions, seen: Survey, budget: int) -> None:
        self._binary, self._functions, self._code = binary, functions, functions.code
        self._seen, self._budget = seen, budget

    def run(self) -> Finding:
        seen, code = self._seen, self._code
        if not seen.present:
            scope = "no instruction" if seen.complete else "no instruction in an even sample"
            return 0, "high" if seen.complete else "medium", f"{scope} is beyond the baseline"
        questions = self._questions()
        mains = self._mains()
        if self._chooses(questions, mains):
            return self._unavoidable(questions, mains)
        if mains and (finding := self._reachable(questions, mains)):
            return finding
        if code.self_contained:
            return self._unavoidable(questions, mains)
        reason = "it never asks what the CPU has, so it needs all that it holds"
        return seen.present, "high" if seen.complete else "medium", reason

    def _questions(self) -> set[int]:
        """The functions that hold an instruction which asks the CPU."""
        found: set[int] = set()
        for start, content, _ in self._code.text.regions:
            for offset in self._functions.decoder.questions(content):
                found.add(self._code.function_at(start + offset))
                if len(found) >= _MAX_QUESTIONS:
                    return found
        return found

    def _mains(self) -> list[int]:
        """Where a program's own code starts: `main`, which start-up code names by a pointer."""
        code, functions = self._code, self._functions
        if code.entry is None:
            return []
        if main := code.find(b"main"):
            return [main]
        for address in (code.entry, *sorted(functions[code.entry].calls)):
            if pointers := functions[address].pointers:
                return sorted(pointers)
        return [code.entry]

    def _chooses(self, questions: set[int], mains: list[int]) -> bool:
        """Whether the binary chooses code by the CPU, other than in the C library."""
        code = self._code
        if not code.self_contained:
            asks = any(map(CPU_QUERY[code.arch].search, self._binary.symbols.imported))
            return bool(questions) or code.has_ifuncs or asks or self._reads_cpuinfo()
        # On Arm the kernel is asked, by a call that looks like any other once it is linked in.
        if code.arch == "aarch64" or code.entry is None or mains == [code.entry]:
            return code.arch == "aarch64" or bool(questions)
        start_up = self._functions.reach([code.entry], self._budget)
        return bool(questions - start_up) or self._reads_cpuinfo()

    def _reads_cpuinfo(self) -> bool:
        return any(
            next(content.find_all(b"/proc/cpuinfo"), None) is not None
            for name, content in self._binary.sections
            if name.startswith(".rodata")
        )

    def _reachable(self, questions: set[int], mains: list[int]) -> Finding | None:
        """For a program that makes no choice: all that it can reach, if that can be followed."""
        code, functions = self._code, self._functions
        variables = variables_of(functions[address] for address in questions)
        queue = [*mains, *code.initializers, *code.stored().tolist(), *code.exports.tolist()]
        seen, budget, mask = set[int](), self._budget, 0
        for address in queue:
            if address not in seen:
                seen.add(address)
                function = functions[address]
                budget -= function.end - address
                if budget < 0:
                    return None
                mask |= function.uses & FEATURES
                queue += function.calls
                # The C library's own choices end in taking one variant's address.
                if address in mains or not reads_any(function, variables):
                    queue += function.pointers
        if len(code.starts) < len(seen) // 2 or (
            mains == [code.entry] and code.find(b"main") is None
        ):
            return None
        return mask, "high", "it never asks what the CPU has, so it needs all that it can reach"

    def _unavoidable(self, questions: set[int], mains: list[int]) -> Finding:
        """For a binary that makes choices: what it needs whichever way they fall."""
        code, functions, seen = self._code, self._functions, self._seen
        start_up = mains + evenly(code.initializers, _MAX_ROOTS)
        # Rust and others hand the real `main` to their run time.
        handed = {at: min(found) for at in mains if len(found := functions[at].pointers) == 1}
        variants = [functions[at].pointers for at in evenly(code.resolvers, _MAX_RESOLVERS)]
        # A large library's exports can be mostly kernels, whose names leaked out.
        exports = [] if mains or seen.is_large else evenly(self._plain_exports(), _MAX_ROOTS)
        budget = max(self._budget // 8, MAX_FUNCTION)
        reached = functions.reach([*start_up, *handed.values()], budget)
        reached |= functions.reach((at for group in variants for at in group), budget)
        reached |= functions.reach(exports, budget, pointers=True)
        guards = Guards(functions, questions)

        start_up += [real for main, real in handed.items() if not guards.asks(main)]
        needs = [guards.needs(at) for at in start_up]
        # An indirect function needs what the humblest of its variants needs.
        needs += [reduce(and_, map(guards.needs, group)) for group in variants if len(group) > 1]
        used = reduce(or_, (functions[at].uses for at in reached), 0)
        certain, throughout = reduce(or_, needs, 0) & used, seen.throughout
        likely = throughout | used & self._most_exports(reached.intersection(exports), guards)
        likely |= seen.beside_avx if (certain | likely) & AVX else 0
        if likely & ~certain:
            reason = "it chooses some code by the CPU, but its ordinary code uses these features"
            return certain | likely, "medium", reason
        if certain:
            reason = "it chooses some code by the CPU, but start-up uses these features untested"
            return certain, "high" if certain & throughout else "medium", reason
        reason = "it chooses code by the CPU, and each use that was followed has an alternative"
        return 0, "medium" if len(code.starts) > len(reached) // 2 else "low", reason

    def _plain_exports(self) -> list[int]:
        """Those that no table names. A table of kernels is how a library picks one."""
        exports = self._code.exports
        found: list[int] = exports[~among(exports, addresses(self._code.stored()))].tolist()
        return found

    def _most_exports(self, exports: set[int], guards: Guards) -> int:
        """A library may export a variant for callers who ask first, so one export proves little."""
        inner = {
            address
            for start, function in self._functions.known.items()
            for address in function.calls | function.pointers
            if address != start
        }
        outer = [address for address in exports if address not in inner]
        votes = Counter(name for address in outer for name in names_of(guards.needs(address)))
        uses = [self._functions[address].uses for address in exports]
        old, new = (sum(bool(mask & bit) for mask in uses) for bit in (OLD_FORM, AVX))
        mask = sum(BIT[name] for name, n in votes.items() if n > _SHARE_OF_EXPORTS * len(outer))
        # Exports in SSE beside those in AVX are the alternatives to them.
        return 0 if mask & AVX and new <= 4 * old else mask
