"""Upstream's own tests, with the lean wheel and with the official one."""

import json
import os
import random
import subprocess
from collections import ChainMap, Counter
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from tfsmith.base import process
from tfsmith.models.official import releases
from tfsmith.provision.sources import tensorflow_source

RUNNER = Path(__file__).parents[2] / "support/lean/upstream_runner.py"
# How many files to draw from each folder of tensorflow/python.
FILES = {"kernel_tests": 320, "data/kernel_tests": 25, "eager": 12, "saved_model": 12}
CASES_PER_FILE = os.environ.get("TFSMITH_UPSTREAM_CASES", "3")
SHARES = 3
# Some of the tests start servers on every address, so they get a network of their own.
ISOLATED = ["unshare", "--map-root-user", "--net", "sh", "-c"]
ISOLATED += ['PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"', "sh"]


def drawn(root):
    for folder, count in FILES.items():
        files = sorted(str(path.relative_to(root)) for path in (root / folder).rglob("*_test.py"))
        yield from sorted(random.Random(0).sample(files, min(count, len(files))))


def outcomes(python, root, files):
    """A case is reported as crashed before it starts, so its last line counts."""
    command = [*ISOLATED, python, "-I", "-B", RUNNER, CASES_PER_FILE, *files]
    variables = process.child_environment()
    printed = subprocess.check_output(
        command, cwd=root, env=variables, stderr=subprocess.DEVNULL, start_new_session=True
    )
    lines = map(json.loads, printed.splitlines())
    return {(file, case): (outcome, text) for file, case, outcome, text in lines}


def test_what_passes_with_the_official_wheel_passes_here(context, python):
    root = tensorflow_source(context) / "tensorflow/python"
    files, pythons = list(drawn(root)), (releases().runtime.interpreter(context), python)
    with ThreadPoolExecutor(2 * SHARES) as pool:
        jobs = [
            [pool.submit(outcomes, each, root, files[at::SHARES]) for at in range(SHARES)]
            for each in pythons
        ]
    official, lean = (dict(ChainMap(*(job.result() for job in own))) for own in jobs)
    passed, needs_xla, failed = Counter(), Counter(), Counter()
    for (file, case), (outcome, _) in official.items():
        if outcome == "passed":
            here, text = lean.get((file, case)) or lean.get((file, "(import)"), ("not reached", ""))
            kind = passed if here == "passed" else needs_xla if "XLA (jit" in text else failed
            kind[file.partition("/")[0]] += 1
            if kind is failed:
                print(file, case, here, text[-300:], sep="\n  ")
    print(f"passed: {dict(passed)}\nneed XLA: {dict(needs_xla)}\nfailed: {dict(failed)}")
    assert passed.total() >= 200 * int(CASES_PER_FILE)
    assert passed.total() >= 0.98 * (passed.total() + failed.total())
