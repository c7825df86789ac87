"""The last outcome of each real and long test on this machine, for the support table."""

import json

from tfsmith.cache import Cache

_TIERS = ("tests/real/", "tests/long/")
_CACHE = Cache(Cache.default_root())


def record(report):
    if report.nodeid.startswith(_TIERS) and (report.when == "call" or not report.passed):
        with (_CACHE.folder("test-results") / "ledger.jsonl").open("a") as ledger:
            ledger.write(json.dumps([report.nodeid, report.outcome]) + "\n")


def outcomes():
    path = _CACHE.folder("test-results") / "ledger.jsonl"
    return dict(map(json.loads, path.read_text().splitlines())) if path.exists() else {}


def forget():
    (_CACHE.folder("test-results") / "ledger.jsonl").unlink(missing_ok=True)
