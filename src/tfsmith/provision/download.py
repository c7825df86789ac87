"""Files that have no registry client."""

import time
from pathlib import Path
from urllib.parse import urlsplit

from tfsmith.context import Context
from tfsmith.digests import file_digest
from tfsmith.errors import DownloadError
from tfsmith.text import human_size

_GITHUB = "https://github.com"
_ATTEMPTS = 3
_HINT = "Check the network and proxy settings, or set a mirror (see docs/mirrors.md)."


def download(context: Context, url: str, destination: Path, *, sha256: str | None = None) -> None:
    """Fetch `url` to `destination`, retrying passing faults. The file appears only when whole."""
    if context.mirrors.github and url.startswith(_GITHUB + "/"):
        url = context.mirrors.github + url.removeprefix(_GITHUB)
    context.require_network(destination.name)
    import httpx  # Slow to import, and a warm cache never needs it.

    partial = destination.with_name(destination.name + ".partial")
    for attempt in range(1, _ATTEMPTS + 1):
        try:
            _fetch(context, url, partial)
            break
        except (httpx.HTTPError, httpx.InvalidURL) as error:
            partial.unlink(missing_ok=True)
            if isinstance(error, httpx.HTTPStatusError):
                status = error.response.status_code
                reason, passing = f"HTTP {status}", status >= 500 or status == 429
            else:
                reason, passing = str(error), isinstance(error, httpx.TransportError)
            if attempt == _ATTEMPTS or not passing:
                raise DownloadError(
                    f"cannot download {_without_password(url)}: {reason}", hint=_HINT
                ) from error
            time.sleep(0.5 * attempt)
    if sha256 and (found := file_digest(partial)) != sha256:
        partial.unlink()
        raise DownloadError(
            f"{_without_password(url)} has SHA-256 {found}, but {sha256} is pinned",
            hint="The mirror or a proxy serves another file. Try another mirror.",
        )
    partial.replace(destination)


def _fetch(context: Context, url: str, destination: Path) -> None:
    import httpx

    with httpx.stream("GET", url, follow_redirects=True, timeout=60) as response:
        response.raise_for_status()
        title = f"Downloading {destination.stem}"
        with context.reporter.task(title) as update, destination.open("wb") as stream:
            for chunk in response.iter_bytes(1 << 20):
                stream.write(chunk)
                update(0, None, human_size(stream.tell()))


def _without_password(url: str) -> str:
    parts = urlsplit(url)
    return parts._replace(netloc=parts.netloc.rpartition("@")[2]).geturl()
