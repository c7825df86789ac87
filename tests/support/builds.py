"""Starting a build, to interrupt it."""

import os
import signal
import subprocess

import psutil
from support.cli import TFSMITH


def start_build(*options, env=None):
    return subprocess.Popen(
        [*TFSMITH, "build", *map(str, options)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        env=os.environ | (env or {}),
        # A shell starts background jobs, such as a CI run, with this signal ignored.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    )


def line_with(build, text):
    seen = []
    for line in build.stderr:
        if text in line:
            return line
        seen.append(line)
    raise AssertionError(f"the build ended before it printed {text!r}:\n{''.join(seen)}")


def survivors(processes):
    _, alive = psutil.wait_procs(processes, timeout=60)
    return [each for each in alive if each.status() != psutil.STATUS_ZOMBIE]
