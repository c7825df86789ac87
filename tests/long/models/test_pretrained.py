"""Public pretrained models for vision, text and speech, from the command to their answers."""

import os
from pathlib import Path

import numpy as np
import pytest
from support import zoo
from support.bundles import results, tf_run
from support.cli import tfsmith

from tfsmith.base import process
from tfsmith.base.digests import cache_key, file_digest
from tfsmith.models.compare import compare
from tfsmith.models.official import releases
from tfsmith.provision.python import python_environment
from tfsmith.provision.sources import tensorflow_source

NAMES = ("vision", "text", "speech")
SCRIPT = Path(zoo.__file__).parent / "zoo_scripts/pretrained.py"


def exported(context, name):
    def fill(folder):
        runtime = releases().runtime
        requirements = [*runtime.requirements, "transformers==4.40.2"]
        python = python_environment(context, "transformers", runtime.python, requirements)
        hub = {key: value for key, value in os.environ.items() if key.startswith("HF_")}
        command = [python, "-P", SCRIPT, folder, name, tensorflow_source(context)]
        process.run(command, env=process.child_environment(hub))

    return context.cache.entry("zoo", f"{name}-{cache_key(file_digest(SCRIPT))}", fill)


@pytest.fixture(scope="module")
def answer(context, tmp_path_factory):
    """The bundle is built with no sample. Its outputs for real inputs are compared here."""
    folders = {name: exported(context, name) for name in NAMES}
    bundle = tmp_path_factory.mktemp("pretrained") / "bundle"
    models = (f"--model={folder / name}" for name, folder in folders.items())
    built = tfsmith("build", *models, "--want=c", "--out", bundle)
    print(built.stderr, built.stdout)

    def answer(name):
        assert results(bundle)[f"model-{name}"] == "passed"
        inputs = (f"--input={path.stem}={path}" for path in (folders[name] / "inputs").iterdir())
        found = tf_run(bundle, name, *inputs)
        for path in (folders[name] / "outputs").iterdir():
            comparison = compare(np.load(path), found[path.stem], 1e-4)
            print(name, path.stem, comparison)
            assert not comparison.problem
        return found

    return answer


def test_resnet_sees_a_uniform_in_a_photograph(answer):
    military_uniform = 652  # Of ImageNet's classes.
    assert answer("vision")["logits"].argmax() == military_uniform


def test_minilm_finds_the_sentences_that_are_alike(answer):
    dog, puppy, taxes = answer("text")["embedding"]
    assert dog @ puppy > 0.3 > abs(dog @ taxes)


def test_whisper_generates_words_and_stops(answer):
    start, end = 50258, 50257
    (tokens,) = answer("speech")["tokens"]
    assert tokens[0] == start and (tokens < end).any() and tokens[-1] == end
