"""One lean build serves all these tests. From an empty cache, it takes half an hour."""

import pytest
from support.cli import tfsmith

from tfsmith.base.files import remove_tree
from tfsmith.provision.context import Context


@pytest.fixture(scope="session")
def context():
    return Context.create()


@pytest.fixture(scope="session")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("lean")
    yield path
    remove_tree(path)


@pytest.fixture(scope="session")
def bundle(folder):
    tfsmith("build", "--lean", "--cpu=x86-64", "--out", folder / "wheel")
    return folder / "wheel"


@pytest.fixture(scope="session")
def python(bundle, folder):
    tfsmith("env", bundle, "--out", folder / "env")
    return folder / "env/bin/python"
