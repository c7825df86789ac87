"""TensorFlow's real tree, with a WORKSPACE that is enough for a few of its real targets."""

import shutil

from support.upstream import HERE

from tfsmith.provision.sources import Source, fetch_source, source

_SKYLIB = Source(
    version="1.0.3",
    files=("**/*.bzl", "**/BUILD"),
    sha256="f0c4c45dd3c2c87bbccf76c3888e617c98e45ebda059c4a7b9be85f51250f9f9",
    debian="bazel-skylib_1.0.3.orig.tar.xz",
)


def go_offline(context, tree):
    """`tree` is a build's private copy of the source."""
    shutil.copyfile(HERE / "offline.WORKSPACE", tree / "WORKSPACE")
    shutil.copy(HERE / "stubs.bzl", tree)
    shutil.copytree(fetch_source(context, "skylib", _SKYLIB), tree / "offline/skylib")
    (tree / "offline/skylib/WORKSPACE").write_text("")
    shutil.copytree(source(context, "eigen"), tree / "offline/eigen")
