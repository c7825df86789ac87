"""The tools that build and run programs for a bundle's target. Each is fetched on first use."""

import shlex
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

from tfsmith.bundle.rendering import render
from tfsmith.context import Context
from tfsmith.digests import cache_key
from tfsmith.errors import TfsmithError
from tfsmith.provision.conda import conda_environment
from tfsmith.provision.qemu import launcher
from tfsmith.provision.toolchain import clang_toolchain
from tfsmith.targets.target import Target

BUILD_TOOLS = ("cmake>=3.24", "ninja", "pkg-config")


class Unavailable(TfsmithError):
    """This machine cannot do it, which says nothing about the bundle."""


@dataclass(frozen=True)
class Compilers:
    """Scripts that stand for a whole command line, since CMake and Go want a single program."""

    cc: Path
    cxx: Path


@dataclass(frozen=True)
class Workbench:
    context: Context
    target: Target
    _turn: threading.Lock = field(default_factory=threading.Lock)

    def compilers(self) -> Compilers:
        with self._provisioning():
            cc, cxx = self._commands()
        folder = self.context.cache.entry("compilers", cache_key(cc, cxx), _scripts(cc, cxx))
        return Compilers(folder / "cc", folder / "c++")

    def tool(self, name: str) -> Path:
        """`cmake`, `ninja` or `pkg-config`."""
        with self._provisioning():
            return conda_environment(self.context, "build-tools", BUILD_TOOLS) / "bin" / name

    def launcher(self) -> list[str]:
        with self._provisioning():
            return launcher(self.context, self.target)

    def _commands(self) -> tuple[list[str], list[str]]:
        if self.target.os == "linux":
            toolchain = clang_toolchain(self.context, self.target)
            return toolchain.cc, toolchain.cxx
        if sys.platform != "darwin":
            raise Unavailable("building and running a program for macOS takes a Mac")
        # Apple's SDK cannot be provisioned, so this is the one place where we use the host's.
        arch = ["-arch", "arm64" if self.target.arch == "aarch64" else "x86_64"]
        return ["/usr/bin/cc", *arch], ["/usr/bin/c++", *arch]

    @contextmanager
    def _provisioning(self) -> Iterator[None]:
        with self._turn:  # Checks run side by side, and one progress bar fits a terminal.
            try:
                yield
            except TfsmithError as error:
                raise Unavailable(error.message, hint=error.hint) from error


def _scripts(cc: list[str], cxx: list[str]) -> Callable[[Path], None]:
    def fill(folder: Path) -> None:
        for name, command in (("cc", cc), ("c++", cxx)):
            template = Path(__file__).with_name("wrapper.sh.j2")
            render(template, folder / name, command=shlex.join(command))
            (folder / name).chmod(0o755)

    return fill
