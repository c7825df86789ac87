import pytest

from tfsmith.context import Context


@pytest.fixture(scope="session")
def context():
    return Context.create()
