"""The real tier: real tools from the registries, kept in the user's own cache."""

import pytest
from support.cli import tfsmith
from support.zoo import zoo_models

from tfsmith.provision.context import Context


@pytest.fixture(scope="session")
def context():
    return Context.create()


@pytest.fixture(scope="session")
def zoo_options(context):
    models = [f"--model={path}" for path in zoo_models(context).values()]
    return [*models, "--want=static,c,cc,go,java,python,savedmodel", "--embed"]


@pytest.fixture(scope="session")
def trimmed_bundle(zoo_options, tmp_path_factory):
    """The one bundle that the tier compiles. Tests copy what they change."""
    out = tmp_path_factory.mktemp("trimmed") / "bundle"
    tfsmith("build", *zoo_options, "--out", out)
    return out
