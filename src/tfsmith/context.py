"""What every step that touches the machine needs."""

from dataclasses import dataclass, field
from pathlib import Path

from tfsmith.cache import Cache
from tfsmith.errors import DownloadError
from tfsmith.mirrors import Mirrors
from tfsmith.pins import Pins
from tfsmith.progress import Reporter


@dataclass(frozen=True)
class Context:
    cache: Cache
    reporter: Reporter
    mirrors: Mirrors
    offline: bool = False
    pins: Pins = field(default_factory=Pins)

    @classmethod
    def create(cls, *, offline: bool = False, cache_root: Path | None = None) -> "Context":
        reporter = Reporter()
        cache = Cache(
            cache_root or Cache.default_root(),
            on_wait=lambda name: reporter.note(f"Waiting for another tfsmith that holds {name}"),
        )
        return cls(cache, reporter, Mirrors.from_settings(), offline)

    def require_network(self, what: str) -> None:
        if self.offline:
            raise DownloadError(
                f"{what} is not in the cache, and --offline forbids fetching it",
                hint="Run once without --offline, or bring it here with `tfsmith cache import`.",
            )
