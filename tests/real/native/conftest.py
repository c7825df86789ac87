from importlib.resources import files

import pytest


@pytest.fixture(scope="session")
def native():
    """The folder of the trimmed route's C and C++."""
    return files("tfsmith") / "routes/trimmed/native"
