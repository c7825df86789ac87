"""Judging a file of cases for tests/real/native/fusion_runner.py."""

import json
import re
from pathlib import Path

from tfsmith.models.official import releases
from tfsmith.targets.cpu import level_features
from tfsmith.targets.host import host_target

RUNNER = Path(__file__).parents[1] / "real/native/fusion_runner.py"
_LEVELS = {"sse": "x86-64", "avx2": "x86-64-v3", "avx512": "x86-64-v4"}
FORMS = [
    form
    for form, level in _LEVELS.items()
    if level_features(level) <= level_features(host_target().cpu)
]
"""Those that this machine runs."""


def case_names(cases):
    return re.findall(r"^@case\(.*\ndef (\w+)", cases.read_text(), re.MULTILINE)


def judged(context, plugin, cases, rounds=1):
    verdicts = json.loads(
        releases().runtime.run(context, RUNNER, plugin, cases, str(rounds), *FORMS)
    )
    assert list(verdicts) == case_names(cases)
    return verdicts


def assert_sound(seeds):
    """Of one case: in every form, the same values or error as TensorFlow's, by the expected ops."""
    wrong = [
        f"seed {seed}, {form}: {text}"
        for seed, verdict in enumerate(seeds)
        for form in FORMS
        for text in verdict["wrong"][form]
    ]
    assert not wrong, "\n".join(wrong)
    assert [seed for seed, verdict in enumerate(seeds) if verdict["needs_threads"]] == []
    assert not any(op.startswith("_") for verdict in seeds for op in verdict["plain_ops"])

    errors = {seed: verdict["error"] for seed, verdict in enumerate(seeds) if verdict["error"]}
    if seeds[0]["must_fail"]:
        assert errors == dict.fromkeys(range(len(seeds)), "InvalidArgumentError")
    else:  # Now and then, a random window is larger than its image.
        assert sum(verdict["compared"] > 0 for verdict in seeds) >= 0.9 * len(seeds), errors
