"""Files from a Debian mirror, through apt's own client where the machine has it."""

import shutil
from pathlib import Path
from urllib.parse import quote

from tfsmith import process
from tfsmith.context import Context
from tfsmith.errors import DownloadError
from tfsmith.provision.download import download

_APT_HELPER = Path("/usr/lib/apt/apt-helper")


def debian_mirror(context: Context) -> str | None:
    """The mirror that the user set, else the Debian archive that this machine's apt names."""
    if context.mirrors.debian:
        return context.mirrors.debian
    apt_get = shutil.which("apt-get", path=process.child_environment()["PATH"])
    if apt_get is None:
        return None
    listing = process.run(
        [apt_get, "indextargets", "--no-release-info", "--format", "$(REPO_URI) $(RELEASE)"],
        check=False,
    )
    return mirror_among(listing.stdout)


def mirror_among(index_targets: str) -> str | None:
    """Of lines of "address suite", the first address that is Debian's main archive."""
    for line in index_targets.splitlines():
        address, _, suite = line.partition(" ")
        if address.rstrip("/").endswith(("/debian", "/debian.list")) and "security" not in suite:
            return address.rstrip("/")
    return None


def fetch_from_pool(context: Context, mirror: str, filename: str, destination: Path) -> None:
    """Fetch a source package's file. Its place in the pool outlives Debian's own revisions."""
    package = filename.partition("_")[0]
    shelf = package[:4] if package.startswith("lib") else package[0]
    url = f"{mirror}/pool/main/{shelf}/{package}/{quote(filename, safe='~')}"
    if not _APT_HELPER.exists():
        download(context, url, destination)
        return
    context.require_network(filename)
    # apt knows the machine's proxies, credentials and mirror lists.
    options = ("-o", "Acquire::Retries=2", "-o", "APT::Sandbox::User=root")
    try:
        with context.reporter.task(f"Downloading {filename}"):
            process.run([_APT_HELPER, *options, "download-file", url, destination])
    except process.CommandError as error:
        reasons = [line for line in error.output.splitlines() if line.startswith("E: ")]
        reason = reasons[0].rpartition("  ")[2] if reasons else error.message
        raise DownloadError(f"cannot download {filename}: {reason}") from error
