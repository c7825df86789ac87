"""Bazel's own downloads: kept in our cache, and sent to the GitHub mirror."""

from pathlib import Path

from tfsmith.bazel.flags import flags_for
from tfsmith.bazel.paths import plain_path
from tfsmith.context import Context


def download_flags(context: Context, version: str, output_base: Path) -> list[str]:
    store = plain_path(context, context.cache.folder("bazel-downloads"))
    flags = flags_for(version, "downloads", folder=store)
    if context.offline:
        flags += flags_for(version, "offline")
    elif context.mirrors.github:
        config = output_base / "tfsmith-downloader.cfg"
        config.write_text(downloader_config(context.mirrors.github))
        flags += flags_for(version, "mirror", config=config)
    return flags


def downloader_config(mirror: str) -> str:
    """TensorFlow names each archive twice: on its own mirror of GitHub, then on GitHub."""
    replacement = mirror.replace("\\", "\\\\").replace("$", "\\$")
    mirrors = r"(?:storage\.googleapis\.com/)?mirror\.(?:tensorflow\.org|bazel\.build)/"
    return f"rewrite ^(?:{mirrors})?github\\.com/(.*) {replacement}/$1\n"
