"""conda-forge environments, with no conda installed."""

import asyncio
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from tfsmith.context import Context
from tfsmith.datafiles import Record
from tfsmith.digests import cache_key
from tfsmith.errors import DownloadError

if TYPE_CHECKING:
    from rattler import RepoDataRecord

PINS = Path(__file__).parent / "pins"
_HINT = "Check the network and proxy settings, or set TFSMITH_CONDA_MIRROR to a conda-forge mirror."


class NoSuchPackage(DownloadError):
    """The channel answered, and has nothing that fits."""


class CondaPackage(Record):
    subdir: str
    file: str
    sha256: str

    @property
    def identity(self) -> tuple[str, str, str]:
        """Name, version and build string."""
        stem = self.file.removesuffix(".conda").removesuffix(".tar.bz2")
        name, version, build = stem.rsplit("-", 2)
        return name, version, build


def host_subdir() -> str:
    arm = platform.machine() in ("arm64", "aarch64")
    if sys.platform == "darwin":
        return "osx-arm64" if arm else "osx-64"
    return "linux-aarch64" if arm else "linux-64"


def conda_environment(context: Context, name: str, specs: Sequence[str]) -> Path:
    """The prefix of a cached environment that satisfies `specs`."""
    packages = resolve(context, name, specs)
    key = cache_key([package.sha256 for package in packages])
    return context.cache.entry(
        "conda", f"{name}-{key}", lambda prefix: install(context, name, packages, prefix)
    )


def pin_name(name: str, specs: Sequence[str]) -> str:
    return f"{name}-{host_subdir()}-{cache_key(sorted(specs))}.conda.txt"


def resolve(context: Context, name: str, specs: Sequence[str]) -> list[CondaPackage]:
    """The packages pinned for `specs`. Without a pin, the first solution is locked in the cache."""
    filename = pin_name(name, specs)
    pin = PINS / filename
    if not pin.exists():

        def lock(folder: Path) -> None:
            (folder / filename).write_text(format_pins(solve(context, name, specs), specs))

        pin = context.cache.entry("pins", filename.removesuffix(".txt"), lock) / filename
    return parse_pins(pin.read_text())


def format_pins(packages: Sequence[CondaPackage], specs: Sequence[str]) -> str:
    lines = [f"{package.sha256}  {package.subdir}/{package.file}" for package in packages]
    return "\n".join([f"# {', '.join(specs)}", *lines, ""])


def parse_pins(text: str) -> list[CondaPackage]:
    rows = (line.replace("/", " ").split() for line in text.splitlines() if line[:1] != "#")
    return [CondaPackage(sha256=sha256, subdir=subdir, file=file) for sha256, subdir, file in rows]


def solve(context: Context, name: str, specs: Sequence[str]) -> list[CondaPackage]:
    context.require_network(f"the package list for {name}")
    import rattler  # Slow to import, and a warm cache never needs it.
    from rattler.exceptions import SolverError

    gateway = rattler.Gateway(cache_dir=context.cache.folder("conda-repodata"))
    with context.reporter.task(f"Choosing {name} from conda-forge"):
        try:
            records = asyncio.run(
                rattler.solve(
                    [_channel(context)],
                    specs,
                    gateway=gateway,
                    virtual_packages=rattler.VirtualPackage.detect(),
                )
            )
        except SolverError as error:
            raise NoSuchPackage(
                f"conda-forge has no {', '.join(specs)} for {host_subdir()}: {error}",
                hint="If you use a mirror, check that it carries all of conda-forge.",
            ) from error
        except Exception as error:  # rattler's errors share no base class.
            raise DownloadError(
                f"cannot get {', '.join(specs)} from conda-forge: {error}", hint=_HINT
            ) from error
    return [
        CondaPackage(subdir=record.subdir, file=record.file_name, sha256=record.sha256.hex())
        for record in sorted(records, key=lambda record: record.file_name)
        if record.sha256
    ]


def install(context: Context, name: str, packages: Sequence[CondaPackage], prefix: Path) -> None:
    """Put exactly `packages` into `prefix`. rattler checks each download against its hash."""
    import rattler

    store = context.cache.folder("conda-packages")
    if not all(any(store.glob("-".join(package.identity) + "*")) for package in packages):
        context.require_network(name)
    records = [_record(package, _channel(context)) for package in packages]
    with context.reporter.task(f"Installing {name} from conda-forge"):
        try:
            asyncio.run(
                rattler.install(
                    records,
                    prefix,
                    cache_dir=store,
                    client=rattler.Client.default_client(),
                    execute_link_scripts=False,
                    show_progress=False,
                )
            )
        except Exception as error:
            raise DownloadError(f"cannot install {name}: {error}", hint=_HINT) from error


def _record(package: CondaPackage, channel: str) -> "RepoDataRecord":
    import rattler

    name, version, build = package.identity
    record = rattler.PackageRecord(
        name,
        version,
        rattler.BuildString(build),
        build_number=0,
        subdir=package.subdir,
        sha256=bytes.fromhex(package.sha256),
    )
    url = f"{channel}/{package.subdir}/{package.file}"
    return rattler.RepoDataRecord(record, package.file, url, channel)


def _channel(context: Context) -> str:
    import rattler

    return (context.mirrors.conda or rattler.Channel("conda-forge").base_url).rstrip("/")
