"""Following run paths as the dynamic loader would, through folders and archives alike."""

import posixpath
import re
from collections import deque
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from tfsmith.audit.facts import Subject
from tfsmith.audit.sources import INSIDE

SYSTEM_FOLDER = re.compile(r"(/usr)?/lib(32|64)?(/[\w-]+-linux-[a-z]+)?/?$|/usr/lib/|/System/")
_ORIGIN = re.compile(r"\$ORIGIN\b|\$\{ORIGIN\}|^@loader_path")
_MAX_LINKS = 40


class Loader:
    """Fills in each subject's `resolved`. Libraries found outside the inputs join `extra`."""

    def __init__(
        self,
        subjects: Sequence[Subject],
        members: Mapping[str, str | None],
        examine: Callable[[Path], list[Subject]],
    ) -> None:
        self.extra: list[Subject] = []
        self.wrong_architecture: dict[tuple[Subject, str], Subject] = {}
        self._subjects, self._members, self._examine = subjects, members, examine
        self._at: dict[str, list[Subject]] = {}
        for subject in subjects:
            self._at.setdefault(subject.location, []).append(subject)

    def resolve(self) -> None:
        # A library inherits from the program that loads it, so programs go first.
        done: set[Subject] = set()
        needed = {posixpath.basename(name) for one in self._subjects for name in one.binary.needs}
        for subject in sorted(
            self._subjects, key=lambda one: (one.binary.kind != "program", own_name(one) in needed)
        ):
            if subject not in done:
                done |= self._load(subject, done)
        reached = done.difference(self._subjects)
        self.extra = [one for found in self._at.values() for one in found if one in reached]

    def _load(self, root: Subject, done: set[Subject]) -> set[Subject]:
        loaded: dict[str, Subject] = {}
        queue: deque[tuple[Subject, list[str]]] = deque([(root, [])])
        seen = {root}
        while queue:
            subject, inherited = queue.popleft()
            binary = subject.binary
            folders = [_expand(path, subject, root) for path in binary.run_paths]
            searched = folders + inherited if binary.run_paths_inherited else folders
            resolved = {}
            for name in binary.needs:
                found = loaded.get(name) or self._search(name, subject, root, searched)
                resolved[name] = found.facts.path if found else None
                if found:
                    loaded[name] = found
                    if found not in seen:
                        seen.add(found)
                        queue.append((found, searched if binary.run_paths_inherited else inherited))
            if subject not in done:
                subject.facts.resolved = resolved
        return seen

    def _search(
        self, name: str, subject: Subject, root: Subject, folders: list[str]
    ) -> Subject | None:
        for path in _candidates(name, subject, root, folders):
            for found in self._open(path, archived=INSIDE in subject.location):
                if (found.binary.arch, found.binary.os) == (subject.binary.arch, subject.binary.os):
                    return found
                self.wrong_architecture[subject, name] = found
        return None

    def _open(self, path: str, *, archived: bool) -> list[Subject]:
        """What is in an archive is on its way elsewhere, so this machine's files do not count."""
        if archived:
            return self._at.get(self._followed(posixpath.normpath(path)), [])
        if not path.startswith("/") or SYSTEM_FOLDER.fullmatch(posixpath.dirname(path)):
            return []
        try:
            real = Path(path).resolve(strict=True)
        except (OSError, ValueError, RuntimeError):
            return []
        if str(real) not in self._at:
            self._at[str(real)] = self._examine(real) if real.is_file() else []
        return self._at[str(real)]

    def _followed(self, path: str) -> str:
        """`path` with the links followed that it or its folders are."""
        for _ in range(_MAX_LINKS):
            prefix = path
            while INSIDE in prefix and not self._members.get(prefix):
                prefix = posixpath.dirname(prefix)
            if not (target := self._members.get(prefix)):
                break
            path = target + path.removeprefix(prefix)
        return path


def own_name(subject: Subject) -> str:
    return posixpath.basename(subject.binary.soname or subject.location)


def _expand(path: str, subject: Subject, root: Subject) -> str:
    path = _ORIGIN.sub(lambda _: posixpath.dirname(subject.location), path)
    return re.sub("^@executable_path", lambda _: posixpath.dirname(root.location), path)


def _candidates(name: str, subject: Subject, root: Subject, folders: list[str]) -> Iterator[str]:
    if "/" in name and not name.startswith("@rpath/"):
        yield _expand(name, subject, root)
    else:
        yield from (posixpath.join(folder, name.removeprefix("@rpath/")) for folder in folders)
