"""The real tier: real tools from the registries, kept in the user's own cache."""

import pytest

from tfsmith.context import Context


@pytest.fixture(scope="session")
def context():
    return Context.create()
