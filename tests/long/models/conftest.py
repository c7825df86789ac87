import pytest
from support import outside

from tfsmith.provision.context import Context


@pytest.fixture(scope="session")
def context():
    return Context.create()


@pytest.fixture(scope="session")
def outside_bundle(context, tmp_path_factory):
    """Its folder, and a row for each model."""
    rows = [*outside.outside_models(context), *outside.pretrained_models(context)]
    outside.prepare(context, rows)
    return outside.build(rows, tmp_path_factory.mktemp("outside") / "bundle"), rows
