from hypothesis import settings
from support import ledger

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


def pytest_runtest_logreport(report):
    ledger.record(report)
