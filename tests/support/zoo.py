"""Tiny models of every kind and file format, written by official TensorFlow and then cached."""

import os
from pathlib import Path

from tfsmith.base import process
from tfsmith.base.digests import cache_key, file_digest
from tfsmith.models.official import releases
from tfsmith.provision.python import python_environment
from tfsmith.provision.sources import tensorflow_source

_HERE = Path(__file__).parent / "zoo_scripts"


def written_by(context, release, script, *arguments):
    """Run a script that fills a folder with models. Returns each by its name."""

    def fill(folder):
        release.run(context, _HERE / script, folder, *arguments)

    key = cache_key(release.version, file_digest(_HERE / script), *arguments)
    folder = context.cache.entry("zoo", f"{Path(script).stem}-{key}", fill)
    return {path.stem: path for path in sorted(folder.iterdir())}


def pretrained(context, name):
    """A folder with the SavedModel `name`, real `inputs`, and its `outputs` for them."""
    script = _HERE / "pretrained.py"

    def fill(folder):
        runtime = releases().runtime
        requirements = [*runtime.requirements, "transformers==4.40.2"]
        python = python_environment(context, "transformers", runtime.python, requirements)
        hub = {key: value for key, value in os.environ.items() if key.startswith("HF_")}
        command = [python, "-P", script, folder, name, tensorflow_source(context)]
        process.run(command, env=process.child_environment(hub))

    return context.cache.entry("zoo", f"{name}-{cache_key(file_digest(script))}", fill)


def zoo_models(context):
    """The models of the shared bundle. Each one passes its check on seeded inputs."""
    kinds = written_by(context, releases().runtime, "kinds.py")
    return kinds | written_by(context, releases().newest, "newest.py")
