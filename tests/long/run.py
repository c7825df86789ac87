"""Run the long tier, leaving out what has already passed, and write docs/support.md.

python tests/long/run.py            go on from where the last run stopped
python tests/long/run.py --again    forget earlier results first
python tests/long/run.py --table    run nothing
"""

import argparse
import subprocess
import sys
import tomllib
from pathlib import Path

CHECKOUT = Path(__file__).resolve().parents[2]
sys.path.insert(0, str(CHECKOUT / "tests"))

from support import ledger  # noqa: E402

ROWS = tomllib.loads(Path(__file__).with_name("support.toml").read_text())["rows"]
PYTEST = [sys.executable, "-m", "pytest"]
PREFACE = """\
# What has been run

`scripts/test long` writes this page from the tests that passed, on Debian 12 with two x86-64 cores
and no GPU. tfsmith claims nothing beyond it.

| What | Release | Platform | Status |
|---|---|---|---|
"""


def collect():
    command = [*PYTEST, "--collect-only", "-q", "tests/real", "tests/long"]
    listing = subprocess.run(command, cwd=CHECKOUT, capture_output=True, text=True, check=True)
    return [line for line in listing.stdout.splitlines() if "::" in line]


def evidence(row, tests):
    found = [test for test in tests if test.startswith(tuple(row.get("tests", ())))]
    for prefix in row.get("tests", ()):
        if not any(test.startswith(prefix) for test in found):
            sys.exit(f"support.toml names {prefix}, and there is no such test")
    return found


def status(row, tests, outcomes):
    results = [outcomes.get(test) for test in evidence(row, tests)]
    note = f": {row['note']}" if "note" in row else ""
    if not results:
        return f"not run{note}"
    if "failed" in results:
        return "**failed**"
    if (passed := results.count("passed")) < len(results):
        return (
            f"checked in part: {passed} of its {len(results)} tests were run"
            if passed
            else "not run"
        )
    return f"checked in part: {row['in_part']}" if "in_part" in row else f"run{note}"


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--again", action="store_true")
    parser.add_argument("--table", action="store_true")
    arguments = parser.parse_args()
    if arguments.again:
        ledger.forget()
    tests = collect()
    wanted = {test for row in ROWS for test in evidence(row, tests)}
    wanted |= {test for test in tests if test.startswith("tests/long/")}
    outcomes = ledger.outcomes()
    left = [test for test in tests if test in wanted and outcomes.get(test) != "passed"]
    failed = 0
    if left and not arguments.table:
        failed = subprocess.run([*PYTEST, "-rP", *left], cwd=CHECKOUT).returncode
    outcomes = ledger.outcomes()
    cells = [(r["what"], r["release"], r["platform"], status(r, tests, outcomes)) for r in ROWS]
    lines = [f"| {' | '.join(row)} |\n" for row in cells]
    (CHECKOUT / "docs/support.md").write_text(PREFACE + "".join(lines))
    return failed


if __name__ == "__main__":
    sys.exit(main())
