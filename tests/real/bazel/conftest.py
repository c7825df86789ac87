import pytest
from support.small_build import SmallBuild


@pytest.fixture
def small(context, tmp_path):
    return SmallBuild(context, tmp_path).create()
