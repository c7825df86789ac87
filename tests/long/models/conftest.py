import pytest

from tfsmith.provision.context import Context


@pytest.fixture(scope="session")
def context():
    return Context.create()
