"""No refusal, and no note, offers a command that is itself refused."""

import random
import re
import shlex
from pathlib import Path

import pytest
from support import graphs

from tfsmith import api
from tfsmith.base.errors import UsageError
from tfsmith.releases import all_releases
from tfsmith.targets.profiles import profiles

SEEDS, REQUESTS = 4, 60
CHOICES = {
    "tf": [*(release.series for release in all_releases()), "1.4", "2.14.9", "2.14", "2.14"],
    "target": list(profiles()),
    "want": ["java", "static", "static,wheel", "c,go", "c", "cc,wheel", "python"],
    "python": ["2.7", "3.6", "3.9", "3.13"],
    "cuda": ["auto", "none", "8", "10.1", "11.8", "12.4", "12.9", "13", "99"],
    "gpu-arch": ["3.0", "3.5", "8.6", "12.0", "5.0,12.0", "7.7"],
    "from": ["wheel"],
}
RARER_CHOICES = {
    "cudnn": ["5", "7.6", "8", "9"],
    "model": ["m.pb", "m.pb", "empty.pb"],
    "ops": ["Cos", "Coss", "qqqqqqqq", "MapDatset", "MapDataset"],
    "glibc": ["2.12", "2.17", "2.28"],
    "cpu": ["x86-64", "x86-64-v3", "native"],
    "patch": ["m.pb"],
    "compiler": ["./gcc-12"],
    "remote-cache": ["grpc://localhost:1"],
    "fully-static": [True],
    "no-xla": [True],
}


def said_about(options):
    """Whether the request was refused, and the text in which commands are offered."""
    keywords = {name.replace("-", "_"): value for name, value in options.items()}
    try:
        return False, "\n".join(api.plan(**keywords).notes)
    except UsageError as error:
        return True, error.hint or ""


def options_of(command):
    words = [*shlex.split(command), "--"]
    return {
        word[2:]: following.startswith("--") or following
        for word, following in zip(words, words[1:], strict=False)  # noqa: RUF007
        if word.startswith("--")
    }


@pytest.mark.parametrize("seed", range(SEEDS))
def test_every_command_on_offer_can_be_planned(seed, program):
    Path("m.pb").write_bytes(graphs.graph(graphs.placeholder("x")))
    Path("empty.pb").touch()
    program("gcc-12", "gcc version 12.2.0")
    dice, offered = random.Random(seed), 0
    for _ in range(REQUESTS):
        options = {
            name: dice.choice(values)
            for choices, chance in ((CHOICES, 0.4), (RARER_CHOICES, 0.12))
            for name, values in choices.items()
            if dice.random() < chance
        }
        for command in re.findall(r"tfsmith build([^`\n]*)", said_about(options)[1]):
            offered += 1
            assert not said_about(options_of(command))[0], (options, command)
    assert offered > REQUESTS / 2
