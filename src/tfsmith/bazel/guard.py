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
    output_base: str
    began: float
    adopters: list[int]
    """The processes that can become an orphan's parent: init, and our own ancestors."""

    @property
    def mark(self) -> str:
        """A JVM option, by which this session's client and server are known."""
        return f"-Dtfsmith.session={self.session}"

    def end_all(self) -> None:
        """Bazel journals finished actions as it goes, and saves no more when it is interrupted."""
        _kill(_marked(self.mark))
        self.clear_after_dead_server()

    def clear_after_dead_server(self) -> None:
        """A killed server leaves its compilers running, and a pid file that stalls Bazel."""
        _kill(self._orphaned_actions())
        pid_file = Path(self.output_base, "server/server.pid.txt")
        with suppress(OSError, ValueError, psutil.Error):
            if not _alive({psutil.Process(int(pid_file.read_text()))}):
                pid_file.unlink()

    def _orphaned_actions(self) -> set[psutil.Process]:
        """Orphans in our output base that began after us. A user's shell there has a terminal."""
        found = set()
        for process in psutil.process_iter():
            with suppress(psutil.Error, OSError):
                if (
                    process.ppid() in self.adopters
                    and process.create_time() >= self.began
                    and Path(process.cwd()).is_relative_to(self.output_base)
                    and process.terminal() is None
                    and process != psutil.Process()
                ):
                    found.add(process)
        return found


@contextmanager
def guarded(output_base: Path) -> Iterator[Guard]:
    """Processes that carry the guard's mark, and all that they started, end with the block."""
    us = psutil.Process()
    adopters = [1, *(parent.pid for parent in us.parents())]
    guard = Guard(uuid.uuid4().hex, str(output_base), us.create_time(), adopters)
    # Not `process.spawn`: its children die with us, and this one must not. It inherits our
    # environment because it has to find the same psutil.
    with subprocess.Popen(
        [sys.executable, "-P", __file__, json.dumps(asdict(guard))],
        stdin=subprocess.PIPE,
        start_new_session=True,
    ) as watcher:
        try:
            yield guard
        finally:
            guard.end_all()
            watcher.kill()  # Not reached if a second Ctrl-C cuts in, and then it finishes the job.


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
    sys.stdin.read()  # It closes when tfsmith dies.
    Guard(**json.loads(sys.argv[1])).end_all()
