"""Public pretrained models for vision, text and speech, from the command to their answers."""

import numpy as np
import pytest
from support.bundles import tf_run
from support.zoo import pretrained

from tfsmith.models.compare import compare


@pytest.fixture(scope="module")
def answer(context, outside_bundle):
    """The bundle is built with no sample. Its outputs for real inputs are compared here."""

    def answer(name):
        folder = pretrained(context, name)
        inputs = (f"--input={path.stem}={path}" for path in (folder / "inputs").iterdir())
        found = tf_run(outside_bundle[0], name, *inputs)
        for path in (folder / "outputs").iterdir():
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
