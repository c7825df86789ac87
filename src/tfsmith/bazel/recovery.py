"""Which failures are worth another try, and how."""

import re
from dataclasses import dataclass, field, replace
from typing import Literal

from tfsmith.resources import Limits

Fault = Literal["killed", "server", "download", "bad-download"]

_DOWNLOAD_ATTEMPTS = 4
_ATTEMPTS_WITH_ONE_JOB = 2

# The first match of the first pattern that matches anywhere names the fault.
_SIGNS: dict[Fault, re.Pattern[str]] = {
    "killed": re.compile(
        r"^ERROR: .*(?:\((?:Killed|Exit 137|Signal 9)\)|exited with status 137)"
        r"|^\S+: (?:fatal error|internal compiler error|error: unable to execute command): Killed"
        r"|^\S+: (?:fatal )?error: .* terminated with signal 9"
        r"|^nvcc error +: .* died due to signal 9"
        r"|^\S+: line \d+: +\d+ Killed"
        r"|^(?:virtual memory exhausted|\S+: out of memory allocating|LLVM ERROR: out of memory)"
    ),
    "server": re.compile(r"^Server terminated abruptly"),
    "bad-download": re.compile(
        r"^(?:ERROR|Error in |java\.io).*Error downloading.*"
        r"(?:Checksum was|404 Not Found|PKIX|download is disabled)[^,]*$"
    ),
    "download": re.compile(r"^(?:ERROR|Error in |java\.io).*Error downloading"),
}


def fault_in(line: str) -> Fault | None:
    return next((fault for fault, sign in _SIGNS.items() if sign.search(line)), None)


@dataclass
class Recovery:
    """Remembers what has been tried, so that every run of retries comes to an end."""

    limits: Limits
    offline: bool
    pause: float = field(default=0, init=False)
    """Seconds to wait before the next try."""
    _lone_kills: int = field(default=0, init=False)
    _failed_downloads: int = field(default=0, init=False)

    def next_step(self, faults: set[Fault]) -> str | None:
        """Prepare another try and say what it is, or `None` if none would help."""
        self.pause = 0
        if faults & {"killed", "server"}:
            return self._after_kill("A compiler" if "killed" in faults else "Bazel")
        if "download" in faults and not self.offline:
            self._failed_downloads += 1
            if self._failed_downloads < _DOWNLOAD_ATTEMPTS:
                self.pause = 2 ** (self._failed_downloads - 1)
                attempt = f"{self._failed_downloads + 1} of {_DOWNLOAD_ATTEMPTS}"
                return f"A download failed. Trying again ({attempt})."
        return None

    def _after_kill(self, victim: str) -> str | None:
        what = f"{victim} was killed, most likely for lack of memory."
        before = self.limits.jobs
        if before == 1:
            self._lone_kills += 1
            if self._lone_kills >= _ATTEMPTS_WITH_ONE_JOB:
                return None
            return f"{what} Trying once more with 1 job."
        jobs = before // 2
        self.limits = replace(self.limits, jobs=jobs)
        return f"{what} Going on with {jobs} job{'s' * (jobs > 1)} instead of {before}."
