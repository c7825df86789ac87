"""Ends a Bazel server and all that it started, even when tfsmith is killed with SIGKILL.

The server detaches from its client and gives each action a session of its own, so no process
group holds them. This file therefore runs as a small program that outlives tfsmith by a moment.
"""

import select
import subprocess
import sys
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import psutil

_POLL_SECONDS = 1
_GRACE_SECONDS = 3


@contextmanager
def guarded() -> Iterator[str]:
    """Yields a JVM option. Processes that carry it, and their descendants, end with the block."""
    session = uuid.uuid4().hex
    # Not `process.spawn`: its children die with us, and this one must not. It inherits our
    # environment because it has to find the same psutil.
    with subprocess.Popen(
        [sys.executable, "-P", __file__, session], stdin=subprocess.PIPE, start_new_session=True
    ):
        yield _mark(session)


def _mark(session: str) -> str:
    return f"-Dtfsmith.session={session}"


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
    deadline = time.monotonic() + _GRACE_SECONDS
    while _alive(stopped) and time.monotonic() < deadline:
        time.sleep(0.02)


def _watch(mark: str) -> None:
    # Actions are remembered because they lose their parent if the server runs out of memory.
    actions: set[psutil.Process] = set()
    while not select.select([sys.stdin], [], [], _POLL_SECONDS)[0]:
        owners = _marked(mark)
        current = _descendants(owners)
        if not owners:
            _kill(actions)
        actions = _alive(actions) | current

    # A server that has lost its client cancels the build and saves its record of finished actions.
    owners = _marked(mark)
    if busy := _descendants(owners):
        actions |= busy
        deadline = time.monotonic() + _GRACE_SECONDS
        while _alive(busy) and time.monotonic() < deadline:
            time.sleep(0.05)
        time.sleep(0.5)
    _kill(_marked(mark) | actions)


if __name__ == "__main__":
    _watch(_mark(sys.argv[1]))
