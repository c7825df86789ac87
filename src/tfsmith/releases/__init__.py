"""Facts about each TensorFlow release, and reading them from a checkout."""

from tfsmith.releases.release import Release, all_releases, find_release
from tfsmith.releases.versions import parse_version

__all__ = ["Release", "all_releases", "find_release", "parse_version"]
