"""Ends a Bazel server and all that it started, even when tfsmith is killed with SIGKILL.

The server detaches from its client and gives each action a session of its own, so no process
group holds them. This file therefore runs as a small program that outlives tfsmith by a moment.
"""

import json
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import asdict, dataclass
from pathlib import Path

import psutil

_SECONDS_TO_DIE = 5


@dataclass(frozen=True)
class Guard:
    session: str
    output_base: str | None
    began: float
    adopters: list[int]
    """The processes that can become an orphan's parent: init, and our own ancestors."""

    @property
    def mark(self) -> str:
        """A JVM option, by which this session's client and server are known."""
        return f"-Dtfsmith.session={self.session}"

    def end_all(self) -> None:
        """Bazel journals finished actions as it goes, so a gentler end would save no more."""
        _kill(_marked(self.mark))
        self.clear_after_dead_server()

    def clear_after_dead_server(self) -> None:
        """A killed server leaves its compilers running, and a pid file that stalls Bazel."""
        if self.output_base is None:
            return
        _kill(self._orphans_in(self.output_base))
        pid_file = Path(self.output_base, "server/server.pid.txt")
        with suppress(OSError, ValueError, psutil.Error):
            if not _alive({psutil.Process(int(pid_file.read_text()))}):
                pid_file.unlink()

    def _orphans_in(self, folder: str) -> set[psutil.Process]:
        """Those that began after us and have no terminal, which spares the user's own shell."""
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if (
                    process.ppid() in self.adopters
                    and process.create_time() >= self.began
                    and Path(process.cwd()).is_relative_to(folder)
                    and process.terminal() is None
                    and process != psutil.Process()
                ):
                    found.add(process)
        return found


@contextmanager
def guarded() -> Iterator[str]:
    """Yields a JVM option. Any JVM that carries it, and all that it started, end with the block."""
    with guarded_server(None) as guard:
        yield guard.mark


@contextmanager
def guarded_server(output_base: Path | None) -> Iterator[Guard]:
    """As `guarded`, and actions end too if their server died before them."""
    us = psutil.Process()
    adopters = [1, *(parent.pid for parent in us.parents())]
    folder = str(output_base) if output_base else None
    guard = Guard(uuid.uuid4().hex, folder, us.create_time(), adopters)
    # Not `process.spawn`: its children die with us, and this one must not. It inherits our
    # environment because it has to find the same psutil.
    with subprocess.Popen(
        [sys.executable, "-P", __file__, json.dumps(asdict(guard))],
        stdin=subprocess.PIPE,
        start_new_session=True,
    ):
        yield guard


def _marked(mark: str) -> set[psutil.Process]:
    found = set()
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if any(word.endswith(mark) for word in process.cmdline()):
                found.add(process)
    return found


def _descendants(parents: set[psutil.Process]) -> set[psutil.Process]:
    found: set[psutil.Process] = set()
    for parent in parents:
        with suppress(psutil.Error):
            if parent not in found:
                found.update(parent.children(recursive=True))
    return found


def _alive(processes: set[psutil.Process]) -> set[psutil.Process]:
    found = set()
    for process in processes:
        with suppress(psutil.Error):
            if process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
                found.add(process)
    return found


def _kill(processes: set[psutil.Process]) -> None:
    """Stop them all first, so that none starts a child that we miss."""
    stopped: set[psutil.Process] = set()
    while fresh := _alive(processes | _descendants(stopped)) - stopped:
        for process in fresh:
            with suppress(psutil.Error):
                process.suspend()
        stopped |= fresh
    for process in stopped:
        with suppress(psutil.Error):
            process.kill()
    deadline = time.monotonic() + _SECONDS_TO_DIE
    while _alive(stopped) and time.monotonic() < deadline:
        time.sleep(0.02)


if __name__ == "__main__":
    sys.stdin.read()  # It closes when the block ends, or when tfsmith dies.
    Guard(**json.loads(sys.argv[1])).end_all()
