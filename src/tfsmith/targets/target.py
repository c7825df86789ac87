"""The machine that a bundle is built for."""

from typing import Literal

from tfsmith.datafiles import Record

OperatingSystem = Literal["linux", "macos"]
Architecture = Literal["x86_64", "aarch64"]
CpuLevel = Literal["x86-64", "x86-64-v2", "x86-64-v3", "x86-64-v4", "armv8-a"]


class Target(Record):
    name: str
    os: OperatingSystem
    arch: Architecture
    cpu: CpuLevel
    libc: Literal["glibc", "musl"] | None = "glibc"
    glibc: str | None = None
    """The oldest glibc that the result must run on."""
